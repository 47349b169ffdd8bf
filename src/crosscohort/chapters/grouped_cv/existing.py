"""Chapter 03's comparison with the existing tests or scores that a task names."""

from crosscohort.chapter import Chapter
from crosscohort.engine.against import against
from crosscohort.engine.held_out import HeldOut
from crosscohort.report import words
from crosscohort.report.against import against_plot, against_table, sentence
from crosscohort.study import Task
from crosscohort.tables.scores import existing_scores


def show_existing_scores(chapter: Chapter, task: Task, held_out: HeldOut) -> None:
    scores = existing_scores(task.table, task.spec, held_out.data)
    comparisons = [against(held_out, one, chapter.study.engine) for one in scores]
    for found in comparisons:
        name = f"{task.name}_against_{words.slug(found.theirs.title)}"
        chapter.say(sentence(found), *found.notes)
        ax, numbers = against_plot(found)
        caption = "In brackets: the model's figure, then the existing score's, on the same rows."
        chapter.figure(name.replace("_", "-"), ax, numbers, caption)
        chapter.fact(name, found.theirs.headline)
        chapter.fact(f"{name}_difference", found.difference)
        if found.gain:
            chapter.fact(f"{name}_gain", found.gain)
    if comparisons:
        caption = f"{task.title}: the {held_out.kind.measure_name} beside existing scores"
        chapter.table(f"against-{task.name}", against_table(comparisons), caption, digits=3)
