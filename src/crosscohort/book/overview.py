"""The front page's figure and table: each study's optimistic score beside its sound one."""

from collections.abc import Mapping
from html import escape
from pathlib import Path
from textwrap import fill

from crosscohort.book.pages import Summary, fact_of, headline_of
from crosscohort.data.frames import write_frame
from crosscohort.files import write_bytes, write_text
from crosscohort.report import html, style
from crosscohort.report.plots import draw_intervals, estimates_frame
from crosscohort.schema.study import StudySpec
from crosscohort.stats.auc import Estimate


def contrast(summary: Summary) -> tuple[Estimate, Estimate] | None:
    """The optimistic and the held-out AUC of a study's primary task, if it has both."""
    for name, task in list(summary["tasks"].items())[:1]:
        optimistic = fact_of(summary, f"{name}_random_split_auc")
        if optimistic is not None and task["headline"]["auc"] is not None:
            whole = optimistic if isinstance(optimistic, Estimate) else Estimate(optimistic)
            return whole, headline_of(task)
    return None


def inflation(summary: Summary) -> float:
    """Studies are listed by this, largest first; those without it come last."""
    pair = contrast(summary)
    return pair[0].value - pair[1].value if pair else -1.0


def write_overview(studies: Mapping[str, tuple[StudySpec, Summary]], folder: Path) -> None:
    summaries = [summary for _, summary in studies.values()]
    simulated = any(summary["data"] == "simulated" for summary in summaries)
    markup = html.banner(simulated, any(summary["quick"] for summary in summaries))
    pairs, items = {}, []
    for name, (spec, summary) in studies.items():
        title = (spec.title or name) + " (SIMULATED)" * (summary["data"] == "simulated")
        # One cohort cannot show transfer, so such a study has no place in the figure.
        if (pair := contrast(summary)) and not _internal(summary):
            pairs[title] = pair
        answers = summary["answers"]
        answer = answers.get(spec.key_chapter) or next(iter(answers.values()), "")
        link = f'<a href="studies/{name}/index.html">{escape(title)}</a>'
        items.append(f"<dt>{link}</dt><dd>{escape(answer)}</dd>")
    if pairs:
        markup += _figure(pairs, folder, simulated)
    markup += f'<dl class="cc-findings">{"".join(items)}</dl>'
    write_text(folder / "overview.html", html.output(markup) + "\n")


def _internal(summary: Summary) -> bool:
    return bool(next(iter(summary["tasks"].values()))["internal_validation"])


def _figure(pairs: dict[str, tuple[Estimate, Estimate]], folder: Path, simulated: bool) -> str:
    optimistic, sound = zip(*pairs.values(), strict=True)
    losses = [mixed.value - held.value for mixed, held in pairs.values()]
    title = (
        f"Mixing cohorts inflates the AUC by {'as much as ' * (len(pairs) > 1)}{max(losses):.2f}"
    )
    title = title if max(losses) >= 0.005 else "Mixing cohorts does not inflate the AUC here"
    figure, (axes,) = style.panels(title, height=1.4 + 0.5 * len(pairs))
    for estimates, offset, label, cue in (
        (optimistic, -0.14, "Cohorts mixed", style.cue(1)),
        (sound, 0.14, "In unseen cohorts", style.cue(0)),
    ):
        draw_intervals(axes, estimates, [*pairs], reference=0.5, offset=offset, label=label, **cue)
        for row, estimate in enumerate(estimates):
            text = f"{estimate.value:.2f}"
            axes.text(estimate.value, row + 2.4 * offset, text, ha="center", va="center", size=8)
    axes.set_yticks(range(len(pairs)), [fill(style.short(name, 80), 28) for name in pairs])
    axes.set_xlabel("ROC AUC with 95% interval (dotted: chance)")
    figure.legend(loc="outside lower center", ncols=2)
    style.finish(figure, "SIMULATED" if simulated else None)
    numbers = estimates_frame(dict(zip(pairs, sound, strict=True)), "Study")
    numbers["Cohorts mixed"] = [estimate.value for estimate in optimistic]
    write_frame(numbers.round(4), folder / "overview.csv")
    write_bytes(folder / "overview.png", picture := style.png(figure))
    caption = (
        "Each study's first task. Cohorts mixed is a random split, scored on all rows together. "
        "A study with one cohort, or without results of its own, is not drawn."
    )
    csv = (folder / "overview.csv").read_bytes()
    return html.image(picture, title, caption, "overview", csv)
