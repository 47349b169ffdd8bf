import numpy as np
import pandas as pd
import pytest

from crosscohort.tables.roles import Roles
from crosscohort.validation.people import find_overlap


def people(rng, count=200):
    values = pd.DataFrame(rng.normal(size=(count, 5)), columns=list("abcde"))
    return values.assign(sex=rng.choice(["F", "M"], count).astype(object))


def overlap(trained, external):
    frames = tuple(pd.DataFrame({"id": range(len(one))}) for one in (trained, external))
    return find_overlap(frames, (trained, external), Roles(id="id"))


@pytest.mark.parametrize("seed", range(5))
def test_strangers_with_the_same_numbers_are_strangers_even_if_sorted_alike(seed):
    rng = np.random.default_rng(seed)
    tables = [people(rng, 1000).sort_values("a", ignore_index=True) for _ in range(2)]
    found = overlap(*tables)
    assert found.trained.sum() <= 1 and (found.trained ^ found.coincident).all()


@pytest.mark.parametrize("noise", [0.01, 0.5, 1])
def test_a_second_visit_is_the_same_person(noise):
    rng = np.random.default_rng(0)
    trained = people(rng)
    again = trained.copy()
    again[list("abcde")] += rng.normal(0, noise, (200, 5))
    assert overlap(trained, again).trained.all()


def test_a_few_training_people_are_found_among_strangers():
    rng = np.random.default_rng(0)
    trained, external = people(rng), people(rng)
    external[:15] = trained[:15].round(1)
    assert np.flatnonzero(overlap(trained, external).trained).tolist() == list(range(15))
