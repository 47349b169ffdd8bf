"""Freeze tiny random checkpoints, and their outputs, from the authors' own code.

    python freeze.py FOLDER_WITH_standalone_hyenadna.py

Needs Python 3.12, transformers 4.52.4, dbtk-setbert 1.0.2, dbtk-dnabert 1.2.2 and
deepbio-toolkit 0.4.5. standalone_hyenadna.py is from HazyResearch/hyena-dna; the frozen
outputs come from the copy in helical 3.1.4.
"""

import json
import sys
from pathlib import Path

import torch
from dnabert.models import DnaBert, DnaBertForEmbedding
from safetensors.torch import save_model
from setbert.models import SetBertConfig, SetBertForPretraining

HERE = Path(__file__).parent
# Longer than the encoder's reach, with a repeat, lower case and an ambiguous letter.
READS = ["ACGTTGCAAGCTGA", "ggctnACGTTACCA", "ACGTTGCAAGCTGA", "TTTTGACCCAGRTA"]


def disturb(model):
    """Move every weight off its initial value, so that a misplaced one changes the output."""
    with torch.no_grad():
        for weight in model.parameters():
            weight += 0.2 * torch.randn_like(weight)
    return model.eval()


def freeze_setbert():
    size = {"embed_dim": 8, "num_heads": 2, "num_layers": 2, "feedforward_dim": 12}
    encoder = DnaBert(DnaBert.Config(kmer=3, max_length=10, **size))
    wrapped = DnaBertForEmbedding(DnaBertForEmbedding.Config(base=encoder))
    config = SetBertConfig(sequence_encoder=wrapped, num_rep_taxa=3, **size)
    model = disturb(SetBertForPretraining(config))
    model.save_pretrained(HERE / "setbert")
    tokens = torch.tensor([encoder.tokenizer(read) for read in READS])
    output = super(SetBertForPretraining, model).forward(tokens)["class"]
    return {"reads": READS, "tokens": tokens.tolist(), "output": output.tolist()}


def freeze_hyena():
    from standalone_hyenadna import HyenaDNAModel

    layer = {"emb_dim": 5, "filter_order": 6, "l_max": 34, "w": 10, "lr_pos_emb": 0.0}
    config = {"d_model": 8, "n_layer": 2, "d_inner": 12, "vocab_size": 12, "layer": layer}
    config["pad_vocab_size_multiple"] = 8
    (HERE / "hyenadna").mkdir(exist_ok=True)
    (HERE / "hyenadna/config.json").write_text(json.dumps(config) + "\n")
    model = disturb(HyenaDNAModel(**config))
    save_model(torch.nn.ModuleDict({"hyena": model}), HERE / "hyenadna/model.safetensors")
    tokens = torch.randint(7, 12, (2, 27))
    return {"tokens": tokens.tolist(), "output": model(tokens).mean(1).tolist()}


if __name__ == "__main__":
    sys.path.append(sys.argv[1])
    torch.manual_seed(0)
    outputs = {"setbert": freeze_setbert(), "hyenadna": freeze_hyena()}
    (HERE / "outputs.json").write_text(json.dumps(outputs) + "\n")
