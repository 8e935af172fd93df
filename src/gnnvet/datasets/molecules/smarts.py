"""SMARTS as rules, and rules as SMARTS. What is accepted matches just where it does in RDKit."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, count
from typing import Any, NamedTuple, NoReturn

import numpy as np

from gnnvet.datasets.molecules.layouts import BONDS, ELEMENTS, is_chemical
from gnnvet.datasets.molecules.reading import Chem, rdBase
from gnnvet.errors import InputError, find_name, unknown
from gnnvet.ilp.matching import Matcher
from gnnvet.logic.parse import MAX_VARIABLES
from gnnvet.logic.rules import COMPARISONS, Kind, Literal, Rule, negation

_COUNTS = {"AtomFormalCharge": "charge", "AtomTotalDegree": "connections", "AtomExplicitDegree": "degree"}
_KNOWN = {*_COUNTS, "AtomAnd", "AtomOr", "AtomNull", "AtomType", "AtomAtomicNum", "AtomIsAromatic", "AtomIsAliphatic"}
_KNOWN |= {"AtomHCount", "AtomInNRings", "BondAnd", "BondOr", "BondNull", "BondOrder", "SingleOrAromaticBond"}
_REFUSED = {
    "RecursiveStructure": "recursive SMARTS, $(...)",
    "AtomMinRingSize": "the size of the smallest ring, r; in a rule, in_ring(A, 6) asks for a ring of six",
    "AtomInNRings": "a number of rings, R1 or R2; R and !R are supported",
    "AtomIsotope": "isotopes",
    "AtomTotalValence": "valence, v",
    "AtomRingBondCount": "ring connectivity, x",
    "AtomImplicitHCount": "implicit hydrogens, h; H is supported",
    "AtomHybridization": "hybridization, ^",
    "BondInRing": "ring bonds, @",
}
_IMPLIED = ("aromatic", "connections", "charge", "hydrogens", "ring")


class _Query(NamedTuple):
    kind: str
    value: int
    negated: bool
    parts: list["_Query"]


def _query(item: Any) -> _Query:
    """From RDKit's description, which indents the parts of each test."""
    stack: list[tuple[int, _Query]] = [(-1, _Query("", 0, False, []))]
    for line in item.DescribeQuery().splitlines():
        kind, value = line.split()[0], re.search(r" (-?\d+) !?= val", line)
        query = _Query(kind, int(value[1]) if value else 0, "!=" in line, [])
        if kind not in _KNOWN or (kind == "AtomInNRings" and query.value > 0):
            raise InputError(f"gnnvet does not support {_REFUSED.get(kind, f'the SMARTS test {kind}')}")
        stack = [entry for entry in stack if entry[0] < len(line) - len(line.lstrip())]
        stack[-1][1].parts.append(query)
        stack.append((len(line) - len(line.lstrip()), query))
    return stack[0][1].parts[0]


def parse_smarts(smarts: str) -> tuple[list[_Query], dict[tuple[int, int], _Query]]:
    """Check what can be checked without knowing the data."""
    with rdBase.BlockLogs():
        mol = Chem.MolFromSmarts(smarts.strip()) if len(smarts) < 2000 and len(smarts.split()) == 1 else None
    if mol is None:
        raise InputError(f"{smarts[:80]!r} is not valid SMARTS")
    if mol.GetNumAtoms() > MAX_VARIABLES:
        raise InputError(f"the SMARTS has {mol.GetNumAtoms()} atoms; the limit is {MAX_VARIABLES}")
    if any(atom.GetChiralTag() for atom in mol.GetAtoms()) or any(bond.GetBondDir() for bond in mol.GetBonds()):
        raise InputError("gnnvet does not support stereochemistry in SMARTS: @, / and \\")
    bonds = {(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()): _query(bond) for bond in mol.GetBonds()}
    return list(map(_query, mol.GetAtoms())), bonds


def _allows(query: _Query, bond: str) -> bool:
    if query.parts:
        return (all if query.kind == "BondAnd" else any)(_allows(part, bond) for part in query.parts)
    names = {"BondOrder": [BONDS[query.value]], "SingleOrAromaticBond": ["single", "aromatic"]}.get(query.kind, [bond])
    return (bond in names) != query.negated


def _either(options: Sequence[list[Literal]], variable: str) -> list[Literal]:
    body = tuple(Rule(tuple(option)) for option in options)
    return (
        []
        if not all(options)
        else options[0]
        if len(options) == 1
        else [Literal(Kind.ANY, "any", (variable,), body=body)]
    )


@dataclass(frozen=True)
class _Translator:
    matcher: Matcher

    def _lacks(self, what: str) -> NoReturn:
        raise InputError(f"the SMARTS asks for {what}, of which the schema has no attribute; leave that out")

    def _value(self, name: str, value: str, *variables: str) -> Literal:
        schema = self.matcher.facts.schema
        if name not in schema.nodes | schema.edges:
            self._lacks(name)
        if (found := find_name(value, schema.attribute(name).values)) is None:
            raise InputError(unknown(name, value, schema.attribute(name).values))
        return Literal(Kind.VALUE, name, variables, found)

    def _number(self, name: str, value: int, variable: str, op: str = "==") -> Literal:
        if name != "degree" and name not in self.matcher.facts.schema.nodes:
            self._lacks(name)
        return Literal(Kind.COMPARE, name, (variable,), float(value), op)

    def _aromatic(self, wanted: bool, variable: str) -> list[Literal]:
        """Data without the attribute is in Kekulé form, where every atom is aliphatic."""
        if not wanted and "aromatic" not in self.matcher.facts.schema.nodes:
            return []
        return [self._value("aromatic", "yes" if wanted else "no", variable)]

    def _hydrogens(self, amount: int, variable: str) -> list[Literal]:
        """Hydrogens may be a number on their atom, nodes of their own, or both."""
        facts, other = self.matcher.facts, f"H{variable}"
        named = find_name("h", facts.schema.nodes["element"].values)
        bonded = Rule(
            (Literal(Kind.EDGE, "edge", (variable, other)), Literal(Kind.VALUE, "element", (other,), named or ""))
        )
        if named is None or not self.matcher.present(bonded).any():
            return [self._number("hydrogens", amount, variable)]
        options = []
        for nodes in range(amount + 1) if "hydrogens" in facts.schema.nodes else [amount]:
            option = [Literal(Kind.COUNT, "count", (variable,), nodes, "==", (bonded,))]
            option += [self._number("hydrogens", amount - nodes, variable)] if "hydrogens" in facts.schema.nodes else []
            options.append(option)
        held = [option for option in options if self.matcher.present(Rule(tuple(option))).any()]
        return _either(held or options[:1], variable)

    def atom(self, query: _Query, variable: str) -> list[Literal]:
        kind, value = query.kind, query.value
        if query.parts:
            parts = [self.atom(part, variable) for part in query.parts]
            return [literal for part in parts for literal in part] if kind == "AtomAnd" else _either(parts, variable)
        if kind in ("AtomIsAromatic", "AtomIsAliphatic"):
            return self._aromatic((kind == "AtomIsAromatic") != query.negated, variable)
        if kind == "AtomInNRings":
            return [self._value("ring", "yes" if (value < 0) != query.negated else "no", variable)]
        if kind in ("AtomType", "AtomAtomicNum"):
            literals = [self._value("element", ELEMENTS[value % 1000], variable)]
            literals += self._aromatic(value > 1000, variable) if kind == "AtomType" else []
        elif kind == "AtomHCount":
            literals = self._hydrogens(value, variable)
        else:
            literals = [self._number(_COUNTS[kind], value, variable)] if kind in _COUNTS else []
        if query.negated and not literals:
            raise InputError("gnnvet does not support !*, which no atom matches")
        return [negation([Rule(tuple(literals))], [variable])] if query.negated else literals

    def rule(self, smarts: str) -> Rule:
        atoms, bonds = parse_smarts(smarts)
        names, facts = [chr(ord("A") + i) for i in range(len(atoms))], self.matcher.facts
        own = [self.atom(query, name) for query, name in zip(atoms, names, strict=True)]
        literals = [literal for part in own for literal in part]
        alone = (i for i, part in enumerate(own) if all(literal.body for literal in part))
        literals += [Literal(Kind.NODE, "node", (names[i],)) for i in alone if all(i not in pair for pair in bonds)]
        kinds = facts.schema.edges["bond"].values
        occurring = [kinds[int(code)] for code in np.unique(facts.values("bond")[facts.visible]) if code >= 0]
        exact = {}
        for (a, b), query in bonds.items():
            pair = (names[a], names[b])
            barred = (self._value("bond", kind, *pair) for kind in occurring if not _allows(query, kind.lower()))
            exact[pair] = [
                Literal(Kind.EDGE, "edge", pair),
                *(negation([Rule((literal,))], pair) for literal in barred),
            ]
        whole = Rule(tuple(dict.fromkeys((*(lit for part in exact.values() for lit in part), *literals))))
        matches = self.matcher.matches(whole)
        for (pair, part), query in zip(exact.items(), bonds.values(), strict=True):
            codes = np.unique(facts.values("bond")[self.matcher.link(*matches.nodes(part[0]).T)]).astype(np.int64)
            allowed = [kind for kind in kinds if _allows(query, kind.lower())]
            if not allowed:
                raise InputError("the SMARTS asks for a kind of bond that the schema does not have")
            if len(codes) <= 1 and query.kind != "BondNull":
                exact[pair] = [self._value("bond", kinds[codes[0]] if len(codes) else allowed[0], *pair)]
        return self._plainer(Rule(tuple(dict.fromkeys((*(lit for part in exact.values() for lit in part), *literals)))))

    def _plainer(self, rule: Rule) -> Rule:
        """Without the conditions that follow from the others in these molecules: no sound edit could test them."""
        counts = self.matcher.matches(rule).counts
        for kept in _trimmed(rule) if counts.any() else ():
            other = Rule(tuple(dict.fromkeys(new for old in rule.literals for new in kept.get(old, (old,)))))
            if set(other.variables) == set(rule.variables) and np.array_equal(
                self.matcher.matches(other).counts, counts
            ):
                rule = other
        return rule.tidy()


def _trimmed(rule: Rule) -> Iterator[Mapping[Literal, tuple[Literal, ...]]]:
    """Replacements to try: one alternative for several, and none for a whole kind of condition or for one."""
    options = (literal for literal in rule.literals if literal.kind is Kind.ANY and "hydrogens" in literal.attributes)
    yield from ({literal: literal.body[0].literals} for literal in options)
    plain = [lit for own in rule.literals for lit in (own.body[0].literals if own.kind is Kind.ANY else (own,))]
    groups = [[lit for lit in plain if lit.kind is Kind.COUNT and not lit.value]]
    groups += [
        [
            lit
            for lit in plain
            if lit.kind is Kind.NOT and len(lit.variables) == 2 and lit.body[0].literals[0].value == kind
        ]
        for kind in BONDS
    ]
    groups += [[literal for literal in plain if literal.name == name] for name in _IMPLIED]
    for group in filter(None, groups):
        yield dict.fromkeys(group, ())
        yield from ({literal: ()} for literal in group[: len(group) * (len(group) < 6)])


def rule_of(smarts: str, matcher: Matcher) -> Rule:
    """The plainest rule that has the matches of the SMARTS in these molecules."""
    if not is_chemical(matcher.facts.schema):
        raise InputError("SMARTS needs molecules: a schema with the node attribute element and the edge attribute bond")
    return _Translator(matcher).rule(smarts)


_SIGNS = {"single": "-", "double": "=", "triple": "#", "aromatic": ":"}
_LETTERS = {"hydrogens": "H", "degree": "D", "connections": "X"}
_FLAGS = {("aromatic", "yes"): "a", ("aromatic", "no"): "A", ("ring", "yes"): "R", ("ring", "no"): "!R"}


def _primitive(literal: Literal) -> str | None:
    name, value = literal.name, str(literal.value).lower()
    if literal.kind is Kind.RING:
        return f"$(*1{'~*' * (int(literal.value) - 1)}~1)"
    if name == "element":
        return f"#{ELEMENTS.index(value)}" if value in ELEMENTS else None
    if literal.kind is not Kind.COMPARE or name not in (*_LETTERS, "charge"):
        return "*" if literal.kind is Kind.NODE else _FLAGS.get((name, value))
    forms = {n: f"{n:+}" for n in range(-4, 5)} if name == "charge" else {n: f"{_LETTERS[name]}{n}" for n in range(9)}
    passing, failing = ([f for n, f in forms.items() if COMPARISONS[literal.op](n, literal.value) == w] for w in (1, 0))
    return ",".join(passing) if 0 < len(passing) <= len(failing) else "&".join(f"!{form}" for form in failing) or "*"


def smarts_of(rule: Rule) -> str | None:
    """None for what SMARTS cannot say, such as a count or a relation between atoms."""
    atoms: dict[str, list[str]] = {variable: [] for variable in rule.variables}
    bonds: dict[frozenset[str], str] = {}
    for literal in rule.literals:
        text = _primitive(literal) if literal.unary else "~" if literal.kind is Kind.EDGE else None
        text = _SIGNS.get(str(literal.value).lower()) if literal.on_edge and literal.name == "bond" else text
        if text is None:
            return None
        if literal.unary:
            atoms[literal.variables[0]].append(text)
        elif bonds.get(frozenset(literal.variables), "~") == "~":
            bonds[frozenset(literal.variables)] = text
    closures, numbers = dict.fromkeys(atoms, ""), count(10)
    for a, b in (pair for pair in combinations(atoms, 2) if frozenset(pair) in bonds):
        mark = f"%{next(numbers)}"
        closures[a], closures[b] = closures[a] + bonds[frozenset((a, b))] + mark, closures[b] + mark
    mol = Chem.MolFromSmarts(".".join(f"[{';'.join(parts) or '*'}]{closures[v]}" for v, parts in atoms.items()))
    return None if mol is None else Chem.MolToSmarts(mol)
