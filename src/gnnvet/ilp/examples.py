"""The learner's examples: whole graphs or sub-graphs, with every literal's truth packed into bits."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gnnvet.arrays import Array, gather, offsets, owners, scrambled
from gnnvet.ilp import kernels
from gnnvet.ilp.language import Language
from gnnvet.ilp.matching import Matcher, Test, backtrack
from gnnvet.logic.rules import Kind, Literal, Rule


def pack(flags: Array) -> Array:
    """Booleans along the last axis as 64-bit words."""
    padded = np.zeros((*flags.shape[:-1], -(-flags.shape[-1] // 64) * 64), dtype=bool)
    padded[..., : flags.shape[-1]] = flags
    return np.packbits(padded, axis=-1, bitorder="little").view("<u8")


def unpack(words: Array, length: int) -> Array:
    return np.unpackbits(np.ascontiguousarray(words).view(np.uint8), -1, length, "little").view(bool)


def _sums(words: Array, ptr: Array) -> Array:
    return np.diff(np.append(np.uint64(0), np.cumsum(words))[ptr])


def all_pairs(ptr: Array) -> tuple[Array, Array]:
    """Every ordered pair of different elements in each segment, sorted."""
    second, pair_ptr = gather(ptr, owners(ptr))
    first = owners(pair_ptr)
    return first[first != second], second[first != second]


@dataclass(frozen=True, eq=False)
class Examples:
    """Each example has its own copies of its nodes, called slots. Bit i + 1 stands for the language's literal i;
    bit 0 is always set."""

    language: Language
    slot_ptr: Array
    unary: Array
    ptr: Array
    partners: Array
    masks: Array
    """For each slot, the slots that a rule may relate it to, and the pair literals that hold towards each."""

    @classmethod
    def of(cls, matcher: Matcher, language: Language, members: Array, member_ptr: Array) -> "Examples":
        """Example i consists of the nodes ``members[member_ptr[i]:member_ptr[i + 1]]``, in rising order."""
        facts = matcher.facts
        if language.all_pairs:
            pairs = np.stack(all_pairs(facts.node_ptr), axis=1)
            slots, partners = all_pairs(member_ptr)
            rows = offsets(facts.sizes[facts.node_graph] - 1)[:-1] - facts.node_ptr[facts.node_graph]
            places = rows[members][slots] + members[partners] - (partners > slots)
        else:
            pairs = np.stack([owners(matcher.ptr), matcher.neighbours], axis=1)
            places, ptr = gather(matcher.ptr, members)
            slots, start = owners(ptr), owners(member_ptr) * len(facts.node_values)
            keys, wanted = start + members, start[slots] + matcher.neighbours[places]
            partners = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
            keep = keys[partners] == wanted
            slots, partners, places = slots[keep], partners[keep], places[keep]
        masks = np.ones(len(pairs), dtype=np.uint64)
        for bit, literal in enumerate(language.on_pairs, 1):
            masks |= matcher.holds(literal, pairs).astype(np.uint64) << np.uint64(bit)
        always = np.ones(len(facts.node_values), dtype=bool)
        unary = pack(np.stack([always, *map(matcher.mask, language.on_nodes)], axis=1))[members]
        ptr = offsets(np.bincount(slots, minlength=len(members)))
        return cls(language, member_ptr, unary, ptr, partners, masks[places])

    @property
    def count(self) -> int:
        return len(self.slot_ptr) - 1

    @cached_property
    def example(self) -> Array:
        """The example of each slot."""
        return owners(self.slot_ptr)

    @cached_property
    def fingerprints(self) -> Array:
        """A number for each example that does not depend on its place or on the numbering of its nodes."""
        marks = np.zeros(len(self.unary), dtype=np.uint64)
        for words in self.unary.T:
            marks = scrambled(marks + words)
        for _ in range(2):
            marks = scrambled(marks + _sums(scrambled(marks[self.partners] + self.masks), self.ptr))
        return _sums(marks, self.slot_ptr)

    def holds(self, literal: Literal) -> Array:
        """The slots, or the entries of ``partners``, of which a literal of the language is true."""
        bit = 0 if literal.kind is Kind.NODE else self.language.bit(literal)
        words = self.unary[:, bit >> 6] if literal.unary else self.masks
        return words & np.uint64(1 << (bit & 63)) > 0

    def covered(self, rule: Rule) -> Array:
        """Which examples hold a rule of the language."""
        graphs = (self.slot_ptr, self.ptr, self.partners, self.partners[:0], np.zeros((0, 0)))
        return backtrack(rule, 1, graphs, self.holds, lambda lit: Test(kernels.ARC, links=self.holds(lit))).counts > 0

    def take(self, index: Array) -> "Examples":
        slots, slot_ptr = gather(self.slot_ptr, index)
        places, ptr = gather(self.ptr, slots)
        shift = np.repeat(np.arange(len(slots)) - slots, np.diff(ptr))
        return Examples(
            self.language, slot_ptr, self.unary[slots], ptr, self.partners[places] + shift, self.masks[places]
        )

    def sample(self, among: Array, most: int) -> Array:
        """An even sample of the marked examples. Up to equal ones, it is the same in whatever order they come."""
        index = np.flatnonzero(among)
        if len(index) <= most:
            return index
        return index[np.argsort(self.fingerprints[index])[np.arange(most) * len(index) // most]]

    def only(self, literals: Collection[Literal]) -> "Examples":
        """The same examples, in which no other literal on a node holds."""
        kept = pack(np.array([True, *(literal in literals for literal in self.language.on_nodes)]))
        return replace(self, unary=self.unary & kept)

    @classmethod
    def whole(cls, matcher: Matcher, language: Language, graphs: Array) -> "Examples":
        return cls.of(matcher, language, *gather(matcher.facts.node_ptr, graphs))
