"""Logistic regression on few of many columns, chosen by adding, dropping and swapping one at a time.

Around the current fit the loss is nearly quadratic, and then one product of matrices gives the gain of every addition
and of every swap (Miller, Subset Selection in Regression, 2002). A move is kept if the true loss agrees.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gnnvet.arrays import Array

_RIDGE = 1.0


@dataclass(frozen=True, eq=False)
class Problem:
    target: Array
    """For each example the probability of the class: 0 or 1 for a label, or what a model says."""
    weights: Array
    scale: Array
    """Each example's score is multiplied by this. That changes no decision, but lets counts act as shares."""
    graded: bool = False
    """Whether agreement is lost by a probability that is off by a tenth, and not just by another class."""

    def fit(self, columns: Array, start: Array | None = None) -> "Fit":
        """One row of ``columns`` for each feature. The last coefficient is the constant."""
        design = np.vstack([columns, np.ones(len(self.target))]) * self.scale
        ridge = _RIDGE * design.var(axis=1) + 1e-6
        fit = Fit(self, design, ridge, np.zeros(len(design)))
        if start is not None:
            fit = min(fit, Fit(self, design, ridge, start), key=lambda option: option.loss)
        for _ in range(40):
            step = fit.inverse @ (design @ fit.residual - ridge * fit.coefficients)
            trials = (Fit(self, design, ridge, fit.coefficients + step / 2**i) for i in range(12))
            fit, before = next((trial for trial in trials if trial.loss <= fit.loss), fit), fit.loss
            if before - fit.loss < 0.01:
                break
        return fit


@dataclass(frozen=True, eq=False)
class Fit:
    problem: Problem
    design: Array
    ridge: Array
    coefficients: Array

    @cached_property
    def scores(self) -> Array:
        return self.coefficients @ self.design

    @cached_property
    def probabilities(self) -> Array:
        return 0.5 + 0.5 * np.tanh(self.scores / 2)

    @cached_property
    def loss(self) -> float:
        misfit = np.logaddexp(0, self.scores) - self.problem.target * self.scores
        return float(self.problem.weights @ misfit + self.ridge @ self.coefficients**2 / 2)

    @cached_property
    def residual(self) -> Array:
        return self.problem.weights * (self.problem.target - self.probabilities)

    @cached_property
    def curvature(self) -> Array:
        return self.problem.weights * (self.probabilities * (1 - self.probabilities)).clip(1e-3)

    @cached_property
    def inverse(self) -> Array:
        return np.linalg.inv((self.design * self.curvature) @ self.design.T + np.diag(self.ridge))

    @property
    def agreement(self) -> float:
        target = self.problem.target
        agrees = (
            np.abs(self.probabilities - target) < 0.1 if self.problem.graded else (self.scores > 0) == (target > 0.5)
        )
        return float(np.average(agrees, weights=self.problem.weights))

    @property
    def dispersion(self) -> float:
        """About 1 for labels. A model's probabilities have no noise, so smaller gains are real."""

        def entropy(p: Array) -> float:
            return float(-self.problem.weights @ sum(q * np.log(q.clip(1e-12)) for q in (p, 1 - p)))

        floor = entropy(self.problem.target)
        return float(np.clip((self.loss - floor) / max(entropy(self.probabilities), 1e-9), 0.02, 1)) if floor else 1.0

    @property
    def worth(self) -> Array:
        """What the loss would rise by without each feature."""
        return (self.coefficients**2 / np.diag(self.inverse))[:-1] / 2

    def gains(self, columns: Array) -> Array:
        """For each column a row: the fall of the loss if it takes each feature's place and, last, if it is added."""
        scale = self.problem.scale
        weighted = np.vstack([self.design * self.curvature, self.residual]) * scale
        products = (columns @ weighted.T.astype(np.float32)).astype(np.float64)
        squares = np.einsum("ij,ij,j->i", columns, columns, (self.curvature * scale**2).astype(np.float32))
        shares = products[:, :-1] @ self.inverse
        slope = products[:, -1:]
        spread = (squares * (1 + 1e-5) + 0.01 - (shares * products[:, :-1]).sum(axis=1)).clip(0.01)[:, None]
        shares, diagonal = shares[:, :-1], np.diag(self.inverse)[:-1]
        swapped = (slope + shares * self.coefficients[:-1] / diagonal) ** 2 / (spread + shares**2 / diagonal)
        return np.hstack([swapped / 2 - self.worth, slope**2 / spread / 2])
