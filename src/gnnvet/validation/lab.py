"""The model and the data together: graphs are drawn, edited and shown to the model here."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from zlib import crc32

import numpy as np

from gnnvet.arrays import Array, group, ranks
from gnnvet.graphs.dataset import Dataset
from gnnvet.graphs.facts import Codec, Facts
from gnnvet.graphs.graphset import GraphSet
from gnnvet.ilp.matching import Matcher
from gnnvet.progress import Track, silent
from gnnvet.validation.attempts import Workshop
from gnnvet.validation.derived import find_derived
from gnnvet.validation.edits import Donors
from gnnvet.work import Work

BATCHES = (128, 256, 512)
"""The graphs of a test come in these portions, until the verdict is sure."""
_FEW, _DRAWS, _REPEATS = 192, 384, 4
"""With few graphs, each is edited several times: that averages out the luck of the edit."""
_NODES, _ELEMENTS = 100_000, 60_000


@dataclass(frozen=True, eq=False)
class Model:
    predict: Callable[[GraphSet], Array]
    probabilities: Array
    """Of the unedited data."""
    unit: float | None = None
    """In regression, the change of the output that changes a "probability" by 1. Those then leave 0 to 1."""


@dataclass(frozen=True, eq=False)
class Lab:
    dataset: Dataset
    codec: Codec
    matcher: Matcher
    model: Model
    groups: Array
    margin: float
    seed: int
    all_graphs: bool = False
    work: Work = field(default_factory=Work)

    def map(
        self,
        function: Callable[..., bytes],
        arguments: Sequence[tuple[Any, ...]],
        track: Track = silent,
        description: str = "",
    ) -> list[bytes]:
        """``function(lab, *each)`` as pieces of work. Two labs of one check differ only in their units."""
        return self.work.map(function, self, arguments, track, description, self._units)

    @cached_property
    def _units(self) -> int:
        return len(np.unique(self.groups))

    @cached_property
    def workshop(self) -> Workshop:
        return Workshop(Donors(self.codec.facts), self.dataset.plausible, self.dataset.faults)

    @cached_property
    def derived(self) -> dict[str, list[str]]:
        """For each part of a graph, the features that an edit of it would leave out of date."""
        if self.dataset.rebuild or self.dataset.featurize:
            return {}
        rng = self.rng("derived")
        sample = next(self.pieces(rng.permutation(len(self.dataset))[:400]))
        found = find_derived(self.dataset.graphs.take(sample), self.codec.schema, self.model.predict, rng)
        mended = (
            "edge_index",
            *(self.codec.schema.nodes | self.codec.schema.edges if not self.codec.schema.join else ()),
        )
        return {
            part: [f for f in features if not (self.dataset.mend and f in mended)] for part, features in found.items()
        }

    def rng(self, *purpose: object) -> np.random.Generator:
        """Randomness that depends on the seed and on what it is for, but not on what ran before."""
        return np.random.default_rng([self.seed, crc32(repr(purpose).encode())])

    def portions(self, graphs: Array, rng: np.random.Generator, sizes: Sequence[int] = BATCHES) -> list[Array]:
        """Random portions of the graphs. No group is in two of them."""
        if not len(graphs):
            return []
        graphs = rng.permutation(graphs)
        units = np.unique(self.groups[graphs], return_inverse=True)[1]
        order, ptr = group(units, int(units.max()) + 1)
        count = len(ptr) - 1
        if count > min(_FEW, sum(sizes) // 2):
            drawn = graphs[order[rng.permutation(ptr[:-1])]]
            return [part for part in np.split(drawn, np.cumsum(sizes))[:-1] if len(part)]
        draws = min(_DRAWS, sum(sizes), int(_NODES / self.dataset.graphs.sizes[graphs].mean()))
        each = np.minimum(max(draws // count, 1), _REPEATS * np.diff(ptr))
        unit = np.repeat(np.arange(count), each)
        return [graphs[order[ptr[unit] + ranks(unit) % np.diff(ptr)[unit]]]]

    def pieces(self, graphs: Array) -> Iterator[Array]:
        """Runs of the graphs that are small enough to be edited many times over in memory."""
        weights = self.dataset.graphs.elements[graphs]
        yield from np.split(graphs, np.flatnonzero(np.diff((np.cumsum(weights) - weights) // _ELEMENTS)) + 1)

    def show(self, facts: Facts) -> tuple[Array, Matcher | None]:
        """The model's probabilities for edited graphs, NaN for invalid ones; and the graphs, if they were changed."""
        graphs, valid, facts = realised(self.dataset, self.codec, facts)
        probabilities = np.full((len(facts), self.model.probabilities.shape[1]), np.nan)
        if graphs is not None:
            probabilities[valid] = self.model.predict(graphs)
        return probabilities, Matcher(facts) if self.dataset.mend or self.dataset.rebuild else None


def realised(dataset: Dataset, codec: Codec, facts: Facts) -> tuple[GraphSet | None, Array, Facts]:
    """What a model gets for the valid ones of edited graphs, which those are, and what has become of all."""
    facts, valid = (facts, np.ones(len(facts), dtype=bool)) if dataset.mend is None else dataset.mend(facts)
    if not valid.any():
        return None, valid, facts
    shown = facts if valid.all() else facts.take(np.flatnonzero(valid))
    if dataset.featurize is not None:
        own, valid[np.flatnonzero(valid)] = dataset.featurize(dataset.columns["smiles"], codec.facts, shown)
        return own, valid, facts
    graphs = codec.encode(shown)
    if dataset.rebuild is not None:
        graphs = dataset.rebuild(graphs)
        facts = facts.replaced(np.flatnonzero(valid), Codec(graphs, facts.schema).facts)
    return graphs, valid, facts
