"""English for the parts of a rule: a noun phrase for a node's conditions, and a verb phrase for a pair's."""

from collections.abc import Sequence
from dataclasses import dataclass

from gnnvet.logic.rules import ALIGNMENTS, Kind, Literal, Rule, Vocabulary, value_text

_NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
BOUNDS = {">=": "at least", ">": "more than", "<=": "at most", "<": "less than", "==": "exactly"}
_DIRECTIONS = {"left_of": "left of", "right_of": "right of", "up_of": "above", "down_of": "below"}
_COUNTED = {"degree": "neighbour", "hydrogens": "hydrogen", "connections": "connection"}
_ELEMENTS = {
    "h": "hydrogen", "li": "lithium", "b": "boron", "c": "carbon", "n": "nitrogen", "o": "oxygen", "f": "fluorine",
    "na": "sodium", "mg": "magnesium", "si": "silicon", "p": "phosphorus", "s": "sulfur", "cl": "chlorine",
    "k": "potassium", "ca": "calcium", "fe": "iron", "zn": "zinc", "se": "selenium", "br": "bromine", "i": "iodine",
}  # fmt: skip


def word(attribute: str) -> str:
    return "colour" if attribute == "color" else attribute.replace("_", " ")


def listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def number_word(value: int) -> str:
    return _NUMBERS[value] if 0 <= value < len(_NUMBERS) else str(value)


def indefinite(phrase: str) -> str:
    return f"{'an' if phrase[:1].lower() in 'aeiou' else 'a'} {phrase}"


@dataclass(frozen=True)
class Noun:
    head: str
    tail: str

    def one(self) -> str:
        return indefinite(self.head) + self.tail

    def several(self, amount: int, more: str = "") -> str:
        ending = "es" if self.head.endswith(("s", "x", "ch", "sh")) else "s"
        return f"{number_word(amount)} {more}{self.head}{ending}{self.tail}"


def _measure(literal: Literal, vocabulary: Vocabulary) -> str:
    """What follows "with": "charge 1", "size at least 0.15 mm", "at least three neighbours"."""
    if literal.kind is Kind.VALUE:
        return f"{word(literal.name)} {literal.value}"
    value = float(literal.value)
    if literal.name in _COUNTED and value.is_integer():
        bound, amount = ("at most", int(value) - 1) if literal.op == "<" else (BOUNDS[literal.op], int(value))
        thing = _COUNTED[literal.name]
        none = not amount and literal.op[0] != ">"
        return (
            f"no {thing}"
            if none
            else f"{bound} {number_word(amount)} {thing}{'s' * (amount != 1)}".replace("than no", "than zero")
        )
    unit = vocabulary.predicates[literal.name].unit
    return f"{word(literal.name)} {BOUNDS[literal.op]} {value_text(value)} {unit}".rstrip()


def noun_phrase(literals: Sequence[Literal], vocabulary: Vocabulary) -> Noun:
    adjectives, head, measures, rings = [], vocabulary.noun, [], []
    for literal in sorted(
        Rule(tuple(literals)).conditions().literals, key=lambda lit: (lit.name, lit.op != ">=", str(lit.value))
    ):
        value = str(literal.value)
        named = literal.kind is Kind.VALUE and value[:1].isalpha()
        if literal.kind is Kind.RING:
            rings.append(f"a ring of {number_word(int(literal.value))}")
        elif named and literal.name in ("color", "colour"):
            adjectives.append(value)
        elif literal.name in ("aromatic", "ring") and value in ("yes", "no"):
            adjectives.insert(0, "non-" * (value == "no") + literal.name)
        elif named and literal.name == "element":
            adjectives.append(_ELEMENTS.get(value.lower(), value))
        elif named and literal.name == "shape" and head == vocabulary.noun:
            head = value
        else:
            measures.append(_measure(literal, vocabulary))
    tail = (f" with {listed(measures)}" if measures else "") + (f" in {listed(rings)}" if rings else "")
    return Noun(" ".join([*adjectives, head]), tail)


def edge_phrase(literals: Sequence[Literal], vocabulary: Vocabulary) -> str:
    """The edge that the literals ask for ("a double bond"), or nothing when any edge will do."""
    typed = [lit for lit in literals if lit.on_edge and lit.kind is not Kind.EDGE]
    bonds = [lit for lit in typed if lit.name == "bond" and str(lit.value).isalpha()][:1]
    flags = [lit for lit in typed if lit.name == "conjugated" and lit.value in ("yes", "no")]
    measures = [_measure(lit, vocabulary) for lit in typed if lit not in (*bonds, *flags)]
    words = [*("non-" * (lit.value == "no") + lit.name for lit in flags), *(str(lit.value) for lit in bonds)]
    plain = "a bond" if vocabulary.noun == "atom" else "an edge"
    head = indefinite(f"{' '.join(words)} bond") if words else plain if measures else ""
    return head + (f" with {listed(measures)}" if measures else "")


def plural(literal: Literal, vocabulary: Vocabulary) -> str:
    """The nodes or edges that meet one condition: "carbon atoms", "double bonds"."""
    if literal.unary:
        return noun_phrase([literal], vocabulary).several(2).removeprefix("two ")
    head, _, tail = edge_phrase([literal], vocabulary).split(" ", 1)[1].partition(" with ")
    return f"{head}s" + f" with {tail}" * bool(tail)


def _alike(literals: Sequence[Literal]) -> str:
    return listed([word(lit.name) for lit in literals if lit.kind is Kind.SAME and lit.name not in ("x", "y")])


def _joined(vocabulary: Vocabulary) -> str:
    return "bonded" if vocabulary.noun == "atom" else "joined"


def pair_sentence(noun: Noun, literals: Sequence[Literal], vocabulary: Vocabulary) -> str:
    predicates = {literal.predicate for literal in literals}
    places = {"same_y": "at the same height", "same_x": "one above the other", "near": "near each other"}
    lying = [text for name, text in places.items() if name in predicates]
    if "mirrored_x" in predicates:
        lying.append("mirrored" if "same_y" in predicates else "mirrored left to right")
    if "mirrored_y" in predicates:
        lying.append("mirrored" if "same_x" in predicates else "mirrored top to bottom")
    verbs = [f"lie {', '.join(lying)}"] if lying else []
    if any(literal.on_edge for literal in literals):
        edge = edge_phrase(literals, vocabulary)
        verbs.insert(0, f"are joined by {edge}" if edge else f"are {_joined(vocabulary)}")
    alike = _alike(literals)
    if not verbs:
        return f"{noun.several(2)} have the same {alike}" if alike else f"there are {noun.several(2)}"
    return f"{noun.several(2)}{f' of the same {alike}' if alike else ''} {listed(verbs)}"


def _bearing(name: str) -> str:
    """How the second node of an alignment lies to the first."""
    across, up, steep = ALIGNMENTS[name]
    sideways, upwards = ("", "right of", "left of")[across], ("", "above", "below")[up]
    if not (across and up):
        return f"lies straight {sideways}{upwards}"
    if not steep:
        return f"lies on the way to the {word(name)} corner from"
    return f"lies {upwards} and somewhat {sideways}" if steep > 0 else f"lies {sideways} and somewhat {upwards}"


def subject_first(literal: Literal) -> Literal:
    return literal.on(*literal.variables[::-1]) if literal.kind is Kind.ALIGNMENT else literal


def verb_phrase(literals: Sequence[Literal], vocabulary: Vocabulary) -> str:
    """What one node is to another, up to the place where the other is named."""
    verbs = []
    if any(literal.on_edge for literal in literals):
        edge = edge_phrase(literals, vocabulary)
        verbs.append(f"has {edge} to" if edge else f"is {_joined(vocabulary)} to")
    if alike := _alike(literals):
        verbs.append(f"has the same {alike} as")
    phrases = {
        "same_y": "lies at the same height as",
        "same_x": "has the same x as",
        "mirrored_x": "has the mirrored x of",
        "mirrored_y": "has the mirrored y of",
        "near": "lies near",
    } | {name: f"lies {text}" for name, text in _DIRECTIONS.items()}
    phrases |= {lit.name: _bearing(lit.name) for lit in literals if lit.kind is Kind.ALIGNMENT}
    return listed(verbs + [phrases[lit.predicate] for lit in literals if lit.predicate in phrases])
