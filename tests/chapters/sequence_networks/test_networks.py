import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from crosscohort.chapters.sequence_networks import analysis as networks
from crosscohort.chapters.sequence_networks import figures as report
from crosscohort.chapters.sequence_networks.settings import Networks
from crosscohort.chapters.tetramer_models.analysis import Benchmark
from crosscohort.errors import UserError
from crosscohort.models.recipe import Recipe
from crosscohort.study import Study

REFERENCE = Path(__file__).parents[2] / "models/networks/reference"


@pytest.fixture
def study(tmp_path, monkeypatch):
    """The amplicon twin, with the given settings, and paths that start in `tmp_path`."""
    monkeypatch.delenv("CROSSCOHORT_DATA", raising=False)

    def make(**settings):
        study = Study.load("amplicon", offline=True, jobs=1, output=tmp_path, device="cpu")
        study.spec = study.spec.model_copy(update={"networks": Networks.parse(settings)})
        study.parameters = study.parameters.replace(folder=tmp_path)
        return study

    return make


def test_without_torch_one_line_says_how_to_enable_the_chapter(study, monkeypatch):
    monkeypatch.setattr(networks, "find_spec", lambda name: None)
    assert 'pip install ".[deep]"' in networks.obstacle(study())


def test_the_published_recipe_runs_from_a_folder_with_both_controls(study, tmp_path):
    pytest.importorskip("torch")
    shutil.copytree(REFERENCE / "hyenadna", tmp_path / "weights")
    params = {"hyenadna": {"checkpoint": "weights", "context": 32, "epochs": 1}}
    task = study(size="published", heads=["cosine"], params=params).task()
    family = networks.train_family(Benchmark(task), "hyenadna")
    fits = [family.declared, *family.controls]
    used = [fit.recipe.params for fit in fits]
    assert [(one.get("pretrained", True), one["backbone_rate"]) for one in used] == [
        (True, 1e-5),
        (False, 0),
        (False, 1e-5),
    ]
    assert {one["head"] for one in used} == {"cosine"}
    assert len({fit.holdout.score.tobytes() for fit in fits}) == 3
    assert family.declared.holdout.noted("backends") == ["torch (cpu, fp32)"]
    assert report.setup_table([family])["Starts from"].tolist() == ["A checkpoint"]
    assert "Pretraining HyenaDNA's backbone" in report.training_verdict(family)


def test_an_unreachable_checkpoint_is_an_error_and_never_a_random_start(study):
    pytest.importorskip("torch")
    task = study(params={"setbert": {"checkpoint": "lab/absent"}}).task()
    with pytest.raises(UserError, match="lab/absent.*offline"):
        networks.train_family(Benchmark(task), "setbert")


def test_an_offline_run_keeps_a_network_named_as_a_model_off_the_hub(study, monkeypatch):
    pytest.importorskip("torch")

    def hub(name, *, local_files_only, **options):
        assert local_files_only
        raise FileNotFoundError(name)

    monkeypatch.setattr("huggingface_hub.snapshot_download", hub)
    recipe = Recipe(name="setbert", columns=["reads"], params={"checkpoint": "lab/absent"})
    with pytest.raises(UserError, match="lab/absent.*offline"):
        study().task().held_out(recipe)


def test_an_argument_that_the_chapter_would_override_is_refused():
    with pytest.raises(UserError, match="sets `head`"):
        Networks.parse({"params": {"setbert": {"head": "mlp"}}})


def test_studies_that_each_hold_one_class_are_validated_and_reported(study):
    pytest.importorskip("torch")
    task = study(heads=["mlp"], params={"setbert": {"reads": 16, "epochs": 2}}).task()
    task.data = replace(task.data, outcome=task.data.cohort_codes % 2)
    benchmark = Benchmark(task)
    families = [networks.train_family(benchmark, "setbert")]
    assert families[0].declared.holdout.plan.headline == "out_of_fold"
    _, curves = report.learning_curves(families, "Type")
    assert len(curves) == 4 and curves["Validation AUC"].between(0, 1).all()
    assert "nan" not in report.verdict(families, benchmark.logistic, "study")


def test_a_control_is_compared_only_with_the_head_that_it_shares(study, monkeypatch):
    pytest.importorskip("torch")
    params = {"setbert": {"reads": 16, "epochs": 1}}
    task = study(heads=["mlp", "linear"], seeds=2, params=params).task()
    monkeypatch.setattr(Study, "quick", False)
    benchmark = Benchmark(task)
    family = networks.train_family(benchmark, "setbert")
    assert list(family.heads) == ["mlp", "linear"]
    assert [fit.recipe.params["head"] for fit in family.controls + family.reruns] == ["mlp"] * 2
    assert set(report.gains_table([family], benchmark.logistic)["Network"]) == {"SetBERT, MLP head"}
    assert "Over 2 seeds" in report.training_verdict(family)
