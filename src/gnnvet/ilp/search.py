"""The space of patterns over a set of examples, and what each pattern covers.

Patterns are refined top-down, as in FOIL and gSpan. A pattern's matches come from its parent's, and one pass over
them gives the coverage of all its refinements as bitsets. None of this depends on labels, so one search serves
every labelling of the examples.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from itertools import permutations
from typing import NamedTuple

import numpy as np

from gnnvet.arrays import Array
from gnnvet.ilp import kernels
from gnnvet.ilp.catalogue import Catalogue
from gnnvet.ilp.examples import Examples, pack
from gnnvet.logic.rules import Kind, Rule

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
    """Empty where only counts were asked for."""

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

    def pattern(self, rule: Rule) -> Pattern:
        """The pattern of a connected rule whose variables come in turn; empty if the search cannot hold it."""
        language, order = self.examples.language, rule.variables
        if len(order) > self.max_variables or not all(map(language.has, rule.literals)):
            return ()
        places = ((*map(order.index, literal.variables), -1) for literal in rule.literals)
        return tuple(Step(a, b, language.bit(lit)) for lit, (a, b, *_) in zip(rule.literals, places, strict=True))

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

    def _candidates(self, count: int, on_nodes: int, on_pairs: int) -> Array:
        """What each column of the survey of a pattern with this many variables stands for."""
        bits = range(on_nodes)
        steps = [(v, -1, bit, 0) for v in range(count) for bit in bits]
        steps += [(v, w, bit, 0) for v in range(count) for w in range(count) for bit in range(on_pairs)]
        steps += [(v, count, pair, bit) for v in range(count) for pair in self._grown(count).tolist() for bit in bits]
        return np.array(steps)

    def _grown(self, count: int) -> Array:
        return self._growing if count < self.max_variables else self._growing[:0]

    def _survey(self, pattern: Pattern, kernel: Callable[..., None], *results: Array) -> None:
        examples, rows = self.examples, self.rows(pattern)
        if rows is not None and np.diff(examples.ptr)[rows].sum() * examples.unary.shape[1] > MAX_STEPS:
            self.out_of_budget = True
        elif rows is not None:
            arrays = (examples.example, examples.unary, examples.ptr, examples.partners, examples.masks)
            kernel(rows, *arrays, self._grown(variables(pattern)), *results)

    def _refinements(self, pattern: Pattern) -> Refinements:
        steps = self._layout(variables(pattern), self.examples.unary.shape[1] * 64, 64)
        cover = np.zeros((-(-self.examples.count // 64), len(steps)), dtype=np.uint64)
        self._survey(pattern, kernels.survey, cover)
        sizes = np.bitwise_count(cover).sum(axis=0)
        keep = (sizes >= self.min_cover) & self._useful(pattern, steps, sizes)
        return Refinements(steps[keep], np.ascontiguousarray(cover[:, keep].T))

    def tallies(self, pattern: Pattern) -> tuple[Refinements, Array]:
        """The refinements of a pattern, and for each a row with its matches in each example."""
        widths = (len(self.examples.language.on_nodes) + 1, len(self.examples.language.on_pairs) + 1)
        steps = self._layout(variables(pattern), *widths)
        counts = np.zeros((self.examples.count, len(steps)), dtype=np.float32)
        self._survey(pattern, kernels.tally, np.array(widths), counts)
        keep = np.flatnonzero(self._useful(pattern, steps, counts.sum(axis=0)) & counts.any(axis=0))
        counts = np.ascontiguousarray(counts.take(keep, axis=1).T)
        common = np.count_nonzero(counts, axis=1) >= self.min_cover
        return Refinements(steps[keep[common]], np.zeros(0)), counts[common]

    def _useful(self, pattern: Pattern, steps: Array, sizes: Array) -> Array:
        (a, b, bit, then), count = steps.T, variables(pattern)
        new = b == count
        # Column 0, the literal that is always true, is the pattern's own size: a test must narrow it.
        keep = np.where(new, (bit > 0) | ((then > 0) & (a == 0)), (sizes < sizes[0]) & (bit > 0))
        if not pattern:
            keep &= ~new | ((bit > 0) & (then == 0))
        if not self.examples.language.all_pairs:
            joined = np.zeros((count + 1, count + 1), dtype=bool)
            for step in pattern:
                joined[step.a, step.b] = step.b >= 0
            keep &= new | (b < 0) | joined[a, b] | self._on_edge[bit & 63]
        return keep
