"""From the text of a rule to its value, with errors that point at the place."""

import math
import re
from functools import cache
from typing import NoReturn

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from gnnvet.errors import InputError, find_name, unknown
from gnnvet.logic.rules import RING_SIZES, Kind, Literal, Predicate, Rule, Vocabulary, quote, value_text

MAX_VARIABLES = 24

_GRAMMAR = r"""
start: literal ("," literal)* "."?
literal: (NAME | QUOTED) "(" arguments ")" [COMPARISON NUMBER]
arguments: (NAME | QUOTED | NUMBER) ("," (NAME | QUOTED | NUMBER))*
NAME: /[^\W\d]\w*/
QUOTED: /'(\\.|[^'\\])*'/ | /"(\\.|[^"\\])*"/
NUMBER: /[-+]?(\d+(\.\d+)?|\.\d+)([eE][-+]?\d+)?/
COMPARISON: ">=" | "<=" | "=<" | "==" | ">" | "<" | "="
%ignore /\s+/
%ignore /%[^\n]*/
"""
_TERMINALS = {"NAME": "a name", "NUMBER": "a number", "LPAR": "'('", "RPAR": "')'", "COMMA": "','"}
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
        if found == "';'" or re.search(r"\b(not|count|every)\s*\(", text):
            reason += ". A rule is a list of conditions that all hold: it has no not, count, every or ';'"
        raise RuleError(reason, text, line, column) from None


def parse_rule(text: str, vocabulary: Vocabulary) -> Rule:
    literals: list[Literal] = []
    for node in parse_syntax(text).children:
        assert isinstance(node, Tree)
        literal = _literal(node, text, vocabulary)
        if literal not in literals and literal.reversed() not in literals:
            literals.append(literal)
    rule = Rule(tuple(literals))
    if len(rule.variables) > MAX_VARIABLES:
        raise InputError(f"the rule has {len(rule.variables)} variables; the limit is {MAX_VARIABLES}")
    return rule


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
