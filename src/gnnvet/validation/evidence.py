"""The rules of a check and the examples behind them, as Prolog programs."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gnnvet.arrays import Array
from gnnvet.graphs.predicates import vocabulary
from gnnvet.ilp import export
from gnnvet.ilp.learner import Stop
from gnnvet.ilp.matching import Matcher
from gnnvet.ilp.tasks import Task
from gnnvet.logic.english import english
from gnnvet.logic.prolog import Term, comment, declaration, rule_clause
from gnnvet.logic.rules import Rule
from gnnvet.validation.branches import Branch

_RULES = """\
Each rule holds for a graph or sub-graph G that contains distinct nodes for its variables.
gnnvet check --facts writes facts.pl to go with it:  swipl rules.pl facts.pl"""
_FACTS = """\
example(G, graph) lists the graphs. example(S, more(Source, Class)) and example(S, less(Source, Class))
list the more and the less relevant sub-graphs of the test part."""


@dataclass(frozen=True, eq=False)
class Evidence:
    matcher: Matcher
    rules: Mapping[str, Rule]
    branches: Sequence[Branch]
    origin: Array
    """The number in the whole data of each node of the explained sample."""

    def rules_program(self) -> str:
        schema = self.matcher.facts.schema
        words = vocabulary(schema)
        sections = [export.ENCODING, comment(_RULES), "\n".join(export.declarations(schema))]
        sections += export.definitions(self.rules.values(), schema)
        for name, rule in self.rules.items():
            sections.append("\n".join([comment(english(rule, words)), declaration(name, 1), rule_clause(name, rule)]))
        return "\n\n".join(sections) + "\n"

    def tasks(self) -> dict[str, Task]:
        """What each rule set was learned from, by source and class."""
        classes = self.matcher.facts.schema.classes
        return {
            re.sub(r"[^\w-]+", "_", f"{i}-{branch.source}-{classes[branch.target]}")[:100]: branch.task
            for i, branch in enumerate(self.branches, 1)
            if branch.theory.stop is not Stop.ONE_CLASS
        }

    def facts_program(self) -> str:
        declarations = export.declarations(self.matcher.facts.schema)
        facts = export.facts_lines(self.matcher, self.rules.values())
        return "\n".join([export.ENCODING, comment(_FACTS), *declarations, *facts, *self._examples(), ""])

    def _examples(self) -> Iterator[str]:
        facts = self.matcher.facts
        yield from (f"example(g{graph}, graph)." for graph in range(len(facts)))
        yield from (f"contains(g{graph}, n{node})." for node, graph in enumerate(facts.node_graph.tolist()))
        written: set[int] = set()
        for branch in self.branches:
            for row in np.flatnonzero(branch.test & branch.ranking.ranked):
                number, nodes = int(branch.numbers[row]), branch.subgraphs.nodes[row]
                side = "more" if branch.ranking.positive[row] else "less"
                kind = Term(side, branch.source, facts.schema.classes[branch.target])
                yield f"{Term('example', f's{number}', kind)}."
                if number not in written:
                    written.add(number)
                    yield from (f"contains(s{number}, n{node})." for node in self.origin[nodes[nodes >= 0]])
