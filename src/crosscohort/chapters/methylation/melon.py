"""The wateRmelon package's example: 3,363 450K probes of every kind in 12 samples."""

import numpy as np
import pandas as pd

from crosscohort.chapters.methylation.annotation import ATTACHMENT, Arrays, read_mask, tidy_manifest
from crosscohort.chapters.methylation.betas import BetaMatrix
from crosscohort.chapters.methylation.gse42861 import CROSS_REACTIVE, simulate_arrays
from crosscohort.datasets.simulate import TWIN_SEED
from crosscohort.settings import Settings
from crosscohort.tables.r_files import read_r_object
from crosscohort.tables.table import Context, Table

MELON = "methylation/melon/melon.rda"


class Options(Settings):
    """This reader has no options."""


def public_files(options: Options) -> list[str]:
    return [MELON, CROSS_REACTIVE]


def read(options: Options, context: Context) -> Table:
    melon = read_r_object(context.fetch(MELON), "melon")
    arrays = Arrays(
        BetaMatrix(*(melon.assayData[name].to_pandas() for name in ("betas", "pvals"))),
        tidy_manifest(melon.featureData.data),
        {"cross-reactive": read_mask(context.fetch(CROSS_REACTIVE))},
    )
    return _table(melon.phenoData.data["sex"] == "M", arrays)


def simulate(options: Options) -> Table:
    rng = np.random.default_rng(TWIN_SEED)
    male = pd.Series(np.arange(12) < 7, [f"sample-{row}" for row in range(12)])
    return _table(male, simulate_arrays(rng, male, pd.Series(rng.normal(size=12), male.index)))


def _table(male: pd.Series, arrays: Arrays) -> Table:
    frame = pd.DataFrame(
        {"sample": male.index.astype(str), "sex": np.where(male, "male", "female")}
    )
    return Table(frame, attachments={ATTACHMENT: arrays})
