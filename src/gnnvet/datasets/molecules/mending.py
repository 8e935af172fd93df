"""Keeps edited molecules sound, many at once: hydrogens fill each valence, and a broken ring is no longer aromatic.

The rules here are simpler than RDKit's. So a value changes only where they give another one for the edited molecule
than for the original, and an unedited molecule keeps all that RDKit gave it.
"""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, depth_first_order

from gnnvet.arrays import Array
from gnnvet.graphs.dataset import Dataset
from gnnvet.graphs.facts import Codec, Facts

_ELECTRONS = {"h": 1, "b": 3, "c": 4, "si": 4, "n": 5, "p": 5, "as": 5, "o": 6, "s": 6, "se": 6, "te": 6}
_ELECTRONS |= dict.fromkeys(("f", "cl", "br", "i"), 7)
_HYPERVALENT = dict.fromkeys(("p", "as", "s", "se", "te", "i"), 1)
_IONS = {"n": 1, "p": 1, "o": -1, "s": -1} | dict.fromkeys(("f", "cl", "br", "i"), -1)
_ORDERS = {"double": 2, "triple": 3, "dative": 0, "zero": 0}


def on_cycle(ends: Array, nodes: int) -> Array:
    """Which links are no bridges. Directed as a depth-first search meets them, they stay in one strong component."""
    if not len(ends):
        return np.zeros(0, dtype=bool)

    def matrix(pairs: Array) -> coo_array:
        return coo_array((np.ones(len(pairs)), tuple(pairs.T)), (nodes, nodes))

    roots = np.unique(connected_components(matrix(ends), directed=False)[1], return_index=True)[1]
    chained = matrix(np.vstack([ends, np.column_stack([roots[:-1], roots[1:]])]))
    order, parent = depth_first_order(chained, 0, directed=False)
    a, b = np.where((np.diff(np.argsort(order)[ends]) > 0), ends, ends[:, ::-1]).T
    directed = np.where(parent[b] == a, (a, b), (b, a)).T
    component = connected_components(matrix(directed), connection="strong")[1]
    return component[a] == component[b]


def _by_name(facts: Facts, name: str, table: dict[str, int], default: int = 0) -> Array:
    values = facts.schema.attribute(name).values
    return np.array([table.get(value, default) for value in values])[facts.values(name).astype(np.int64)]


def _code(facts: Facts, name: str, value: str) -> int:
    return facts.schema.attribute(name).values.index(value)


def _at_atoms(facts: Facts, on_links: Array) -> Array:
    return np.bincount(facts.ends.ravel(), (on_links * facts.visible).repeat(2), len(facts.node_values))


class _Valence(NamedTuple):
    spare: Array
    """The usual valence less the orders of the bonds, an aromatic one counting 1. NaN for a metal."""
    hypervalent: Array

    @classmethod
    def of(cls, facts: Facts) -> "_Valence":
        electrons = np.where((own := _by_name(facts, "element", _ELECTRONS)) > 0, own - facts.values("charge"), np.nan)
        spare = np.minimum(electrons, 8 - electrons) - _at_atoms(facts, _by_name(facts, "bond", _ORDERS, 1))
        able = _by_name(facts, "element", _HYPERVALENT) > 0
        return cls(spare, able & (spare < 0) & (spare % 2 == 0) & (spare >= 8 - 2 * electrons))


class Chemistry:
    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset

    @cached_property
    def _original(self) -> Facts:
        return Codec(self._dataset.graphs, self._dataset.fitted).facts

    @cached_property
    def _pi(self) -> Array:
        """Whether an aromatic atom has a double bond in a Kekulé form, as in pyridine and not in pyrrole."""
        return _Valence.of(self._original).spare > self._original.values("hydrogens")

    @cached_property
    def _expected(self) -> dict[str, Array]:
        facts = self._original
        return {"hydrogens": self._needed(facts)[0], **_derived(facts)}

    @cached_property
    def _faulty(self) -> Array:
        return ~self._needed(self._original)[1]

    def _was(self, facts: Facts, name: str) -> Array:
        return self._original.values(name)[facts.node_origin if name in facts.schema.nodes else facts.link_origin]

    def _edited(self, facts: Facts, name: str) -> Array:
        return facts.values(name) != self._was(facts, name)

    def _neutral(self, facts: Facts) -> Facts:
        """An atom that became another element has lost its charge."""
        reset = self._edited(facts, "element") & ~self._edited(facts, "charge")
        return facts.with_values("charge", np.where(reset, 0, facts.values("charge")))

    def _ionised(self, facts: Facts) -> Facts:
        """An atom has one hydrogen more or fewer than its valence asks for only as an ion."""
        if not self._edited(facts, "hydrogens").any():
            return facts
        surplus = (facts.values("hydrogens") - self._needed(facts)[0]) * self._edited(facts, "hydrogens")
        return facts.with_values("charge", (facts.values("charge") + surplus).clip(-5, 5))

    def _needed(self, facts: Facts) -> tuple[Array, Array]:
        """How many hydrogens each atom needs, and whether that makes it sound."""
        valence, aromatic, charge = _Valence.of(facts), facts.values("aromatic") > 0, facts.values("charge")
        pi = aromatic & np.where(self._was(facts, "aromatic") > 0, self._pi[facts.node_origin], valence.spare > 0)
        spare, carbon = valence.spare - pi, facts.values("element") == _code(facts, "element", "c")
        in_ring = (spare >= 0) & (spare <= (pi | ~carbon)) & (facts.degrees + spare <= 3)
        usual = (charge == 0) | (charge == _by_name(facts, "element", _IONS)) | np.isnan(spare)
        return np.nan_to_num(spare).clip(0), usual & np.where(aromatic, in_ring, ~(spare < 0) | valence.hypervalent)

    def faults(self, facts: Facts) -> Array:
        """The atoms that an edit has made unsound."""
        sound = self._needed(self._ionised(self._neutral(facts)))[1]
        return ~sound & (~self._faulty[facts.node_origin] | self._edited(facts, "element"))

    def _sound(self, facts: Facts) -> Array:
        return np.bincount(facts.node_graph[self.faults(facts)], minlength=len(facts)) == 0

    def plausible(self, facts: Facts) -> Array:
        """1 for a molecule that is sound as it is; less if an edit has spoilt an aromatic ring; else 0."""
        ring_bonds = _at_atoms(facts, facts.values("bond") == _code(facts, "bond", "aromatic"))
        aromatic = facts.values("aromatic") > 0
        spoilt = np.where(aromatic, ring_bonds < 2, ring_bonds > 0)
        sound = self._sound(facts.with_values("aromatic", aromatic & ~spoilt))
        return sound / (1 + (np.bincount(facts.node_graph[spoilt], minlength=len(facts)) > 0))

    def _aromatic(self, facts: Facts) -> Facts:
        """Aromatic is what lies on a cycle of aromatic bonds that stayed in place, or of atoms made aromatic."""
        flags, edited = facts.values("aromatic")[facts.ends] > 0, self._edited(facts, "aromatic")[facts.ends]
        code, bonds = _code(facts, "bond", "aromatic"), facts.values("bond")
        stayed = (facts.node_origin[facts.ends] == self._original.ends[facts.link_origin]).all(axis=1)
        able = facts.visible & stayed & np.where(edited.any(axis=1), flags.all(axis=1), bonds == code)
        able[able] = on_cycle(facts.ends[able], len(facts.node_values))
        bonds = np.where(able, code, np.where(bonds == code, _code(facts, "bond", "single"), bonds))
        return facts.with_values("bond", bonds).with_values("aromatic", _at_atoms(facts, able) > 0)

    def mend(self, facts: Facts) -> tuple[Facts, Array]:
        facts = self._ionised(self._aromatic(self._neutral(facts)))
        needed = self._needed(facts)[0]
        refill = needed != self._expected["hydrogens"][facts.node_origin]
        facts = facts.with_values("hydrogens", np.where(refill, needed, self._was(facts, "hydrogens")))
        changes = {}
        for name, values in _derived(facts).items():
            expected = self._expected[name][facts.node_origin if name in facts.schema.nodes else facts.link_origin]
            changes[name] = np.where(values != expected, values, self._was(facts, name))
        centre = (facts.values("hydrogens") <= 1) & (changes["connections"] == self._was(facts, "connections"))
        changes["chirality"] = facts.values("chirality") * centre
        changes["stereo"] = self._was(facts, "stereo") * ~self._edited(facts, "bond")
        for name, values in changes.items():
            facts = facts.with_values(name, values)
        return facts, self._sound(facts)


def _derived(facts: Facts) -> dict[str, Array]:
    orders, aromatic = _by_name(facts, "bond", _ORDERS, 1), facts.values("aromatic") > 0
    connections, extra = facts.degrees + facts.values("hydrogens"), _at_atoms(facts, (orders - 1).clip(0))
    light = _by_name(facts, "element", dict.fromkeys("cno", 1)) > 0
    unsaturated = (aromatic | ((extra > 0) & light)) & (connections <= 3)
    donor = (_by_name(facts, "element", {"n": 1, "o": 1}) > 0) & (connections <= 3)
    a, b = facts.ends.T
    partner = _at_atoms(facts, (orders > 1) & light[a] & light[b]) + aromatic > 0
    bridging = (orders == 1) & ((partner[a] & (unsaturated | donor)[b]) | (partner[b] & (unsaturated | donor)[a]))
    beside = _at_atoms(facts, bridging) > 0
    kinds = [_code(facts, "hybridization", name) for name in ("sp3", "sp2", "sp")]
    flat = np.where(connections > 3, 0, np.where(aromatic | (donor & beside), np.maximum(extra, 1), extra)).clip(max=2)
    cyclic = facts.visible.copy()
    cyclic[cyclic] = on_cycle(facts.ends[cyclic], len(aromatic))
    return {
        "connections": connections.clip(max=10),
        "hybridization": np.array(kinds)[flat.astype(np.int64)],
        "ring": _at_atoms(facts, cyclic) > 0,
        "conjugated": bridging | ((orders > 1) & (beside[a] | beside[b])),
    }


def with_chemistry(dataset: Dataset) -> Dataset:
    chemistry = Chemistry(dataset)
    return replace(dataset, mend=chemistry.mend, plausible=chemistry.plausible, faults=chemistry.faults)
