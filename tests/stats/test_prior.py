import numpy as np
import pytest
from scipy.integrate import cumulative_trapezoid, trapezoid
from scipy.special import expit, logit
from scipy.stats import lognorm, norm

from crosscohort.stats.prior import posterior


@pytest.mark.parametrize(
    ("effects", "errors"),
    [([0.4, 0.9], [0.2, 0.3]), ([0.1, 1.4, 0.8, 0.7], [0.15, 0.4, 0.1, 0.25])],
)
def test_it_matches_direct_integration_over_the_mean_and_the_sd(effects, errors):
    mean, tau = np.linspace(-5, 6, 2201)[:, None], np.geomspace(0.01, 8, 400)
    density = lognorm(0.6, scale=0.3).pdf(tau)
    for effect, error in zip(effects, errors, strict=True):
        density = density * norm(mean, np.hypot(error, tau)).pdf(effect)
    of_mean = cumulative_trapezoid(trapezoid(density, tau), mean[:, 0], initial=0)
    of_tau = cumulative_trapezoid(trapezoid(density, mean[:, 0], axis=0), tau, initial=0)
    found = posterior(np.array(effects), np.square(errors))
    below = np.interp(found.mean, mean[:, 0], of_mean / of_mean[-1])
    assert below == pytest.approx([0.5, 0.025, 0.975], abs=1e-4)
    assert np.interp(found.tau, tau, of_tau / of_tau[-1]) == pytest.approx(0.5, abs=1e-3)
    for end, share in zip(found.new_cohort, (0.025, 0.975), strict=True):
        mass = trapezoid(trapezoid(density * norm(mean, tau).cdf(end), tau), mean[:, 0])
        assert mass / of_mean[-1] == pytest.approx(share, abs=1e-4)


@pytest.mark.parametrize(("tau", "least"), [(0, 0.98), (0.3, 0.93), (0.6, 0.8)])
def test_the_range_covers_a_new_cohort(tau, least):
    rng, covered = np.random.default_rng(0), []
    for _ in range(300):
        errors = rng.uniform(0.1, 0.4, 4)
        low, high = posterior(rng.normal(0.8, np.hypot(tau, errors)), errors**2).new_cohort
        covered.append(np.diff(norm(0.8, tau + 1e-9).cdf([low, high])))
    assert np.mean(covered) >= least


def test_cohorts_that_disagree_get_a_wide_range_and_those_that_agree_a_narrow_one():
    def span(*areas):
        return expit(posterior(logit(areas), np.full(len(areas), 0.01)).new_cohort)

    low, high = span(0.5, 0.95, 0.6)
    assert low < 0.4 and high > 0.95
    low, high = span(0.74, 0.75, 0.76)
    assert 0.6 < low < 0.7 and 0.8 < high < 0.86
