"""The explainers of one check. Where there are several, each is also run with another seed and with random weights."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import count

from gnnvet.arrays import Array
from gnnvet.errors import InputError
from gnnvet.explainers.run import Method, chosen, explained
from gnnvet.gnn.adapter import Adapter
from gnnvet.gnn.noise import has_weights, noisy
from gnnvet.graphs.graphset import GraphSet
from gnnvet.graphs.relevance import Parts, Relevance
from gnnvet.progress import Track
from gnnvet.validation.branches import EXPECTATIONS, Source
from gnnvet.work import Work

_OCCLUDED = 12_000_000
"""The most that occlusion may cost when it stands in for the default: the sum of squares of the graphs' sizes."""


@dataclass(frozen=True)
class Panel:
    methods: Sequence[Method] | None
    """None for the default."""
    given: Relevance | None

    @classmethod
    def of(cls, explainers: Sequence[object] | None, given: Relevance | None) -> "Panel":
        """Every source gets a name of its own."""
        if explainers is None:
            return cls(None, given)
        methods: dict[str, Method] = {}
        for method in map(chosen, {e if isinstance(e, str) else id(e): e for e in explainers}.values()):
            names = (f"{method.name} {i}" if i > 1 else method.name for i in count(1))
            name = next(name for name in names if name not in (*methods, EXPECTATIONS))
            methods[name] = replace(method, name=name)
        if given is not None and given.source in (*methods, EXPECTATIONS):
            given = replace(given, source=f"{given.source} (given)")
        return cls(list(methods.values()), given)

    def explain(
        self,
        work: Work,
        model: Adapter,
        rebuild: Callable[[GraphSet], GraphSet] | None,
        seed: int,
        track: Track,
        index: Array,
        subgraphs: Parts,
        concepts: Parts | None,
    ) -> tuple[list[Source], list[str]]:
        others = {"subgraphs": subgraphs, "concepts": concepts, "rebuild": rebuild}

        def run(method: Method, seed: int, work: Work = work) -> Relevance:
            return explained(work, method, model=model, index=index, seed=seed, track=track, **others)

        if self.methods is None:
            return _by_default(partial(run, seed=seed), model.graphs.elements[index])
        sources = [] if self.given is None else [Source(self.given.take(index))]
        found = [run(method, seed=seed) for method in self.methods]
        if len(sources) + len(found) < 2:
            return [*sources, *map(Source, found)], []
        for method, relevance in zip(self.methods, found, strict=True):
            reseeded, randomised = run(method, seed=seed + 1) if method.seeded else relevance, None
            if has_weights(model):
                with noisy(model, 1, seed, keep=0), suppress(InputError):  # Random weights may overflow.
                    randomised = run(method, seed + 2, Work())
            sources.append(Source(relevance, reseeded, randomised))
        return sources, []


def _by_default(run: Callable[[Method], Relevance], sizes: Array) -> tuple[list[Source], list[str]]:
    try:
        return [Source(run(chosen("integrated_gradients")))], []
    except InputError as error:
        reason = f"as {error}. The verdicts need only predictions, and stand."
    with suppress(InputError):
        if (sizes**2).sum() <= _OCCLUDED:
            return [Source(run(chosen("occlusion")))], [f"Rules A are from occlusion, {reason}"]
    return [], [f"There are no rules A, {reason}"]
