"""The benchmark in the learner's terms, and its rules in English and in Prolog.

Rules may ask for an object's shape and colour, for equal coordinates, and for the relations that are stated. They see
neither the coordinates themselves nor the relevance.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from gnnvet.arrays import offsets
from gnnvet.ilp.examples import Examples, all_pairs, pack
from gnnvet.ilp.export import ENCODING
from gnnvet.ilp.language import Language
from gnnvet.logic.english import english
from gnnvet.logic.prolog import Term, Variable, clause, comment, declaration, rule_clause
from gnnvet.logic.rules import ALIGNMENTS, Kind, Literal, Rule, Vocabulary
from gnnvet.paper.benchmark import RELATIONS, Benchmark, SubGraph

_ATTRIBUTES = {"is_a": "shape", "has_color": "color"}
_MOST_VALUES = 32
_RULES = """\
Each rule holds for a sub-graph G that contains distinct objects for its variables.
facts.pl has the benchmark in the paper's predicates:  swipl rules.pl facts.pl"""


def examples_of(subgraphs: Sequence[SubGraph]) -> Examples:
    things = [thing for subgraph in subgraphs for thing in subgraph.things.values()]
    values = {name: np.array([getattr(thing, name) for thing in things]) for name in ("shape", "color", "y", "x")}
    slot_ptr = offsets(np.array([len(subgraph.things) for subgraph in subgraphs]))
    on_nodes = {Literal(Kind.NODE, "node", ("A",)): np.ones(len(things), dtype=bool)}
    for predicate, name in _ATTRIBUTES.items():
        found, counts = np.unique(values[name], return_counts=True)
        for value in np.sort(found[np.argsort(-counts, kind="stable")[:_MOST_VALUES]]).tolist():
            on_nodes[Literal(Kind.VALUE, predicate, ("A",), value)] = values[name] == value

    a, b = all_pairs(slot_ptr)
    on_pairs = {Literal(Kind.SAME, name, ("A", "B")): values[name][a] == values[name][b] for name in ("y", "x")}
    stated: dict[str, list[tuple[int, int]]] = {name: [] for name in chain.from_iterable(RELATIONS.values())}
    for start, subgraph in zip(slot_ptr.tolist(), subgraphs, strict=False):
        slots = {number: start + i for i, number in enumerate(subgraph.things)}
        for name, one, other in subgraph.relations:
            stated[name].append((slots[one], slots[other]))
    for variables, keys in ((("A", "B"), a * len(things) + b), (("B", "A"), b * len(things) + a)):
        for name, pairs in stated.items():
            literal = Literal(Kind.ALIGNMENT if name in ALIGNMENTS else Kind.DIRECTION, name, variables)
            on_pairs[literal] = np.isin(keys, [one * len(things) + other for one, other in pairs])
    on_pairs = {literal: holds for literal, holds in on_pairs.items() if holds.any()}

    unary = pack(np.stack([np.ones(len(things), dtype=bool), *on_nodes.values()], axis=1))
    masks = pack(np.stack([np.ones(len(a), dtype=bool), *on_pairs.values()], axis=1))[:, 0].copy()
    ptr = offsets(np.bincount(a, minlength=len(things)))
    return Examples(Language(tuple(on_nodes), tuple(on_pairs), all_pairs=True), slot_ptr, unary, ptr, b, masks)


def general(rule: Rule) -> Rule:
    """The rule as an expectation would put it: a stated relation is an edge and a fact of geometry."""
    stated = {frozenset(lit.variables): lit for lit in rule.literals if lit.relation and lit.kind is not Kind.SAME}
    literals = [replace(literal, name=_ATTRIBUTES.get(literal.name, literal.name)) for literal in rule.literals]
    return Rule((*literals, *(Literal(Kind.EDGE, "edge", literal.variables) for literal in stated.values())))


def sentence(rule: Rule) -> str:
    return english(general(rule), Vocabulary(noun="object"))


def _declarations() -> list[str]:
    arities = {"example": 3, "contains": 2, "is_a": 2, "has_coordinates": 3, "has_color": 4, "has_relevance": 2}
    arities |= dict.fromkeys(chain.from_iterable(RELATIONS.values()), 2)
    return [declaration(name, arity) for name, arity in arities.items()]


def rules_program(benchmark: Benchmark, rules: Mapping[str, Rule]) -> str:
    a, b, same, any_ = map(Variable, "ABV_")
    colors = {thing.color: thing.rgb for s in _all(benchmark) for thing in s.things.values()}
    sections = [ENCODING, comment(_RULES), "\n".join(_declarations())]
    sections += [clause(Term("has_color", a, name), [Term("has_color", a, *colors[name])]) for name in sorted(colors)]
    for name, place in (("same_x", (same, any_)), ("same_y", (any_, same))):
        sections.append(clause(Term(name, a, b), [Term("has_coordinates", node, *place) for node in (a, b)]))
    sections += [f"{comment(sentence(rule))}\n{rule_clause(name, rule)}" for name, rule in rules.items()]
    return "\n\n".join(sections) + "\n"


def facts_program(benchmark: Benchmark) -> str:
    lines = [ENCODING, comment("example(G, Level, Class) lists the sub-graphs."), *_declarations()]
    clash = len({subgraph.name for subgraph in _all(benchmark)}) < len(list(_all(benchmark)))
    for level, subgraphs in benchmark.items():
        for subgraph in subgraphs:
            named = replace(subgraph, name=f"{subgraph.name}_{level.replace('-', '_')}") if clash else subgraph
            label = Term("example", named.name, level, "symmetric" if subgraph.symmetric else "non_symmetric")
            lines += [f"{fact}." for fact in (label, *named.facts())]
    return "\n".join(lines) + "\n"


def _all(benchmark: Benchmark) -> Iterable[SubGraph]:
    return chain.from_iterable(benchmark.values())
