"""Bounds on the mean of values between -1 and 1, by betting (Waudby-Smith and Ramdas 2024).

To refute "the mean is at most m", a gambler stakes a fixed share of their capital on each value exceeding m. If the
claim is true the capital is a supermartingale, so by Ville's inequality it ever reaches k with probability 1/k at
most. That holds for any distribution, when all values are equal, and whenever the sampling stops.
"""

import numpy as np
from scipy.optimize import brentq

from gnnvet.arrays import Array

CONFIDENCE = 0.95
"""Of each bound."""

_STAKES = np.array([0.999, 0.8, 0.55, 0.35, 0.2, 0.1])
_WEIGHTS = np.array([0.6, 0.1, 0.1, 0.08, 0.07, 0.05])
"""The capital is spread over several stakes. Most goes on the boldest, which wins when a model ignores an edit."""


def _lower(values: Array, error: float) -> float:
    def surplus(mean: float) -> float:
        capital = np.log1p(_STAKES[:, None] * (values - mean) / (1 + mean)).sum(axis=1)
        return float(np.log(_WEIGHTS @ np.exp(capital - capital.max()) * error) + capital.max())

    least = -1 + 1e-6
    return float(brentq(surplus, least, 1, xtol=1e-5)) if surplus(least) > 0 else -1.0


def lower_bound(values: Array, tests: int = 1) -> float:
    """A bound above 0 claims an effect, so it allows for the number of tests that could have made that claim.

    A bound below 0 serves to show that there is none. For that all tests must agree, which needs no allowance.
    """
    plain = _lower(values, 1 - CONFIDENCE)
    return plain if plain <= 0 or tests == 1 else max(_lower(values, (1 - CONFIDENCE) / tests), 0.0)


def bounds(values: Array, tests: int = 1) -> tuple[float, float]:
    return lower_bound(values, tests), -lower_bound(-values, tests)
