"""Tells whether a graph neural network learned the concept you meant, or a shortcut."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gnnvet.api import check, explain, load_data, to_pyg, train
    from gnnvet.errors import InputError
    from gnnvet.gnn.storage import load_model, save_model
    from gnnvet.graphs.relevance import Relevance
    from gnnvet.graphs.schema import Schema
    from gnnvet.report.report import Report
    from gnnvet.validation.concepts import Concept, Expectations
    from gnnvet.validation.results import Verdict

__all__ = [
    "Concept",
    "Expectations",
    "InputError",
    "Relevance",
    "Report",
    "Schema",
    "Verdict",
    "check",
    "explain",
    "load_data",
    "load_model",
    "save_model",
    "to_pyg",
    "train",
]

_HOMES = {
    "Concept": "validation.concepts",
    "Expectations": "validation.concepts",
    "InputError": "errors",
    "Relevance": "graphs.relevance",
    "Report": "report.report",
    "Schema": "graphs.schema",
    "Verdict": "validation.results",
    "load_model": "gnn.storage",
    "save_model": "gnn.storage",
}


def __getattr__(name: str) -> Any:
    """Names load on first use, so that the command starts without NumPy, Numba or torch."""
    if name == "__version__":
        return import_module("importlib.metadata").version("gnnvet")
    if name not in __all__:
        raise AttributeError(f"module 'gnnvet' has no attribute {name!r}")
    return getattr(import_module(f"gnnvet.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return __all__
