"""The two networks as scikit-learn classifiers of the `reads` column."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, Literal, Self, cast

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, create_model
from sklearn.base import BaseEstimator, ClassifierMixin

from crosscohort import device as devices
from crosscohort.cache import digest, source_digest
from crosscohort.errors import UserError
from crosscohort.models.calibration import Calibrator, evidence
from crosscohort.models.networks import ENABLE
from crosscohort.settings import Settings
from crosscohort.stats.auc import auc
from crosscohort.tables.sequences.reads import Reads, runs_of

try:
    import torch

    from crosscohort.models.networks.backbone import Backbone
    from crosscohort.models.networks.heads import Network
    from crosscohort.models.networks.hyena import Hyena
    from crosscohort.models.networks.setbert import ReadEncoder, SetBert
    from crosscohort.models.networks.tokens import pack_bases, window_kmers
    from crosscohort.models.networks.training import Trainer
    from crosscohort.models.networks.weights import load_backbone
except ModuleNotFoundError:
    raise UserError(ENABLE) from None

DTYPES = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}
SHORTEST_READ = 32
Split = tuple[np.ndarray, np.ndarray]


@dataclass(kw_only=True, eq=False, repr=False)
class SequenceClassifier(ClassifierMixin, BaseEstimator):
    """The manual's page on sequence networks describes each argument."""

    checkpoint: str | None = None
    pretrained: bool = True
    offline: bool = False
    width: Annotated[int, Field(ge=4, le=4096, multiple_of=4)] = 16
    layers: Annotated[int, Field(ge=1, le=48)] = 1
    head: Literal["linear", "mlp", "cosine"] = "linear"
    standardise: bool = True
    epochs: PositiveInt = 6
    patience: PositiveInt = 3
    batch_runs: PositiveInt = 16
    head_rate: PositiveFloat = 3e-3
    backbone_rate: NonNegativeFloat = 3e-3
    weight_decay: NonNegativeFloat = 0.1
    balance_studies: bool = True
    fresh_reads: bool = True
    precision: Literal["auto", "fp32", "fp16", "bf16"] = "auto"
    resume_folder: str | None = None
    device: Literal["cpu", "cuda"] = "cpu"
    random_state: int = 0
    n_jobs: PositiveInt = 1

    @property
    def work_per_step(self) -> float:
        """Roughly the multiply-adds of one weight matrix per layer. Any checkpoint is large."""
        self._check_arguments()
        size = np.inf if self.checkpoint else self.width**2 * self.layers
        return self.batch_runs * self._tokens_per_run() * size

    def _tokens_per_run(self) -> int:
        raise NotImplementedError

    def _backbone(self) -> Backbone:
        raise NotImplementedError

    def _tokenise(self, run: Reads, seed: int) -> Any:
        raise NotImplementedError

    def fit(
        self,
        X: pd.DataFrame,
        y: np.ndarray,
        sample_weight: np.ndarray | None = None,
        splits: Sequence[Split] | None = None,
        cohorts: np.ndarray | None = None,
    ) -> Self:
        """Train on one of `splits`; its validation rows choose the epoch and calibrate.

        Without a split that has every class on both sides, all rows train for every epoch.
        """
        self._check_arguments()
        torch.set_num_threads(self.n_jobs)
        runs = _runs(X)
        self.classes_, labels = np.unique(y, return_inverse=True)
        studies = np.zeros(len(runs), int) if cohorts is None else pd.factorize(cohorts)[0]
        train, validation = _usable_split(splits or [], labels)
        chances = np.ones(len(train)) if sample_weight is None else np.asarray(sample_weight)[train]
        if self.balance_studies:
            chances = chances / np.bincount(studies[train], chances)[studies[train]]
        chances = chances / chances.sum()
        self.precision_ = devices.precision(self.precision, self.device)
        self.backend_ = f"torch ({self.device}, {self.precision_})"
        saved = self._resume_path([run.digest for run in runs], labels, train, validation, chances)

        with torch.random.fork_rng([] if self.device == "cpu" else [0]):
            torch.manual_seed(self.random_state)
            self.network_ = Network(
                self._backbone(), self.head, len(self.classes_), standardise=self.standardise
            ).to(self.device)
            trainer = Trainer(
                self.network_,
                DTYPES[self.precision_],
                head_rate=self.head_rate,
                backbone_rate=self.backbone_rate,
                weight_decay=self.weight_decay,
            )
            if saved:
                trainer.resume(saved)
            while (epoch := len(trainer.losses)) < min(
                self.epochs, trainer.best_epoch + self.patience
            ):
                # Seeding each epoch makes a resumed fit equal an uninterrupted one.
                rng = np.random.default_rng([self.random_state, epoch])
                torch.manual_seed(rng.integers(2**31))
                drawn = rng.choice(train, len(train), p=chances)
                trainer.run_epoch(self._batches(runs, labels, drawn, rng))
                if len(validation):
                    predicted = self._uncalibrated(X.iloc[validation])
                    trainer.record(_score(labels[validation], predicted, studies[validation]))
                if saved:
                    trainer.save(saved)

        if trainer.best:
            self.network_.load_state_dict(trainer.best)
        self.best_epoch_ = trainer.best_epoch
        self.losses_, self.validation_scores_ = trainer.losses, trainer.scores
        self.prior_, self.calibrator_ = np.bincount(labels[train], chances), None
        if len(validation):
            scores = evidence(self._uncalibrated(X.iloc[validation]), self.prior_)
            self.calibrator_ = Calibrator().fit(scores, labels[validation], studies[validation])
        if saved:
            saved.unlink(missing_ok=True)
        if self.device == "cuda":
            del trainer
            torch.cuda.empty_cache()  # Another worker's fit is waiting for this memory.
        return self

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        raw = self._uncalibrated(X)
        if self.calibrator_ is None:
            return raw
        return self.calibrator_.predict_proba(evidence(raw, self.prior_))

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(1)]

    def details(self, X: pd.DataFrame) -> dict[str, np.ndarray]:
        """What the engine keeps with each fold."""
        return {
            "losses": np.array(self.losses_),
            "validation_scores": np.array(self.validation_scores_),
            "best_epoch": np.array(self.best_epoch_),
            "bases": np.array(self._tokens_per_run()),
            "weights": np.array(sum(weight.numel() for weight in self.network_.parameters())),
        }

    def _check_arguments(self) -> None:
        types: dict[str, Any] = {field.name: (field.type, ...) for field in fields(self)}
        strict = {"strict": True}
        schema = create_model("Arguments", __base__=Settings, __cls_kwargs__=strict, **types)
        schema.parse(self.get_params(), type(self).__name__)
        if self.standardise and self.batch_runs == 1:
            raise UserError("`standardise` needs `batch_runs` of 2 or more.")
        usual = SequenceClassifier()
        if self.checkpoint and (self.width, self.layers) != (usual.width, usual.layers):
            raise UserError("A checkpoint sets a network's size: remove `width` and `layers`.")

    def _uncalibrated(self, X: pd.DataFrame) -> np.ndarray:
        """Each run goes through alone, so not even rounding depends on the other rows."""
        self.network_.eval()
        logits = []
        with torch.no_grad():
            for run in _runs(X):
                tokens = self._tokenise(run, self.random_state)
                logits.append(self.network_([tokens], DTYPES[self.precision_])[0].mean(0))
        return torch.stack(logits).double().softmax(1).cpu().numpy()

    def _batches(
        self, runs: list[Reads], labels: np.ndarray, drawn: np.ndarray, rng: np.random.Generator
    ) -> Iterator[tuple[list[Any], np.ndarray]]:
        for rows in np.array_split(drawn, max(1, len(drawn) // self.batch_runs)):
            seed = int(rng.integers(2**31)) if self.fresh_reads else self.random_state
            yield [self._tokenise(runs[row], seed) for row in rows], labels[rows]

    def _resume_path(self, *data: Any) -> Path | None:
        if self.resume_folder is None:
            return None
        code = source_digest(Path(__file__).parent)
        settings = self.get_params() | {"n_jobs": None, "offline": None}
        key = digest(type(self).__name__, settings, self.backend_, code, *data)
        return Path(self.resume_folder) / f"{key}.pt"


@dataclass(kw_only=True, eq=False, repr=False)
class HyenaDNAClassifier(SequenceClassifier):
    """Reads are packed into `rows` rows of `context` bases; a run's logit is its rows' mean."""

    rows: Annotated[int, Field(ge=1, le=1024)] = 32
    context: Annotated[int, Field(ge=1, le=2**20)] = 64

    def _tokens_per_run(self) -> int:
        return self.rows * self.context

    def _backbone(self) -> Backbone:
        if self.checkpoint is None:
            size = {"width": self.width, "inner_width": 2 * self.width, "layers": self.layers}
            return Hyena(**size, context=self.context, filter_width=self.width)
        backbone = load_backbone(
            Hyena, self.checkpoint, pretrained=self.pretrained, offline=self.offline
        )
        if self.context > backbone.context:
            raise UserError(
                f"context is {self.context:,}, but {self.checkpoint!r} takes at most "
                f"{backbone.context:,} bases."
            )
        return backbone

    def _tokenise(self, run: Reads, seed: int) -> np.ndarray:
        enough = self.rows * (self.context // SHORTEST_READ + 1)
        return pack_bases(run.draw(enough, seed), self.rows, self.context)


@dataclass(kw_only=True, eq=False, repr=False)
class SetBERTClassifier(SequenceClassifier):
    """A run is a set of `reads` reads, each cut to a window of `window` bases."""

    reads: Annotated[int, Field(ge=1, le=10_000)] = 350
    window: Annotated[int, Field(ge=8, le=2000)] = 64

    def _tokens_per_run(self) -> int:
        return self.reads * self.window

    def _backbone(self) -> Backbone:
        if self.checkpoint is not None:
            return load_backbone(
                SetBert, self.checkpoint, pretrained=self.pretrained, offline=self.offline
            )
        size = {"layers": self.layers, "heads": 4, "inner_width": 2 * self.width}
        return SetBert(ReadEncoder(**size, width=self.width, reach=self.window), **size)

    def _tokenise(self, run: Reads, seed: int) -> tuple[np.ndarray, np.ndarray]:
        kmer = cast(SetBert, self.network_.backbone).encoder.kmer
        return window_kmers(run.draw(self.reads, seed), self.window, kmer, self.random_state)


def _runs(predictors: pd.DataFrame) -> list[Reads]:
    runs = runs_of(predictors)
    if empty := sum(run.total == 0 for run in runs):
        raise UserError(f"{empty} of {len(runs)} runs have no reads, which a network cannot score.")
    return runs


def _usable_split(splits: Sequence[Split], labels: np.ndarray) -> Split:
    for train, validation in splits:
        if set(labels[train]) == set(labels[validation]) == set(labels):
            return np.asarray(train), np.asarray(validation)
    return np.arange(len(labels)), np.arange(0)


def _score(labels: np.ndarray, probabilities: np.ndarray, studies: np.ndarray) -> float:
    """AUC within studies where there is one, since a pooled AUC rewards recognising the study."""
    sizes = np.bincount(studies)
    groups = (studies == study for study in range(len(sizes)))
    areas = np.array([auc(labels[rows], probabilities[rows]) for rows in groups])
    if not (scored := np.isfinite(areas)).any():
        return auc(labels, probabilities)
    return float(np.average(areas[scored], weights=sizes[scored]))
