"""What chapter 12 refuses before anything is fitted."""

from crosscohort.chapters.multiomics_fusion.markers import read_evidence
from crosscohort.errors import UserError, unknown
from crosscohort.study import Study


def check(study: Study) -> None:
    settings = study.spec.fusion
    data = study.task(settings.task).data
    if len(data.blocks) < 2 or not data.classes:
        raise UserError("Fusion needs an outcome with classes, and two or more `data.blocks`.")
    for name in set(settings.pair or ()) - data.blocks.keys():
        raise unknown("block under `fusion.pair`", name, data.blocks)
    if settings.pair and len(set(settings.pair)) < 2:
        raise UserError("`fusion.pair` must name two different blocks.")
    if settings.evidence:
        read_evidence(study.context.path(settings.evidence))
