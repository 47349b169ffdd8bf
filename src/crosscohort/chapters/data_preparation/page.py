"""Chapter 01's sentences, captions and facts."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from crosscohort import chapter
from crosscohort.cache import file_digest
from crosscohort.chapters.data_preparation import outliers
from crosscohort.chapters.data_preparation.participants import give_aways, report_alone
from crosscohort.datasets import registry
from crosscohort.report import inventory, words
from crosscohort.tables.dataset import Dataset
from crosscohort.tables.table import Context

MOST_FILES_NAMED = 12


class Page(chapter.Page):
    """The chapter's bookkeeping: a method for each section, which takes that section's results.

    Parameters
    ----------
    chapter : Chapter

    Examples
    --------
    >>> Page(chapter).reading(data, flow)
    """

    def reading(self, data: Dataset, flow: pd.DataFrame) -> None:
        self.chapter.save_table("flow", flow)
        if self.study.simulated:
            self.chapter.say("No file was read: the rows were generated from a fixed seed.")
        elif len(files := sources(self.study.context)):
            self.chapter.table("sources", files, "The study's files")
        self.chapter.bullets(data.notes)
        given, offered = self.task.modelled.features.shape[1], self.task.data.tabular.shape[1]
        derived, sentences = given - self.task.measured.features.shape[1], []
        if given < offered:
            sentences.append(
                f"The declared model is given {given:,} of the {offered:,} predictors."
            )
        if derived:
            sentences.append(
                f"Of the model's predictors, {derived:,} are computed from others, and are not "
                "described here."
            )
        if others := [f"“{task.title}” ({len(task.data):,} rows)" for task in self.study.tasks[1:]]:
            sentences.append(f"Later chapters also test {words.joined(others)}.")
        self.chapter.say(*sentences)

    @staticmethod
    def spread(data: Dataset) -> str:
        """A title that says how the outcome differs between cohorts."""
        groups, cohort = inventory.outcome_groups(data), data.cohort_word
        if not (data.classes or data.kind == "time"):
            subject = f"Rows in the highest group of {data.outcome_name} make up"
        elif data.classes:
            subject = f"The {words.class_name(data)} class makes up"
        else:
            subject = "Rows with the event make up"
        last = groups == groups.cat.categories[-1]
        if not inventory.has_large_cohorts(data):
            return f"{subject} {last.mean():.0%} of all rows"
        low, high = (
            f"{share:.0%}" for share in last.groupby(data.cohort).mean().agg(["min", "max"])
        )
        if low == high:
            return f"{subject} {low} of every {cohort}"
        return f"{subject} {low} to {high} of the rows, depending on the {cohort}"

    def outcomes(self, data: Dataset, counts: pd.DataFrame, ax: Axes) -> None:
        cohort, groups = data.cohort_word, inventory.outcome_groups(data)
        shares = (groups == groups.cat.categories[-1]).groupby(data.cohort).mean()
        if data.classes:
            self.chapter.fact("lowest_class_share", shares.min())
            self.chapter.fact("highest_class_share", shares.max())
        caption = f"There is one {cohort}."
        if inventory.has_large_cohorts(data):
            caption = (
                f"The more the shares differ, the more a model gains by recognising the {cohort}."
            )
        elif len(data.cohorts) > 1:
            size = words.count(round(np.median(np.bincount(data.cohort_codes))), "row")
            caption = f"The median {cohort} holds {size}, which is too few to describe alone."
        self.chapter.figure("classes", ax, counts, caption)
        self.chapter.save_table("counts", data.counts() if len(counts) > 1 else counts)

    def participants(self, data: Dataset, table: pd.DataFrame, alone: pd.DataFrame) -> None:
        if alone.empty:
            self.chapter.say("This study lists no such column under “describe”.")
            return
        caption = "The participants: mean ± SD, or count (share of those recorded)"
        self.chapter.table("participants", table.loc[table.index[0][0]], caption)
        if len(table.index.unique(0)) > 1:
            caption = f"The participants in each {data.cohort_word}"
            self.chapter.table("participants", table, caption, folded=True)
        report_alone(self.chapter, alone, data)

    def gaps(self, data: Dataset, missing: pd.DataFrame) -> None:
        self.chapter.fact("share_missing", share := data.features.isna().to_numpy().mean())
        if missing.empty:
            self.chapter.say("No predictor has a missing value.")
            return
        predictors = words.count(len(missing), "predictor")
        self.chapter.say(
            f"There are gaps in {predictors}, which come to {share:.2%} of all values."
        )
        self.chapter.table(
            "missing",
            missing.rename_axis("Predictor"),
            "Percentage of values missing",
            digits=1,
            first=12,
        )

    def outliers(self, data: Dataset) -> None:
        """Every flag is saved, but the page speaks only if the flags point to one cohort."""
        flags = outliers.outliers(data, self.task.recipe)
        flagged = flags.any(axis=1).to_numpy()
        self.chapter.fact("share_flagged", flagged.mean())
        self.chapter.fact("share_flagged_if_normal", outliers.SHARE_IF_NORMAL)
        flags = flags.set_axis(self.task.row_numbers(flags.index))
        self.chapter.rows("outliers", flags.reset_index(allow_duplicates=True))
        if inventory.has_large_cohorts(data) and (name := outliers.odd_cohort(data, flagged)):
            own = data.cohort == name
            self.chapter.warn(
                f"Most unusual rows come from {name}",
                f"It has {own.mean():.0%} of all rows, but {flagged[own].sum():,} of the",
                f"{flagged.sum():,} whose predictors lie far from the rest (by Mahalanobis",
                "distance). Its samples may have been taken or measured differently. They stay,",
                "because a model in use will meet such rows too.",
            )

    def conclude(self, data: Dataset, alone: pd.DataFrame) -> None:
        cohort, predictors = data.cohort_word, self.task.modelled.features.shape[1]
        self.chapter.fact("rows", len(data))
        self.chapter.fact("subjects", len(np.unique(data.subject)))
        self.chapter.fact("cohorts", len(data.cohorts))
        self.chapter.fact("predictors", predictors)
        unmixed = len(data.cohorts) - len(inventory.mixed_cohorts(data))
        lack = (
            "one class only" if data.classes else "no event" if data.kind == "time" else "one value"
        )
        if len(data.cohorts) == 1:
            design = "Only internal validation is possible."
        elif unmixed == len(data.cohorts):
            design = f"No {cohort} can test the model, because each holds {lack}."
        elif unmixed:
            design = f"In {unmixed:,} of the {words.plural(cohort)} there is {lack}."
        else:
            design = f"{self.spread(data)}."
        self.chapter.answer(
            f"There are {inventory.sample(data)}, with {words.count(predictors, 'predictor')}.",
            design,
            *give_aways(alone, data),
        )
        if not data.subjects_repeat:
            self.chapter.say("Each row counts as a separate person, since none is known to repeat.")


def sources(context: Context) -> pd.DataFrame:
    """Public files by repository, and the user's own by name and checksum."""
    public = pd.DataFrame([registry.sources()[name] for name in context.public])
    rows: list[tuple] = []
    for repository, files in public.groupby("repository") if len(public) else []:
        version = f"GitHub commit {words.joined(files['commit'].str[:8].unique())}"
        for name in files["name"]:
            if name in registry.STAND_INS and registry.is_stand_in(name, context.public[name]):
                version += f"; a reduced stand-in was read for {name}"
        source = str(repository).replace("/", " / ")  # so that it can wrap
        rows.append((source, len(files), version, files.terms.mode()[0]))
    own = list(dict.fromkeys(context.private))
    if len(own) > MOST_FILES_NAMED:
        # One file per sample would put ids on the page.
        rows.append(("Your own files", len(own), None, None))
    else:
        for path in own:
            checksum = f"SHA-256 {file_digest(path)[:12]}" if path.is_file() else None
            rows.append((path.name, 1, checksum, None))
    table = pd.DataFrame(rows, columns=["Source", "Files", "Version", "Terms"])
    return table.dropna(axis="columns", how="all")
