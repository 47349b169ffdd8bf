"""A study's sequence networks as estimators, and the record of their training."""

from collections.abc import Mapping

import pandas as pd

from crosscohort.chapters.sequence_networks.settings import PUBLISHED, Architecture
from crosscohort.chapters.tetramer_models.design import Fit
from crosscohort.engine.model import CohortModel
from crosscohort.models.catalogue import entry
from crosscohort.study import Study

QUICK_EPOCHS = 3


def declared_network(study: Study, architecture: Architecture) -> CohortModel:
    """One network as the parameter file's `networks` section declares it, with its first head.

    Parameters
    ----------
    study : Study
    architecture : {"hyenadna", "setbert"}

    Returns
    -------
    CohortClassifier
        Its `estimator` is the network, whose arguments `set_params` can change.

    Examples
    --------
    >>> declared_network(chapter.study, "setbert").set_params(estimator__epochs=10)
    """
    settings, run = study.spec.networks, study.parameters
    arguments = PUBLISHED[architecture] if settings.size == "published" else {}
    arguments = arguments | settings.params.get(architecture, {}) | {"head": settings.heads[0]}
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
    model = {"name": architecture, "label": entry(architecture).title, "columns": "reads"}
    return study.task().estimator(model | {"params": arguments})


def training_history(fits: Mapping[tuple[str, str], Fit]) -> pd.DataFrame:
    """Each network's training loss and validation AUC after every epoch.

    Parameters
    ----------
    fits : dict of Fit
        By network and variant, from `Design.score`.

    Returns
    -------
    DataFrame
        Columns `Network`, `Variant`, `Epoch`, `Training loss`, `Validation AUC` and `Kept`.

    Examples
    --------
    >>> training_history(fits).query("Kept")
    """
    curves, tables = {"Training loss": "losses", "Validation AUC": "validation_scores"}, {}
    for key, fit in fits.items():
        record = fit.test.probes[0]
        table = pd.DataFrame({name: pd.Series(record[own]) for name, own in curves.items()})
        table.index += 1
        tables[key] = table.assign(Kept=table.index == record["best_epoch"])
    return pd.concat(tables, names=["Network", "Variant", "Epoch"]).reset_index()
