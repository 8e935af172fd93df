"""The rules of the paper's Fig. 9 that its text spells out with their counts, run on the benchmark."""

from collections.abc import Iterator, Mapping

from gnnvet.ilp.aleph import Clause, readings
from gnnvet.ilp.learner import union
from gnnvet.logic.rules import Kind, Literal
from gnnvet.paper.benchmark import reaches
from gnnvet.paper.results import PublishedRule
from gnnvet.paper.sweep import Level

_SAME_Y = Literal(Kind.SAME, "y", ("A", "B"))
_YELLOW, _CIRCLE = Literal(Kind.VALUE, "has_color", ("C",), "yellow"), Literal(Kind.VALUE, "is_a", ("A",), "circle")
_SHARED = "two objects lie at the same height, and some object is yellow"
_RULES = (
    (1, "alignment", 0.25, (_SAME_Y, _YELLOW), _SHARED, (98, 0)),
    (6, "y-axis", 0.25, (_SAME_Y, _YELLOW), _SHARED, (98, 0)),
    (8, "single", 0.15, (_CIRCLE,), "there is a circle", (12, 12)),
    (9, "single", 0.25, (_SAME_Y, _CIRCLE), "a circle lies at the same height as another object", (4, 0)),
)


def published_rules(levels: Mapping[str, Level]) -> Iterator[PublishedRule]:
    """They are read as Prolog reads them: the yellow object may be one of the two."""
    for number, name, threshold, literals, english, stated in _RULES:
        if name in levels:
            level, examples = levels[name], levels[name].search.examples
            known = all(map(examples.language.has, literals))
            cover = union([cover for _, cover in readings(Clause(literals), examples)] if known else [], examples.count)
            counts = level.counts(cover, reaches(level.relevance, threshold))
            yield PublishedRule(
                number=number, level=name, threshold=threshold, english=english, stated=stated, **counts
            )
