"""Sequence networks with their heads, controls and seeds, on the split of chapter 13."""

from importlib.util import find_spec
from typing import Any

from crosscohort.chapters.sequence_networks.figures import Family
from crosscohort.chapters.sequence_networks.settings import PUBLISHED, Architecture
from crosscohort.chapters.tetramer_models.analysis import Benchmark
from crosscohort.models.catalogue import entry
from crosscohort.models.networks import ENABLE
from crosscohort.models.recipe import Recipe
from crosscohort.study import Study

HEAD_TITLES = {"linear": "linear head", "mlp": "MLP head", "cosine": "cosine head"}
QUICK_EPOCHS = 3


def obstacle(study: Study) -> str:
    """Why no network can be trained, or nothing if one can."""
    if not all("reads" in task.data.blocks for task in study.tasks):
        reason = "No network was trained, because the reads are not on disk."
        quoted = " The chapter on tetramer models quotes the published scores."
        return reason + quoted * bool(study.spec.tetramers.published)
    return "" if find_spec("torch") else ENABLE


def train_family(benchmark: Benchmark, architecture: Architecture) -> Family:
    study = benchmark.task.study
    settings, common = study.spec.networks, _arguments(study, architecture)
    names = list(dict.fromkeys(settings.heads[:1] if study.quick else settings.heads))

    def recipe(label: str, **changes: Any) -> Recipe:
        params = common | {"head": names[0]} | changes
        label = f"{entry(architecture).title}, {label}"
        return Recipe.parse(
            {"name": architecture, "columns": "reads", "params": params, "label": label}
        )

    heads = [recipe(HEAD_TITLES[name], head=name) for name in names]
    controls = [recipe("untrained backbone", pretrained=False, backbone_rate=0)]
    if common.get("checkpoint"):
        controls.append(recipe("without pretraining", pretrained=False))
    seeds = range(study.seed + 1, study.seed + (1 if study.quick else settings.seeds))
    reruns = [recipe(f"seed {seed}", random_state=seed) for seed in seeds]
    results = iter(benchmark.score([*heads, *controls, *reruns]))
    return Family(
        {name: next(results) for name in names}, [next(results) for _ in controls], list(results)
    )


def _arguments(study: Study, architecture: Architecture) -> dict[str, Any]:
    settings, run = study.spec.networks, study.parameters
    arguments = PUBLISHED[architecture] if settings.size == "published" else {}
    arguments = arguments | settings.params.get(architecture, {})
    if study.quick:
        arguments["epochs"] = min(QUICK_EPOCHS, arguments.get("epochs", QUICK_EPOCHS))
    # A cluster's workers share no disk with this process, so each finds the checkpoint itself.
    if run.scheduler is None:
        arguments.setdefault("resume_folder", str(run.output / ".cache" / "networks"))
        if checkpoint := arguments.get("checkpoint"):
            from crosscohort.models.networks.weights import locate

            if (run.folder / checkpoint).is_dir():
                checkpoint = str(study.context.path(checkpoint))
            arguments["checkpoint"] = str(locate(checkpoint, offline=run.offline))
    return arguments
