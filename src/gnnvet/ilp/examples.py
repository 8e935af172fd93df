"""The learner's examples: whole graphs or sub-graphs, with every literal's truth packed into bits."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from gnnvet.arrays import Array, gather, offsets, owners
from gnnvet.ilp.language import Language
from gnnvet.ilp.matching import Matcher
from gnnvet.logic.rules import Literal


def pack(flags: Array) -> Array:
    """Booleans along the last axis as 64-bit words."""
    padded = np.zeros((*flags.shape[:-1], -(-flags.shape[-1] // 64) * 64), dtype=bool)
    padded[..., : flags.shape[-1]] = flags
    return np.packbits(padded, axis=-1, bitorder="little").view("<u8")


def unpack(words: Array, length: int) -> Array:
    return np.unpackbits(np.ascontiguousarray(words).view(np.uint8), count=length, bitorder="little").astype(bool)


@dataclass(frozen=True, eq=False)
class Examples:
    """Each example has its own copies of its nodes, called slots. Bit i + 1 stands for the language's literal i;
    bit 0 is always set."""

    language: Language
    count: int
    example: Array
    """The example of each slot."""
    unary: Array
    ptr: Array
    partners: Array
    masks: Array
    """For each slot, the slots that a rule may relate it to, and the pair literals that hold towards each."""

    @classmethod
    def of(cls, matcher: Matcher, language: Language, members: Array, member_ptr: Array) -> "Examples":
        """Example i consists of the nodes ``members[member_ptr[i]:member_ptr[i + 1]]``, in rising order."""
        example = owners(member_ptr)
        if language.all_pairs:
            partners, ptr = gather(member_ptr, example)
            slots = owners(ptr)
            keep = slots != partners
        else:
            places, ptr = gather(matcher.ptr, members)
            slots, total = owners(ptr), len(matcher.facts.node_values)
            keys, wanted = example * total + members, example[slots] * total + matcher.neighbours[places]
            partners = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
            keep = keys[partners] == wanted
        slots, partners = slots[keep], partners[keep]
        pairs = np.stack([members[slots], members[partners]], axis=1)
        masks = np.ones(len(pairs), dtype=np.uint64)
        for bit, literal in enumerate(language.on_pairs, 1):
            masks |= matcher.holds(literal, pairs).astype(np.uint64) << np.uint64(bit)
        always = np.ones(len(matcher.facts.node_values), dtype=bool)
        unary = pack(np.stack([always, *map(matcher.mask, language.on_nodes)], axis=1))[members]
        ptr = offsets(np.bincount(slots, minlength=len(members)))
        return cls(language, len(member_ptr) - 1, example, unary, ptr, partners, masks)

    def only(self, literals: Collection[Literal]) -> "Examples":
        """The same examples, in which no other literal on a node holds."""
        kept = pack(np.array([True, *(literal in literals for literal in self.language.on_nodes)]))
        return replace(self, unary=self.unary & kept)

    @classmethod
    def whole(cls, matcher: Matcher, language: Language, graphs: Array) -> "Examples":
        return cls.of(matcher, language, *gather(matcher.facts.node_ptr, graphs))
