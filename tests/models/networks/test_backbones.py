import json
import shutil
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("torch")

import torch
from safetensors.torch import load_file, save_file

from crosscohort.errors import DataUnavailable, UserError
from crosscohort.models.networks import backbone as backbone_module
from crosscohort.models.networks.hyena import Hyena, causal_convolution
from crosscohort.models.networks.setbert import SetBert
from crosscohort.models.networks.tokens import BASE_PAD, KMER_PAD, pack_bases, window_kmers
from crosscohort.models.networks.weights import load_backbone, locate

REFERENCE = Path(__file__).parent / "reference"
AUTHORS = json.loads((REFERENCE / "outputs.json").read_text())
KINDS = {"hyenadna": Hyena, "setbert": SetBert}
READS = [read.encode() for read in AUTHORS["setbert"]["reads"]]
RUN = {
    "hyenadna": np.array(AUTHORS["hyenadna"]["tokens"]),
    "setbert": window_kmers(READS, window=14, kmer=3, seed=0),
}
close = torch.testing.assert_close


def load(name, folder=None):
    return load_backbone(KINDS[name], str(folder or REFERENCE / name)).eval()


@pytest.fixture(params=KINDS)
def name(request):
    return request.param


@pytest.fixture
def folder(name, tmp_path):
    return shutil.copytree(REFERENCE / name, tmp_path / name)


def test_output_equals_the_authors_code(name):
    vectors, _ = load(name)([RUN[name]])
    close(vectors.squeeze(), torch.tensor(AUTHORS[name]["output"]))


def test_kmers_equal_the_authors_tokeniser_and_copies_are_merged():
    kmers, counts = RUN["setbert"]
    first, second, _, fourth = AUTHORS["setbert"]["tokens"]
    assert kmers.tolist() == [first, second, fourth]
    assert counts.tolist() == [2, 1, 1]


def test_a_window_lies_inside_its_read_and_a_short_read_is_padded():
    read = bytes(np.random.default_rng(0).choice(list(b"ACGT"), 60).tolist())
    [whole], _ = window_kmers([read], 60, 3, 0)
    starts = {whole.tobytes().index(window_kmers([read], 20, 3, s)[0].tobytes()) for s in range(9)}
    assert len(starts) > 3
    assert window_kmers([b"AAAC"], 6, 3, 0)[0].tolist() == [[5, 6, KMER_PAD, KMER_PAD]]


def test_packing():
    reads = [b"AcRG", b"TNAA", b"CC"]
    assert pack_bases(reads, 3, 6).tolist() == [[7, 8, 9, 1, 10, 11], [8, 8, 1, 4, 4, 4]]
    assert pack_bases(reads, 1, 6).shape == (1, 6)


@pytest.mark.parametrize("length", [1, 16, 37])
def test_fft_convolution_equals_the_direct_one(length):
    signal, kernel = np.random.default_rng(0).normal(size=(2, 3, length))
    direct = [np.convolve(one, other)[:length] for one, other in zip(signal, kernel, strict=True)]
    by_fft = causal_convolution(torch.tensor(signal), torch.tensor(kernel))
    np.testing.assert_allclose(by_fft, direct, atol=1e-12)


def test_hyena_is_causal():
    hyena, tokens = load("hyenadna"), torch.tensor(RUN["hyenadna"])
    changed = tokens.clone()
    changed[:, 15] = 1
    before, after = hyena.hidden_states(tokens), hyena.hidden_states(changed)
    close(before[:, :15], after[:, :15])
    assert (before - after)[:, 15:].abs().amax(-1).min() > 1e-4


def test_padding_has_no_effect_on_hyena():
    hyena, rows = load("hyenadna"), RUN["hyenadna"]
    padded = np.pad(rows, [(0, 0), (0, 6)], constant_values=BASE_PAD)
    close(hyena([padded])[0], hyena([rows])[0])


def test_padding_and_read_order_have_no_effect_on_setbert():
    setbert = load("setbert")
    alone = setbert([RUN["setbert"]])[0][0]
    larger = window_kmers([b"ACGTA" * size for size in range(1, 7)], 30, 3, 0)
    close(setbert([window_kmers(READS[::-1], 30, 3, 0), larger])[0][0], alone)
    with torch.no_grad():  # Attention has a separate fast path here, which must keep the counts.
        close(setbert([RUN["setbert"]])[0][0], alone)


def test_chunking_changes_neither_output_nor_gradients(name, monkeypatch):
    def outputs():
        backbone = load(name)
        vectors, _ = backbone([RUN[name]])
        vectors.square().mean().backward()
        return [vectors, *(weight.grad for weight in backbone.parameters())]

    whole = outputs()
    monkeypatch.setattr(backbone_module, "ACTIVATION_BUDGET", 1)
    close(outputs(), whole)


def test_weights_round_trip_under_the_published_names(name):
    backbone = load(name)
    prefix = {"hyenadna": "hyena.backbone.", "setbert": ""}[name]
    ours = {prefix + key: value for key, value in backbone.state_dict().items()}
    published = load_file(REFERENCE / name / "model.safetensors")
    assert all(key.startswith("taxonomy_pred.") for key in published.keys() - ours.keys())
    assert all(key.endswith(".freq") for key in ours.keys() - published.keys())
    assert all(torch.equal(ours[key], published[key]) for key in published.keys() & ours.keys())


@pytest.mark.parametrize("fault", ["missing", "misshapen", "unexpected", "not finite"])
def test_a_faulty_weight_is_an_error(name, folder, fault):
    weights = load_file(REFERENCE / name / "model.safetensors")
    key = next(key for key in weights if key.endswith("layers.1.norm2.weight"))
    value = weights.pop(key)
    weights |= {
        "missing": {},
        "misshapen": {key: value[:1]},
        "unexpected": {key: value, key.replace("layers.1", "layers.2"): value.clone()},
        "not finite": {key: value * torch.nan},
    }[fault]
    save_file(weights, folder / "model.safetensors")
    with pytest.raises(UserError, match=rf"\({fault}: '\S*norm2.weight'\)"):
        load(name, folder)


def test_damaged_absent_and_mistaken_files_are_named(name, folder):
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-100])
    with pytest.raises(UserError, match="damaged"):
        load(name, folder)
    weights.unlink()
    with pytest.raises(UserError, match="holds neither"):
        load(name, folder)
    with pytest.raises(UserError, match="not a usable"):
        load(next(other for other in KINDS if other != name), folder)


def test_hyena_loads_in_its_other_published_layouts(tmp_path):
    hyena = load("hyenadna")
    config = json.loads((REFERENCE / "hyenadna/config.json").read_text())
    flat = config | config.pop("layer")
    flat = {key.replace("l_max", "max_seq_len"): flat[key] for key in flat if key != "layer"}
    (tmp_path / "config.json").write_text(json.dumps(flat))
    state = {"model.lm_head.weight": torch.zeros(16, 8)} | {
        "model.backbone." + key.replace(".mixer", ".mixer.layer").replace(".mlp", ".mlp.layer"): v
        for key, v in hyena.state_dict().items()
    }
    torch.save({"state_dict": state}, tmp_path / "weights.ckpt")
    close(load("hyenadna", tmp_path).state_dict(), hyena.state_dict())
    torch.save({"state_dict": state, "settings": Path()}, tmp_path / "weights.ckpt")
    with pytest.raises(UserError, match="could run code"):
        load("hyenadna", tmp_path)


def test_a_hub_name_and_revision_are_found_in_the_hubs_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    repository, commit = tmp_path / "models--lab--tiny", "a" * 40
    snapshot = shutil.copytree(REFERENCE / "setbert", repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs/16s").write_text(commit)
    assert locate("lab/tiny:16s", offline=True) == snapshot
    with pytest.raises(DataUnavailable, match="not a folder.*offline"):
        locate("lab/tiny", offline=True)
