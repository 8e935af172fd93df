"""Turns graphs that an explainer made up into candidate concepts."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from gnnvet.arrays import Array
from gnnvet.graphs.facts import Codec, Facts
from gnnvet.graphs.relevance import Relevance
from gnnvet.ilp.matching import Matcher
from gnnvet.logic.rules import Kind, Literal, Rule
from gnnvet.logic.subsumption import subsumes
from gnnvet.validation.illustration import Illustrator
from gnnvet.validation.results import Prototype
from gnnvet.validation.screening import LEAST_GRAPHS, parts

_LINKS, _EACH, _COMMON = 3, 3, 0.9


class Proposals:
    """A whole prototype is seldom in the data. Its largest connected parts that some but not all graphs hold are."""

    def __init__(self, sources: Sequence[Relevance], matcher: Matcher, choosing: Array) -> None:
        self._matcher, self._choosing = matcher, choosing
        self._found: list[tuple[Prototype, list[Rule]]] = []
        schema = matcher.facts.schema
        for source in sources:
            if source.prototypes is not None:
                graphs, targets, probabilities = source.prototypes
                own = Matcher(Codec(graphs, schema).facts)
                for i, (target, probability) in enumerate(zip(targets, probabilities, strict=True)):
                    rules = self._occurring(own.facts.take(np.array([i])))
                    prototype = Prototype(
                        source=source.source,
                        supports=schema.classes[target],
                        probability=round(float(probability), 4),
                        drawing=Illustrator(own, None, None).draw(i, Rule(()), []),
                        candidates=list(map(str, rules)),
                    )
                    self._found.append((prototype, rules))

    @property
    def rules(self) -> list[Rule]:
        return list(dict.fromkeys(rule for _, rules in self._found for rule in rules))

    def written(self) -> list[Prototype]:
        return [prototype for prototype, _ in self._found]

    def _occurring(self, prototype: Facts) -> list[Rule]:
        found: list[Rule] = []
        for rule in dict.fromkeys(_pieces(prototype)):
            if len(found) < _EACH and not any(subsumes(rule, other) for other in found):
                holds = self._matcher.present(rule)[self._choosing]
                found += [rule] * bool(holds.sum() >= LEAST_GRAPHS and holds.mean() < _COMMON)
        return found


def _pieces(facts: Facts) -> Iterator[Rule]:
    """Connected sets of links, the largest first, and then single nodes, with the values of their categories."""

    def values(names: list[str], place: int, nodes: Sequence[int]) -> list[Literal]:
        known = ((name, facts.schema.attribute(name), int(facts.values(name)[place])) for name in names)
        variables = tuple(chr(ord("A") + node) for node in nodes)
        found = [Literal(Kind.VALUE, name, variables, a.values[v]) for name, a, v in known if a.categorical and v >= 0]
        return found or [Literal(Kind.EDGE, "edge", variables)] * (len(nodes) == 2)

    on_nodes = [values(facts.schema.node_names, node, [node]) for node in range(len(facts.node_values))]
    links = [(values(facts.schema.edge_names, i, ends), ends) for i, ends in enumerate(facts.ends.tolist())]
    complete = len(on_nodes) > 3 and 2 * len(links) == len(on_nodes) * (len(on_nodes) - 1)
    for size in dict.fromkeys((len(links), *range(_LINKS, 0, -1))) if links and not complete else ():
        for chosen in combinations(links, size):
            literals = (lit for own, (a, b) in chosen for lit in (*on_nodes[a], *own, *on_nodes[b]))
            if len(pieces := parts(Rule(tuple(dict.fromkeys(literals))))) == 1:
                yield pieces[0]
    yield from (Rule(tuple(literals)).tidy() for literals in on_nodes if literals)
