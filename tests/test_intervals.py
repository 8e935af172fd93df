import numpy as np
import pytest
from scipy.stats import beta

from gnnvet.validation.intervals import CONFIDENCE, bounds

DISTRIBUTIONS = {
    "rare flips": ([0, 1], [0.97, 0.03]),
    "saturated": ([0, 1], [0.02, 0.98]),
    "both ways": ([-1, 0, 1], [0.1, 0.6, 0.3]),
    "small": ([0.02, 0.06], [0.5, 0.5]),
}


@pytest.mark.parametrize(("values", "chances"), DISTRIBUTIONS.values(), ids=DISTRIBUTIONS)
def test_each_bound_covers_even_when_looked_at_again_and_again(values, chances):
    rng, mean, missed = np.random.default_rng(0), np.dot(values, chances), np.zeros(2)
    for _ in range(200):
        sample = rng.choice(values, 256, p=chances)
        lows, highs = np.array([bounds(sample[:count]) for count in (32, 64, 128, 256)]).T
        missed += (lows > mean).any(), (highs < mean).any()
    assert (missed / 200 <= 1 - CONFIDENCE).all()


def test_equal_values_do_not_collapse_the_interval():
    low, high = bounds(np.zeros(100))
    exact = beta.ppf(CONFIDENCE, 1, 100)  # Clopper and Pearson's bound for no event in 100 tries
    assert exact < high == pytest.approx(-low)
    assert high < 0.04


def test_more_tests_make_a_claim_harder_but_not_its_absence():
    one, many = bounds(np.full(30, 0.4)), bounds(np.full(30, 0.4), tests=100)
    assert 0 < many[0] < one[0] < 0.4 < one[1] == many[1]
