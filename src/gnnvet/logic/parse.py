"""From the text of a rule to its value, with errors that point at the place."""

import math
import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cache
from typing import NoReturn

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from gnnvet.errors import InputError, find_name, unknown
from gnnvet.logic.rules import RING_SIZES, Kind, Literal, Predicate, Rule, Vocabulary, quote, value_text

MAX_VARIABLES, MAX_DEPTH, MAX_LENGTH = 24, 8, 20_000

# A keyword is one only before a condition, so an attribute may be called count.
_GRAMMAR = r"""
start: alternatives "."?
alternatives: conjunction (";" conjunction)*
conjunction: (literal | any | not | count | every) ("," (literal | any | not | count | every))*
any: "(" alternatives ")"
not: NOT "(" alternatives ")"
count: COUNT "(" alternatives ")" COMPARISON NUMBER
every: EVERY "(" NAME "," alternatives ")"
literal: (NAME | QUOTED) "(" arguments ")" [COMPARISON NUMBER]
arguments: (NAME | QUOTED | NUMBER) ("," (NAME | QUOTED | NUMBER))*
NOT.2: /not(?=\s*\(CONDITION)/i
COUNT.2: /count(?=\s*\(CONDITION)/i
EVERY.2: /every(?=\s*\(\s*\w+\s*,CONDITION)/i
NAME: /[^\W\d]\w*/
QUOTED: /'(\\.|[^'\\])*'/ | /"(\\.|[^"\\])*"/
NUMBER: /[-+]?(\d+(\.\d+)?|\.\d+)([eE][-+]?\d+)?/
COMPARISON: ">=" | "<=" | "=<" | "==" | ">" | "<" | "="
%ignore /\s+/
%ignore /%[^\n]*/
""".replace("CONDITION", r"""(?:\s|%[^\n]*\n)*(?:\w+|'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")?\s*\(""")
_TERMINALS = {
    "NAME": "a name",
    "NUMBER": "a number",
    "LPAR": "'('",
    "RPAR": "')'",
    "COMMA": "','",
    "COMPARISON": "a comparison",
}
_SPELLINGS = {"=<": "<=", "=": "=="}


class RuleError(InputError):
    """A rule that cannot be read, with the line and column of the fault."""

    def __init__(self, reason: str, text: str, line: int, column: int) -> None:
        self.line, self.column = line, column
        shown = text.split("\n")[line - 1]
        super().__init__(f"line {line}, column {column}: {reason}\n  {shown}\n  {' ' * (column - 1)}^")


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr")


def parse_syntax(text: str) -> Tree[Token]:
    """Check what can be checked without knowing the data."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"the rule has {len(text):,} characters; the limit is {MAX_LENGTH:,}")
    try:
        return _parser().parse(text)
    except (UnexpectedCharacters, UnexpectedToken) as error:
        line, column = error.line, error.column
        if isinstance(error, UnexpectedCharacters):
            found, expected = repr(error.char), error.allowed
        else:
            found, expected = repr(str(error.token)), error.accepts or error.expected
            if error.token.type == "$END":
                lines = text.rstrip().split("\n")
                found, line, column = "the end of the rule", len(lines), len(lines[-1]) + 1
        wanted = " or ".join(words for name, words in _TERMINALS.items() if name in expected)
        reason = f"expected {wanted or 'the end of the rule'}, found {found}"
        raise RuleError(reason, text, line, column) from None


def parse_rule(text: str, vocabulary: Vocabulary) -> Rule:
    (top,) = _trees(parse_syntax(text))
    body = _Reader(text, vocabulary).alternatives(top, (), 0)
    return body[0] if len(body) == 1 else Rule((Literal(Kind.ANY, "any", (), body=body),))


def _trees(node: Tree[Token]) -> list[Tree[Token]]:
    return [child for child in node.children if isinstance(child, Tree)]


@dataclass(frozen=True)
class _Reader:
    text: str
    vocabulary: Vocabulary

    def alternatives(self, node: Tree[Token], outer: tuple[str, ...], depth: int) -> tuple[Rule, ...]:
        if depth > MAX_DEPTH:
            raise InputError(f"the rule is nested more than {MAX_DEPTH} deep, which is the limit")
        return tuple(self._conjunction(child, outer, depth) for child in _trees(node))

    def _conjunction(self, node: Tree[Token], outer: tuple[str, ...], depth: int) -> Rule:
        """A variable belongs to the conjunction if a plain condition has it, or alternatives and another condition."""
        items, waiting = [], _trees(node)
        while waiting:
            item = waiting.pop(0)
            if item.data == "any" and len(inner := _trees(_trees(item)[0])) == 1:
                waiting[:0] = _trees(inner[0])
            else:
                items.append(item)
        mentions = [self._mentions(item) for item in items]
        uses = Counter(variable for variables in mentions for variable in variables)
        bound = [
            variable
            for item, variables in zip(items, mentions, strict=True)
            for variable in variables
            if item.data == "literal" or (item.data == "any" and uses[variable] > 1 and self._binds(item, variable))
        ]
        known = tuple(dict.fromkeys((*outer, *bound)))
        if len(known) > MAX_VARIABLES:
            raise InputError(f"the rule has {len(known)} variables; the limit is {MAX_VARIABLES}")
        literals: list[Literal] = []
        for item in items:
            plain = item.data == "literal"
            literal = _literal(item, self.text, self.vocabulary) if plain else self._nested(item, known, depth + 1)
            if literal not in literals and literal.reversed() not in literals:
                literals.append(literal)
        return Rule(tuple(literals))

    def _mentions(self, item: Tree[Token]) -> list[str]:
        literals = (_literal(node, self.text, self.vocabulary) for node in item.find_data("literal"))
        return list(dict.fromkeys(variable for literal in literals for variable in literal.variables))

    def _binds(self, alternatives: Tree[Token], variable: str) -> bool:
        items = (item for conjunction in _trees(_trees(alternatives)[0]) for item in _trees(conjunction))
        return any(item.data == "literal" and variable in self._mentions(item) for item in items)

    def _nested(self, item: Tree[Token], known: tuple[str, ...], depth: int) -> Literal:
        kind, (inner,) = Kind(item.data), _trees(item)
        tokens, mentioned = [child for child in item.children if isinstance(child, Token)], self._mentions(item)
        literal = Literal(kind, kind.value, tuple(variable for variable in mentioned if variable in known))

        def fail(reason: str, token: Token) -> NoReturn:
            raise RuleError(reason, self.text, token.line or 1, token.column or 1)

        if kind is Kind.EVERY:
            if tokens[1] in known or tokens[1] not in mentioned:
                fail(f"every needs a new variable that its conditions speak of, found {str(tokens[1])!r}", tokens[1])
            literal, known = replace(literal, name=str(tokens[1])), (*known, str(tokens[1]))
        literal = replace(literal, body=self.alternatives(inner, known, depth))
        if kind is Kind.COUNT:
            if not re.fullmatch(r"\d{1,9}", tokens[2]):
                fail(f"a count is a whole number, not {tokens[2]}", tokens[2])
            if any(set(rule.variables) <= set(known) for rule in literal.body):
                fail("count needs a variable of its own, which the rest of the rule does not use", tokens[0])
            literal = replace(literal, op=_SPELLINGS.get(tokens[1], str(tokens[1])), value=int(tokens[2]))
        return literal


def _text(token: Token) -> str:
    if token.type != "QUOTED":
        return str(token)
    return re.sub(r"\\(.)", lambda escape: {"n": "\n", "r": "\r"}.get(escape[1], escape[1]), token[1:-1])


def _usage(name: str, predicate: Predicate) -> str:
    value = value_text(predicate.values[0]) if predicate.values else "6" if predicate.kind is Kind.RING else ""
    call = f"{quote(name)}({', '.join(filter(None, [*'AB'[: predicate.nodes], value]))})"
    return f"{call} >= 1" if predicate.kind is Kind.COMPARE else call


def _literal(node: Tree[Token], text: str, vocabulary: Vocabulary) -> Literal:
    head, inner, op, number = node.children
    assert isinstance(head, Token)
    assert isinstance(inner, Tree)
    arguments = [child for child in inner.children if isinstance(child, Token)]

    def fail(reason: str, token: Token = head) -> NoReturn:
        raise RuleError(reason, text, token.line or 1, token.column or 1)

    name = find_name(_text(head), vocabulary.predicates)
    if name is None:
        fail(unknown("predicate", _text(head), vocabulary.predicates))
    predicate = vocabulary.predicates[name]
    takes_value = predicate.kind in (Kind.VALUE, Kind.RING)
    if len(arguments) != predicate.nodes + takes_value or (op is None) == (predicate.kind is Kind.COMPARE):
        fail(f"{name} is written like this: {_usage(name, predicate)}")
    variables = arguments[: predicate.nodes]
    for token in variables:
        if token.type != "NAME" or not token[0].isupper():
            fail(f"expected a variable, which starts with a capital letter, found {str(token)!r}", token)
    if len(set(variables)) < len(variables):
        fail(f"{name} relates two different nodes, so it needs two different variables", variables[1])

    value: str | float = ""
    if predicate.kind is Kind.VALUE:
        found = find_name(_text(arguments[-1]), predicate.values)
        if found is None:
            fail(unknown(name, _text(arguments[-1]), predicate.values), arguments[-1])
        value = found
    elif predicate.kind is Kind.RING:
        if str(arguments[-1]) not in map(str, RING_SIZES):
            fail(f"a ring has {RING_SIZES[0]} to {RING_SIZES[-1]} nodes", arguments[-1])
        value = int(arguments[-1])
    elif predicate.kind is Kind.COMPARE:
        value = float(str(number))
        if not math.isfinite(value):
            fail(f"{number} is too large")
    comparison = "" if op is None else _SPELLINGS.get(str(op), str(op))
    return Literal(predicate.kind, predicate.name, tuple(map(str, variables)), value, comparison)
