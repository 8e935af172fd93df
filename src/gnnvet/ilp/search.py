"""The space of patterns over a set of examples, and what each pattern covers.

Patterns are refined top-down, as in FOIL and gSpan. A pattern's matches come from its parent's, and one pass over
them gives the coverage of all its refinements as bitsets. None of this depends on labels, so one search serves
every labelling of the examples.
"""

from dataclasses import dataclass
from functools import cache, lru_cache, partial
from itertools import permutations
from typing import NamedTuple

import numpy as np

from gnnvet.arrays import Array
from gnnvet.ilp import kernels
from gnnvet.ilp.catalogue import Catalogue
from gnnvet.ilp.examples import Examples, pack
from gnnvet.logic.rules import Kind, Literal, Rule

MAX_ROWS, MAX_STEPS = 1_000_000, 40_000_000
"""A pattern is not refined if it has more matches, or if the survey of its matches would take more steps."""


class Step(NamedTuple):
    """Literal ``bit`` on variable a alone (b is -1), or from a to b. The first mention of b adds that variable."""

    a: int
    b: int
    bit: int


Pattern = tuple[Step, ...]


def variables(pattern: Pattern) -> int:
    return max([0, *(step.b for step in pattern)]) + 1


def length(pattern: Pattern) -> int:
    return sum(step.bit > 0 for step in pattern)


@dataclass(frozen=True, eq=False)
class Refinements:
    """Row i adds the step ``(a, b, bit)`` and, for a new variable, the node literal ``then`` on it."""

    steps: Array
    cover: Array

    @property
    def added(self) -> Array:
        return (self.steps[:, 2] > 0).astype(np.int64) + (self.steps[:, 3] > 0)

    def child(self, parent: Pattern, row: int) -> Pattern:
        a, b, bit, then = map(int, self.steps[row])
        return (*parent, Step(a, b, bit), *([Step(b, -1, then)] if then else []))


class Search:
    def __init__(self, examples: Examples, *, max_variables: int = 4, min_cover: int = 2) -> None:
        self.examples, self.max_variables, self.min_cover = examples, max_variables, min_cover
        self.out_of_budget = False
        pairs = examples.language.on_pairs
        self._on_edge = np.array([False, *(literal.on_edge for literal in pairs)] + [False] * (63 - len(pairs)))
        self._converse = [0, *(pairs.index(examples.language.converse(literal)) + 1 for literal in pairs)]
        self._growing = np.arange(len(pairs) + 1) if examples.language.all_pairs else np.flatnonzero(self._on_edge)
        self.rows = lru_cache(maxsize=48)(self._rows)
        self.refinements = lru_cache(maxsize=256)(self._refinements)
        self._layout = cache(self._candidates)
        self.catalogue = cache(partial(Catalogue.of, examples, max_variables, min_cover))

    def cover(self, pattern: Pattern) -> Array | None:
        """The examples that a pattern covers, as bits; None past the budget."""
        rows = self.rows(pattern)
        if rows is None:
            return None
        return pack(np.bincount(self.examples.example[rows[:, 0]], minlength=self.examples.count) > 0)

    def key(self, pattern: Pattern) -> tuple[tuple[int, int, int], ...]:
        """The same for patterns that differ only in the order of their literals or variables."""

        def renamed(step: Step, names: tuple[int, ...]) -> tuple[int, int, int]:
            if step.b < 0:
                return names[step.a], -1, step.bit
            a, b = names[step.a], names[step.b]
            return (a, b, step.bit) if a < b else (b, a, self._converse[step.bit])

        orders = permutations(range(variables(pattern)))
        return min(tuple(sorted(renamed(step, names) for step in pattern if step.bit)) for names in orders)

    def pattern(self, literal: Literal) -> Pattern:
        """The pattern of one literal on A, or on A and B; empty if the language lacks it."""
        language = self.examples.language
        return (Step(0, -1 if literal.unary else 1, language.bit(literal)),) if language.has(literal) else ()

    def rule(self, pattern: Pattern) -> Rule:
        language = self.examples.language
        literals = [language.literal(bit, *(v for v in (a, b) if v >= 0)) for a, b, bit in pattern if bit]
        typed = {lit.variables for lit in literals if lit.on_edge and lit.kind is not Kind.EDGE}
        return Rule(tuple(lit for lit in literals if lit.kind is not Kind.EDGE or lit.variables not in typed)).tidy()

    def sound(self, pattern: Pattern) -> bool:
        """Whether the pattern's rule means just what the pattern does."""
        if len({v for step in pattern if step.bit for v in step[:2] if v >= 0}) < variables(pattern):
            return False
        joined = {step[:2] for step in pattern if step.b >= 0 and self._on_edge[step.bit]}
        return self.examples.language.all_pairs or all(step[:2] in joined for step in pattern if step.b >= 0)

    def _rows(self, pattern: Pattern) -> Array | None:
        examples = self.examples
        if not pattern:
            return np.arange(len(examples.example))[:, None].copy()
        rows, (a, b, bit) = self.rows(pattern[:-1]), pattern[-1]
        if rows is None:
            return None
        if b < 0:
            return rows[examples.unary[rows[:, a], bit >> 6] >> np.uint64(bit & 63) & np.uint64(1) > 0]
        most = len(rows) if b < rows.shape[1] else min(int(np.diff(examples.ptr)[rows[:, a]].sum()), MAX_ROWS)
        out = np.empty((most, max(rows.shape[1], b + 1)), dtype=np.int64)
        written = kernels.refine(rows, examples.ptr, examples.partners, examples.masks, a, b, bit, out)
        self.out_of_budget |= written < 0
        return None if written < 0 else out[:written].copy()

    def _candidates(self, count: int) -> Array:
        """What each column of the survey of a pattern with this many variables stands for."""
        bits = range(self.examples.unary.shape[1] * 64)
        steps = [(v, -1, bit, 0) for v in range(count) for bit in bits]
        steps += [(v, w, bit, 0) for v in range(count) for w in range(count) for bit in range(64)]
        if count < self.max_variables:
            steps += [(v, count, pair, bit) for v in range(count) for pair in self._growing.tolist() for bit in bits]
        return np.array(steps)

    def _refinements(self, pattern: Pattern) -> Refinements:
        examples, count, rows = self.examples, variables(pattern), self.rows(pattern)
        steps = self._layout(count)
        cover = np.zeros((-(-examples.count // 64), len(steps)), dtype=np.uint64)
        if rows is not None and np.diff(examples.ptr)[rows].sum() * examples.unary.shape[1] > MAX_STEPS:
            self.out_of_budget = True
        elif rows is not None:
            growing = self._growing if count < self.max_variables else self._growing[:0]
            arrays = (examples.example, examples.unary, examples.ptr, examples.partners, examples.masks)
            kernels.survey(rows, *arrays, growing, cover)
        a, b, bit, then = steps.T
        sizes = np.bitwise_count(cover).sum(axis=0)
        new = b == count
        # Column 0, the literal that is always true, is the pattern's own coverage: a test must narrow it.
        keep = (sizes >= self.min_cover) & np.where(new, (bit > 0) | ((then > 0) & (a == 0)), sizes < sizes[0])
        keep &= new | (bit > 0)
        if not pattern:
            keep &= ~new | ((bit > 0) & (then == 0))
        if not examples.language.all_pairs:
            joined = np.zeros((count + 1, count + 1), dtype=bool)
            for step in pattern:
                joined[step.a, step.b] = step.b >= 0
            keep &= new | (b < 0) | joined[a, b] | self._on_edge[bit & 63]
        return Refinements(steps[keep], np.ascontiguousarray(cover[:, keep].T))
