"""Tells whether a graph neural network learned the concept you meant, or a shortcut."""

import random
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gnnvet.api.check import check
    from gnnvet.api.data import load_data, to_pyg
    from gnnvet.api.deformation import deformation_response
    from gnnvet.api.models import explain, train
    from gnnvet.api.paper import run_paper
    from gnnvet.api.repair import counterexamples, repair, repair_with_report
    from gnnvet.api.rules import learn_rules
    from gnnvet.errors import InputError
    from gnnvet.explainers.for_pyg import PyGAlgorithm
    from gnnvet.gnn.storage import load_model, save_model
    from gnnvet.graphs.relevance import Relevance
    from gnnvet.graphs.schema import Schema
    from gnnvet.report.paper import PaperReport
    from gnnvet.report.report import Report, load_report
    from gnnvet.report.rules import Rules
    from gnnvet.validation.concepts import Concept, Expectations
    from gnnvet.validation.results import Verdict

__all__ = [
    "Concept",
    "Expectations",
    "InputError",
    "PaperReport",
    "PyGAlgorithm",
    "Relevance",
    "Report",
    "Rules",
    "Schema",
    "Verdict",
    "check",
    "counterexamples",
    "deformation_response",
    "explain",
    "learn_rules",
    "load_data",
    "load_model",
    "load_report",
    "repair",
    "repair_with_report",
    "run_paper",
    "save_model",
    "to_pyg",
    "train",
]

_HOMES = {
    "Concept": "validation.concepts",
    "Expectations": "validation.concepts",
    "InputError": "errors",
    "PaperReport": "report.paper",
    "PyGAlgorithm": "explainers.for_pyg",
    "Relevance": "graphs.relevance",
    "Report": "report.report",
    "Rules": "report.rules",
    "Schema": "graphs.schema",
    "Verdict": "validation.results",
    "check": "api.check",
    "deformation_response": "api.deformation",
    "explain": "api.models",
    "learn_rules": "api.rules",
    "load_data": "api.data",
    "load_model": "gnn.storage",
    "repair": "api.repair",
    "repair_with_report": "api.repair",
    "counterexamples": "api.repair",
    "load_report": "report.report",
    "run_paper": "api.paper",
    "save_model": "gnn.storage",
    "to_pyg": "api.data",
    "train": "api.models",
}


def __getattr__(name: str) -> Any:
    """Names load on first use, so that the command starts without NumPy, Numba or torch."""
    if name == "__version__":
        return import_module("importlib.metadata").version("gnnvet")
    if name not in __all__:
        raise AttributeError(f"module 'gnnvet' has no attribute {name!r}")
    state = random.getstate()  # Importing Rich draws a number.
    try:
        return getattr(import_module(f"gnnvet.{_HOMES[name]}"), name)
    finally:
        random.setstate(state)


def __dir__() -> list[str]:
    return __all__
