import shutil
from pathlib import Path

import pytest

from crosscohort.chapters.sequence_networks.settings import Networks
from crosscohort.datasets import brecol
from crosscohort.errors import UserError
from crosscohort.models.recipe import Recipe
from crosscohort.parameters import Parameters
from crosscohort.resources import find_study, read_parameters
from crosscohort.study import Study
from tests.notebook import record, run

REFERENCE = Path(__file__).parents[2] / "models/networks/reference"
CHAPTER = "14_sequence_networks"


@pytest.fixture
def parameters(tmp_path, monkeypatch):
    """One of BreCol's tasks on simulated reads, with paths that start in `tmp_path`."""
    monkeypatch.setattr(brecol, "read", lambda options, context: brecol.simulate(options))

    def make(tasks=("diagnosis",), **settings):
        study = read_parameters(find_study("brecol"))["study"]
        study |= {"tasks": {name: study["tasks"][name] for name in tasks}}
        study |= {"tetramers": {}, "networks": settings, "chapters": [CHAPTER]}
        return {"study": study, "output": str(tmp_path), "folder": str(tmp_path), "device": "cpu"}

    return make


def test_without_torch_one_line_says_how_to_enable_the_chapter(parameters, monkeypatch):
    monkeypatch.setattr("crosscohort.chapters.sequence_networks.page.find_spec", lambda name: None)
    assert 'pip install ".[deep]"' in record(run(CHAPTER, **parameters()))["answer"]


def test_the_published_recipe_runs_from_a_folder_with_both_controls(parameters, tmp_path):
    pytest.importorskip("torch")
    shutil.copytree(REFERENCE / "hyenadna", tmp_path / "weights")
    params = {"hyenadna": {"checkpoint": "weights", "context": 32, "epochs": 1}}
    settings = {"architectures": ["hyenadna"], "heads": ["cosine"], "seeds": 1, "params": params}
    notebook = run(CHAPTER, **parameters(size="published", **settings))
    used = [fit.holdout.recipe.params for fit in notebook.fits.values()]
    assert [(one.get("pretrained", True), one["backbone_rate"]) for one in used] == [
        (True, 1e-5),
        (False, 0),
        (False, 1e-5),
    ]
    assert {one["head"] for one in used} == {"cosine"}
    assert len({fit.holdout.score.tobytes() for fit in notebook.fits.values()}) == 3
    assert len(notebook.gains) == 3 and "from scratch" not in record(notebook)["answer"]


def test_an_unreachable_checkpoint_is_an_error_and_never_a_random_start(parameters):
    pytest.importorskip("torch")
    with pytest.raises(UserError, match="lab/absent.*offline"):
        run(CHAPTER, **parameters(params={"setbert": {"checkpoint": "lab/absent"}}))


def test_an_offline_run_keeps_a_network_named_as_a_model_off_the_hub(parameters, monkeypatch):
    pytest.importorskip("torch")

    def hub(name, *, local_files_only, **options):
        assert local_files_only
        raise FileNotFoundError(name)

    monkeypatch.setattr("huggingface_hub.snapshot_download", hub)
    recipe = Recipe(name="setbert", columns=["reads"], params={"checkpoint": "lab/absent"})
    with pytest.raises(UserError, match="lab/absent.*offline"):
        Study(Parameters.parse(parameters() | {"offline": True})).task().held_out(recipe)


def test_an_argument_that_the_chapter_would_override_is_refused():
    with pytest.raises(UserError, match="sets `head`"):
        Networks.parse({"params": {"setbert": {"head": "mlp"}}})


def test_controls_and_seeds_share_the_declared_head_even_if_a_class_is_a_study(parameters):
    pytest.importorskip("torch")
    params = {"setbert": {"reads": 16, "epochs": 2}}
    settings = {"architectures": ["setbert"], "heads": ["mlp", "linear"], "seeds": 2}
    notebook = run(CHAPTER, **parameters(["cancer_type"], params=params, **settings))
    heads = [model.estimator.head for model in notebook.models.values()]
    assert heads == ["mlp", "linear", "mlp", "mlp"]
    assert len(notebook.history) == 6 and notebook.history["Validation AUC"].between(0, 1).all()
    found = record(notebook)
    assert "nan" not in found["answer"] and "cancer_type_setbert_seed_1_auc" in found["facts"]
