"""Rules as English sentences.

Each variable gets a noun phrase, and each related pair a verb phrase. Two alike nodes ("two objects of the same colour
lie ...") and alike nodes in a shape with a name have shorter forms. Nodes in nested conditions get letters.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import combinations

from gnnvet.logic.phrases import (
    BOUNDS,
    Noun,
    edge_phrase,
    listed,
    noun_phrase,
    number_word,
    pair_sentence,
    subject_first,
    verb_phrase,
)
from gnnvet.logic.rules import Kind, Literal, Rule, Vocabulary
from gnnvet.logic.shapes import shape_name

_Pairs = dict[tuple[str, str], list[Literal]]


def english(rule: Rule, vocabulary: Vocabulary) -> str:
    return _sentence(rule, vocabulary, ())


def condition_english(literal: Literal, vocabulary: Vocabulary) -> str:
    """One condition, in terms of the rule's variables."""
    if literal.body:
        return _nested(literal, vocabulary)
    if literal.unary:
        return f"{literal.variables[0]} is {noun_phrase([literal], vocabulary).one()}"
    one, other = subject_first(literal).variables
    return f"{one} {verb_phrase([literal], vocabulary)} {other}"


def _joined(clauses: Sequence[str], word: str = "and") -> str:
    return f", {word} ".join(filter(None, [", ".join(clauses[:-1]), *clauses[-1:]]))


def _sentence(rule: Rule, vocabulary: Vocabulary, known: Collection[str]) -> str:
    """The ``known`` variables were introduced before."""
    plain, nested = [lit for lit in rule.literals if not lit.body], [lit for lit in rule.literals if lit.body]
    nouns = {v: noun_phrase([lit for lit in plain if lit.variables == (v,)], vocabulary) for v in rule.variables}
    pairs: _Pairs = {}
    for literal in sorted(map(subject_first, plain), key=lambda lit: lit.kind is not Kind.ALIGNMENT):
        if not literal.unary:
            turned = literal.reversed() if literal.variables[::-1] in pairs else literal
            pairs.setdefault((turned.variables[0], turned.variables[1]), []).append(turned)
    gaps = _gaps(nested, pairs, rule.variables)
    named = {v for literal in nested if literal not in gaps for v in literal.variables}
    short = "" if known or named or not nouns else _short(nouns, pairs, vocabulary)
    if short:
        clauses, nested = [short + " with no other edge among them" * bool(gaps)], [n for n in nested if n not in gaps]
    elif not known and (ring := _ring(pairs)):
        sides = {frozenset(pair) for pair in zip(ring, ring[1:] + ring[:1], strict=True)}
        along = [literal for literal in plain if literal.on_edge and frozenset(literal.variables) in sides]
        kinds = {edge_phrase(group, vocabulary) for pair, group in pairs.items() if frozenset(pair) in sides}
        edge = kinds.pop() if len(kinds) == 1 else ""
        rest = (lit for lit in rule.literals if lit not in along or not (edge or lit.kind is Kind.EDGE))
        first = f"{noun_phrase([], vocabulary).several(len(ring))} {listed(ring)} form a ring"
        first += f", each joined by {edge}" * bool(edge)
        return ", where ".join(filter(None, [first, _sentence(Rule(tuple(rest)), vocabulary, ring)]))
    else:
        named |= {v for literal in nested for v in literal.variables}
        clauses = _clauses(nouns, pairs, vocabulary, known, named)
    parts = [condition_english(literal, vocabulary) for literal in nested]
    if len(parts) + len(clauses) > 1:
        parts = [f"({part})" if ", " in part else part for part in parts]
    return _joined([*clauses, *parts])


def _ring(pairs: _Pairs) -> list[str]:
    """The variables in turn, if the edges close just one ring."""
    edges = {frozenset(pair) for pair, group in pairs.items() if any(literal.on_edge for literal in group)}
    for _ in pairs:
        degrees = Counter(v for edge in edges for v in edge)
        edges = {edge for edge in edges if all(degrees[v] > 1 for v in edge)}
    if shape_name(frozenset(edges)) != "a ring":
        return []
    ring = [min(map(min, edges))]
    while len(ring) < len(edges):
        ring.append(min(v for edge in edges if ring[-1] in edge for v in edge if v not in ring))
    return ring


def _gaps(nested: Sequence[Literal], pairs: _Pairs, variables: Sequence[str]) -> list[Literal]:
    """The conditions that forbid an edge, if between them they forbid all that the rule does not ask for."""
    gaps = [
        lit
        for lit in nested
        if lit.kind is Kind.NOT and not lit.own and [i.kind for r in lit.body for i in r.literals] == [Kind.EDGE]
    ]
    joined = [pair for pair, group in pairs.items() if any(literal.on_edge for literal in group)]
    settled = {frozenset(pair) for pair in (*joined, *(gap.variables for gap in gaps))}
    return gaps if len(variables) > 2 and settled == set(map(frozenset, combinations(variables, 2))) else []


def _short(nouns: dict[str, Noun], pairs: _Pairs, vocabulary: Vocabulary) -> str:
    if len(set(nouns.values())) > 1:
        return ""
    noun, literals = next(iter(nouns.values())), [literal for group in pairs.values() for literal in group]
    if len(nouns) == 2 and all(lit.kind not in (Kind.DIRECTION, Kind.ALIGNMENT) for lit in literals):
        return pair_sentence(noun, literals, vocabulary)
    if len(nouns) > 2 and not pairs:
        return f"there are {noun.several(len(nouns))}"
    edges = {edge_phrase(group, vocabulary) for group in pairs.values()}
    whole = len(edges) == 1 and all(literal.on_edge for literal in literals) and set().union(*pairs) == nouns.keys()
    if shape := whole and shape_name(frozenset(map(frozenset, pairs))):
        edge = edges.pop()
        return f"{noun.several(len(nouns))} form {shape}" + (f", each joined by {edge}" if edge else "")
    return ""


def _clauses(
    nouns: dict[str, Noun], pairs: _Pairs, vocabulary: Vocabulary, known: Collection[str], named: Collection[str]
) -> list[str]:
    heads, bare = Counter(noun.head for noun in nouns.values()), noun_phrase([], vocabulary)
    mentions = Counter(v for pair in pairs for v in pair)
    seen = [v for v in nouns if v in known]

    def mention(variable: str) -> str:
        noun = nouns[variable]
        ambiguous = heads[noun.head] > 1 or noun.head == vocabulary.noun
        lettered = variable in known or variable in named or (ambiguous and mentions[variable] > 1)
        if variable in seen:
            return variable if lettered else f"the {noun.head}"
        again = any(noun.head in (nouns[other].head, vocabulary.noun) for other in seen)
        seen.append(variable)
        head = f"another {noun.head}" if again else Noun(noun.head, "").one()
        return f"{head} {variable}{noun.tail}" if lettered else head + noun.tail

    alike = {noun: [v for v in seen if nouns[v] == noun] for noun in map(nouns.__getitem__, seen) if noun != bare}
    clauses, subject = (
        [f"{'each of ' * (len(own) > 1)}{listed(own)} is {noun.one()}" for noun, own in alike.items()],
        "",
    )
    for (one, other), group in pairs.items():
        start = "" if one == subject else f"{mention(one)} "
        clauses.append(f"{start}{verb_phrase(group, vocabulary)} {mention(other)}")
        subject = one
    loose = [mention(v) for v in nouns if v not in seen and v in named]
    others = sorted((nouns[v] for v in nouns if v not in seen), key=lambda noun: noun == bare)
    for noun, amount in Counter(others).items():
        one = mention(next(v for v in nouns if nouns[v] == noun and v not in seen))
        loose.append(one if amount == 1 else noun.several(amount, "more " * one.startswith("another")))
    if loose:
        clauses.append(f"there {'is' if loose[0].startswith('a') else 'are'} {listed(loose)}")
    return clauses


def _nested(literal: Literal, vocabulary: Vocabulary) -> str:
    known = (*literal.variables, *[literal.name] * (literal.kind is Kind.EVERY))
    options = [_sentence(rule, vocabulary, known) or "always" for rule in literal.body]
    text = options[0] if len(options) == 1 else f"either {', or '.join(options)}"
    if literal.kind is Kind.ANY:
        return text
    only = literal.body[0] if len(options) == 1 and not literal.body[0].nested else None
    if literal.kind is Kind.EVERY:
        if only and not literal.variables and ", " not in text and text.startswith(f"{literal.name} "):
            return f"every {vocabulary.noun}{text.removeprefix(literal.name)}"
        return f"for every {'other ' * bool(literal.variables)}{vocabulary.noun} {literal.name}, {text}"
    single = noun_phrase(only.literals, vocabulary) if only and len(only.variables) == 1 and not known else None
    if literal.kind is Kind.COUNT:
        amount = int(literal.value)
        if single:
            nodes = single.several(amount) if amount != 1 else f"one {single.head}{single.tail}"
            return f"there {'is' if amount == 1 else 'are'} {BOUNDS[literal.op]} {nodes}"
        if (literal.op, amount) == (">=", 1):
            return text
        return (
            f"in {BOUNDS[literal.op]} {number_word(amount)} {'way' if known else 'place'}{'s' * (amount != 1)}, {text}"
        )
    if single:
        return f"there is no {single.head}{single.tail}"
    if not known and len(options) == 1 and ", " not in text and not text.startswith("there "):
        return "no " + re.sub(r"^an? ", "", text)
    if only and len(only) == 1 and not literal.own and re.match(r"\w+ is ", text):
        return text.replace(" is ", " is not ", 1)
    return f"it is not so that {text}"
