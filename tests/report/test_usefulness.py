import numpy as np
import pandas as pd

from crosscohort.models.recipe import Recipe
from crosscohort.report.usefulness import subgroups
from crosscohort.validation.engine import Engine
from crosscohort.validation.plan import Split, make_plan
from tests.samples import dataset


def test_numeric_subgroups_are_named_by_their_true_cuts():
    data = dataset()
    plan = make_plan(data, Split(), 0)
    result = Engine(jobs=1).cross_validate(data, Recipe(name="majority"), plan)
    years = pd.DataFrame({"year": 2002 + np.arange(len(data)) % 13})
    table = subgroups(result, years)
    assert list(table["Subgroup"]) == ["year: over 2010", "year: up to 2006", "year: up to 2010"]
    assert table["Rows"][1] == (years["year"] <= 2006).sum()
