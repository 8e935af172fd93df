"""Every rule that a small set of examples can tell from another, with what it covers.

A rule with k variables picks out a set of ordered k-tuples of nodes. Two rules that pick the same set, up to the order
of their variables, also have the same refinements, so a breadth-first search needs only the first and shortest of them.
These are the free sets of itemset mining (Boulicaut, Bykowski and Rigotti 2003), over tuples in place of transactions.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import combinations, permutations
from math import factorial, perm

import numpy as np

from gnnvet.arrays import Array, offsets, scrambled
from gnnvet.ilp import kernels
from gnnvet.ilp.examples import Examples, pack, unpack
from gnnvet.logic.rules import Literal, Rule

_STEPS_PER_EXAMPLE, _STEPS_PER_CELL, _STEPS_PER_PATTERN = 20_000, 40, 4000
"""Examples, tables and patterns may take only so much of a budget, which bounds their memory."""


@dataclass(frozen=True, eq=False)
class Catalogue:
    """One shortest rule for each set of examples that a rule can cover. Shorter rules come first."""

    cover: Array
    lengths: Array
    paths: Array
    """For each rule its places in ``literals``, filled up with -1."""
    literals: tuple[Literal, ...]

    @classmethod
    def of(
        cls, examples: Examples, max_variables: int, min_cover: int, max_literals: int, budget: int
    ) -> "Catalogue | None":
        """None if listing them all would take more steps than the budget."""
        if not examples.language.all_pairs or examples.count * _STEPS_PER_EXAMPLE > budget:
            return None
        kept, stand_ins = _without_copies(examples, min_cover)
        found = cls._of_distinct(examples.take(kept), max_variables, min_cover, max_literals, budget)
        if found is None or len(kept) == examples.count:
            return found
        if len(found.cover) * examples.count > budget // 4:
            return None
        return replace(found, cover=pack(unpack(found.cover, len(kept))[:, stand_ins]))

    @classmethod
    def _of_distinct(
        cls, examples: Examples, max_variables: int, min_cover: int, max_literals: int, budget: int
    ) -> "Catalogue | None":
        language, sizes = examples.language, np.bincount(np.diff(examples.slot_ptr)).tolist()
        most = min(max_variables, len(sizes) - 1)
        tuples = max(sum(count * perm(size, k) for size, count in enumerate(sizes)) for k in range(most + 1))
        width = most * len(language.on_nodes) + most * (most - 1) // 2 * len(language.on_pairs) + 8 * factorial(most)
        if tuples * width * _STEPS_PER_CELL > budget:
            return None
        literals: list[Literal] = []
        covers, paths = [], []
        for k in range(1, most + 1):
            found = _with_variables(examples, k, min_cover, max_literals, budget)
            if found is None:
                return None
            covers.append(found[0])
            paths.append(np.where(found[1] < 0, -1, found[1] + len(literals)))
            literals += found[2]
        longest = max(path.shape[1] for path in paths)
        table = np.concatenate([np.pad(p, ((0, 0), (0, longest - p.shape[1])), constant_values=-1) for p in paths])
        whole = cls(np.concatenate(covers), (table >= 0).sum(axis=1), table, tuple(literals))
        whole = whole.take(np.argsort(whole.lengths, kind="stable"))
        keys = whole.cover.view(f"V{whole.cover.shape[1] * 8}")
        return whole.take(np.sort(np.unique(keys, return_index=True)[1]))

    def take(self, index: Array) -> "Catalogue":
        return replace(self, cover=self.cover[index], lengths=self.lengths[index], paths=self.paths[index])

    def rule(self, row: int) -> Rule:
        return Rule(tuple(self.literals[place] for place in self.paths[row, ::-1] if place >= 0)).tidy()


def _without_copies(examples: Examples, most: int) -> tuple[Array, Array]:
    """The examples without those that have so many equal ones before them, and where each finds its equal there."""
    slots, pairs = examples.slot_ptr.tolist(), examples.ptr[examples.slot_ptr].tolist()
    places: dict[bytes, list[int]] = defaultdict(list)
    kept: list[int] = []
    stand_ins = []
    for i in range(examples.count):
        equal = places[
            examples.unary[slots[i] : slots[i + 1]].tobytes() + examples.masks[pairs[i] : pairs[i + 1]].tobytes()
        ]
        if len(equal) < most:
            equal.append(len(kept))
            kept.append(i)
        stand_ins.append(equal[-1])
    return np.array(kept), np.array(stand_ins)


def _tuples(examples: Examples, k: int) -> Array:
    """All ordered choices of k slots of one example, with those of an example next to each other."""
    sizes = np.diff(examples.slot_ptr)
    parts = [
        examples.slot_ptr[:-1][sizes == size, None, None] + np.array(list(permutations(range(size), k)))
        for size in np.unique(sizes[sizes >= k])
    ]
    return np.concatenate([part.reshape(-1, k) for part in parts])


def _with_variables(
    examples: Examples, k: int, min_cover: int, max_literals: int, budget: int
) -> tuple[Array, Array, list[Literal]] | None:
    """The covers and paths of the rules that mention exactly k variables, and the literals that the paths list."""
    language, rows = examples.language, _tuples(examples, k)
    example = examples.example[rows[:, 0]]
    literals, mentions, truth = [], [], []
    for variables in (*combinations(range(k), 1), *combinations(range(k), 2)):
        a, b = rows[:, variables[0]], rows[:, variables[-1]]
        single = len(variables) == 1
        words = (
            examples.unary[a] if single else examples.masks[examples.ptr[a] + b - examples.slot_ptr[example] - (b > a)]
        )
        count = len(language.on_nodes if single else language.on_pairs)
        truth.append(unpack(words.reshape(len(rows), -1), count + 1)[:, 1:])
        literals += [language.literal(bit, *variables) for bit in range(1, count + 1)]
        mentions += [sum(1 << v for v in variables)] * count
    table = np.hstack(truth)
    tuples = pack(np.vstack([table.T, np.ones(len(rows), dtype=bool)]))

    orders = np.array(list(permutations(range(k))))
    keys = np.zeros((len(rows), len(orders)), dtype=np.uint64)
    for sources in orders.T:
        keys = scrambled(keys + rows[:, sources].astype(np.uint64))
    mention_keys = scrambled(~((np.arange(1 << k)[:, None, None] >> orders & 1) << np.arange(k)).sum(axis=2))

    words = -(-examples.count // 64)
    room = budget // (_STEPS_PER_PATTERN + 40 * words) + 1
    patterns, cover = np.zeros((4, room), dtype=np.int64), np.zeros((room, words), dtype=np.uint64)
    count = kernels.enumerate_patterns(
        np.ascontiguousarray(tuples),
        offsets(table.sum(axis=1)),
        np.nonzero(table)[1].copy(),
        example,
        np.ascontiguousarray(keys),
        np.array(mentions, dtype=np.int64),
        np.ascontiguousarray(mention_keys),
        min_cover,
        max_literals,
        budget,
        patterns,
        cover,
    )
    if count < 0:
        return None
    parent, column, length, mentioned = patterns[:, :count]
    kept = step = np.flatnonzero(mentioned == (1 << k) - 1)
    paths = np.empty((len(kept), length.max()), dtype=np.int64)
    for depth in range(paths.shape[1]):
        paths[:, depth], step = np.where(step > 0, column[step], -1), parent[step]
    return cover[kept], paths, literals
