"""The cases of the zoo: a model, its data, what it truly goes by, and questions with their right answers."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
import torch

from zoo import trained
from zoo.models import Fixed
from zoo.worlds import WORLDS, chain, independent_pairs, mirrored, view_of

GRAPHS = 480
APART, OFTEN, TOGETHER = ((0, 0), (0, 1), (1, 0), (1, 1)), ((0, 0), (1, 1)) * 9 + ((0, 1), (1, 0)), ((0, 0), (1, 1))
SEVERAL = ((0, 0), (1, 1), (2, 0), (3, 1))
USED, UNUSED, PARTLY, OPPOSED = {"used"}, {"unused"}, {"partly_used"}, {"opposed"}


class Question(NamedTuple):
    rule: str
    truth: set[str]
    role: str = "expect"
    supports: int = 1


@dataclass(frozen=True)
class Case:
    world: str
    family: str
    about: str
    build: Callable
    """Gives the model and the labelled graphs; None if the behaviour of a trained model could not be established."""
    uses: tuple[str, ...]
    """The concepts that discovery should find: rules, or graph_size."""
    questions: tuple[Question, ...]
    counts: tuple[str, ...] = ()
    """For a model that only counts: the attributes whose values it counts."""

    @property
    def name(self):
        return f"{self.world}/{self.family}/{self.about}"


def has(motif, times=1):
    return lambda view: (motif.detect(view) - times + 1).clamp(0, 1)


def _apart(rule):
    """With other variables."""
    return re.sub(r"\b([A-F])\b", r"\g<1>2", rule)


def _labelled(graphs, model):
    view = view_of(graphs)
    with torch.no_grad():
        classes = model(view.x, view.edge_index, view.edge_attr, view.batch).argmax(dim=1)
    return [graph.clone().update({"y": y[None]}) for graph, y in zip(graphs, classes, strict=True)]


def _maker(world, p, q, seed):
    @cache
    def graphs(cells):
        return world.sample(np.random.default_rng([seed, len(cells)]), (p, q), cells, GRAPHS // len(cells))

    def case(family, logic, cells, uses, *questions, fitted=None, counts=()):
        def build():
            model = fitted(graphs(cells)) if fitted else Fixed(logic)
            return model and (model, _labelled(graphs(cells), model if logic is None else Fixed(logic)))

        return Case(world.name, family, f"{p.name}+{q.name}", build, tuple(uses), questions, counts)

    return case


def _around_median(measure):
    """A model that is surer of class 1 the higher a number is."""

    def fit(graphs):
        values = measure(view_of(graphs))
        middle, spread = values.median() + 0.5, values.std()
        return Fixed(lambda view: 0.5 + (measure(view) - middle) / spread / 3)

    return fit


def _families(world, p, q, seed):
    case, a, b, ask = _maker(world, p, q, seed), has(p), has(q), Question
    both, either = f"{p.rule}, {_apart(q.rule)}", f"{p.rule} ; {q.rule}"
    yield case("one concept", a, APART, [p.rule], ask(p.rule, USED), ask(both, PARTLY), ask(either, PARTLY))
    yield case("decoy", a, OFTEN, [p.rule], ask(p.rule, USED), ask(q.rule, UNUSED, "forbid"))
    yield case("shortcut alone", b, TOGETHER, [q.rule], ask(p.rule, UNUSED), ask(q.rule, USED, "forbid"))
    yield case(
        "shortcut beside",
        lambda v: 0.28 + 0.25 * a(v) + 0.2 * b(v),
        OFTEN,
        [p.rule, q.rule],
        ask(p.rule, USED),
        ask(q.rule, USED, "forbid"),
    )
    yield case("conjunction", lambda v: a(v) * b(v), APART, [p.rule, q.rule], ask(both, USED), ask(q.rule, USED))
    for family, cells in (("either", APART), ("either, both at once", TOGETHER)):
        yield case(
            family, lambda v: torch.maximum(a(v), b(v)), cells, [p.rule, q.rule], ask(either, USED), ask(p.rule, USED)
        )
    yield case(
        "absence",
        lambda v: a(v) * (1 - b(v)),
        APART,
        [p.rule, q.rule],
        ask(f"{p.rule}, not({_apart(q.rule)})", USED),
        ask(f"not({q.rule})", USED),
    )
    yield case("wrong way round", lambda v: 1 - a(v), APART, [p.rule], ask(p.rule, OPPOSED))
    twice = f"count({p.rule}) >= 2"
    yield case("count", has(p, 2), SEVERAL, [twice], ask(twice, USED), ask(q.rule, UNUSED))
    yield case("presence, not count", a, SEVERAL, [p.rule], ask(twice, UNUSED))
    yield case(
        "three classes",
        lambda v: torch.stack([5 + 0 * a(v), 20 * a(v), 10 * b(v)], dim=1),
        APART,
        [p.rule, q.rule],
        ask(p.rule, USED),
        ask(q.rule, USED, supports=2),
    )
    if world.name != "figures":
        yield case(
            "graph size", None, APART, ["graph_size"], ask(p.rule, UNUSED), fitted=_around_median(lambda v: v.sizes)
        )
    if related := [motif for motif in (p, q) if "B" in motif.rule]:
        counted = {"figures": ("shape", "color"), "molecules": ("element", "bond"), "tissue": ("kind",)}
        question, counts = ask(related[0].rule, UNUSED | PARTLY), counted.get(world.name, ("edge",))
        yield case("counts only", None, APART, [], question, fitted=_around_median(world.tally), counts=counts)
    yield case("constant", a, APART, [], ask(p.rule, UNUSED), fitted=lambda _: Fixed(lambda v: 0.7 + 0 * v.sizes))
    yield case("untrained", a, APART, [], ask(q.rule, UNUSED), fitted=lambda graphs: trained.untrained(graphs, seed))


def _particular(world, seed):
    """Concepts that share parts with the true one, and what only one world can show."""
    ask = Question
    if world.name == "figures":
        pair, red = world["mirror_pair"], world["red"]
        case = _maker(world, pair, red, seed)
        for ignored in ("y", "color"):
            rule = pair.rule.replace(f"same_{ignored}(A, B), ", "")
            logic = lambda v, ignored=ignored: v.pairs(mirrored(v, ignored)).clamp(max=1)  # noqa: E731
            yield case(f"blind to {ignored}", logic, APART, [rule], ask(pair.rule, PARTLY), ask(rule, USED))
        cool = "every(A, color(A, blue) ; color(A, yellow))"
        yield case(
            "every",
            lambda v: 1 - has(red)(v),
            APART,
            [red.rule],
            ask(cool, USED),
            ask("every(A, size(A) < 0.15)", UNUSED),
        )
    if world.name == "molecules":
        nitro, wider, beside = world["n_double_o"], chain("c", "single", "n", "double", "o"), chain("c", "single", "n")
        case = _maker(world, nitro, world["cl"], seed)
        questions = (ask(wider.rule, PARTLY), ask(beside.rule, UNUSED), ask("element(A, n)", USED))
        yield case(
            "overlap", has(nitro), APART, [nitro.rule], *questions, ask(world["c_double_o"].rule, UNUSED, "forbid")
        )
    if world.name == "networks":
        house, hub = world["house"], world["hub"]
        case = _maker(world, house, hub, seed)
        yield case(
            "overlap",
            has(world["ring3"]),
            APART,
            [world["ring3"].rule],
            ask(house.rule, PARTLY),
            ask("in_ring(A, 3)", USED),
            ask("in_ring(A, 4)", UNUSED | PARTLY),
        )
    if world.name == "tissue":
        large = world["large"]
        case = _maker(world, large, world["contact"], seed)
        yield case(
            "threshold",
            has(large),
            APART,
            [large.rule],
            ask("area(A) >= 90", USED),
            ask("every(A, area(A) < 82)", OPPOSED),
            ask("area(A) < 25", UNUSED),
        )


def _trained(world, p, q, seed):
    """The label is P. Where Q always comes with it, the model may go by either; fresh graphs tell which."""
    for family, cells in (("trained", APART), ("trained beside a shortcut", TOGETHER)):
        found = trained.established(world, p, q, cells, seed)
        if found is None:
            yield Case(world.name, family, f"{p.name}+{q.name}", lambda: None, (), ())
            continue
        model, used, other = found
        questions = (Question(used.rule, USED), Question(other.rule, UNUSED))
        yield _maker(world, p, q, seed)(
            family, has(p), cells, [used.rule], *questions, fitted=lambda _, model=model: model
        )


_TRAINED = {
    "figures": [("blue_triangle", "red"), ("mirror_pair", "red")],
    "molecules": [("n_double_o", "cl"), ("c_triple_n", "o_single_h")],
    "networks": [("hub", "ring5")],
    "tissue": [("contact", "large")],
}


def groups(seed, worlds=WORLDS):
    """Keys of cases that share their data. The seed also picks the concepts."""
    for name in worlds:
        yield from ((name, "fixed", i, seed) for i in range(2))
        yield name, "particular", 0, seed
        yield from ((name, "trained", i, seed) for i in range(len(_TRAINED[name])))


def cases(name, kind, number, seed):
    world = WORLDS[name]()
    if kind == "particular":
        return _particular(world, seed)
    if kind == "trained":
        return _trained(world, *map(world.__getitem__, _TRAINED[name][number]), seed)
    rng, pairs = np.random.default_rng([seed, len(name)]), independent_pairs(world)
    p, q = pairs[rng.permutation(len(pairs))[number]]
    return _families(world, *((p, q), (q, p))[rng.integers(2, size=2)[number]], seed)
