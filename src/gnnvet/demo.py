"""Three models that all score well on symmetric figures, of which only one has learned symmetry."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from gnnvet.api.check import check
from gnnvet.api.models import train
from gnnvet.datasets.kandinsky.figures import CLASSES, as_dataset
from gnnvet.datasets.kandinsky.generate import PATTERNS, generate
from gnnvet.graphs.schema import Schema
from gnnvet.progress import Track, silent
from gnnvet.report.report import Report
from gnnvet.validation.concepts import Concept


class Recipe(NamedTuple):
    story: str
    arch: str
    figures: int
    epochs: int
    classes: tuple[str, ...] = tuple(CLASSES)
    shortcut: str | None = None


RECIPES = {
    "sound": Recipe("a GINE trained against scattered figures and counterfactuals", "gine", 1000, 30),
    "blind": Recipe("a GCN trained against scattered figures only", "gcn", 4000, 60, classes=("true", "false")),
    "shortcut": Recipe("a GINE trained where only symmetric figures have red", "gine", 600, 10, shortcut="red"),
}


def run_demo(*, seed: int = 0, track: Track = silent) -> Iterator[tuple[str, Any, Report]]:
    """The name, the model and the report of each recipe."""
    concept = Concept(*PATTERNS["symmetry"][:2], supports="true", necessary=True)
    for name, recipe in RECIPES.items():
        figures = generate("symmetry", recipe.figures, classes=recipe.classes, shortcut=recipe.shortcut, seed=seed)
        data = as_dataset(figures, Schema(), f"the figures of the {name} model")
        model = train(data, arch=recipe.arch, epochs=recipe.epochs, hidden=32, layers=2, seed=seed, track=track)
        yield name, model, check(model, data, expect=concept, seed=seed, track=track)
