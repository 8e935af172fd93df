"""Arguments that several functions share."""

from numbers import Integral

from gnnvet.errors import InputError
from gnnvet.graphs.schema import Schema

DEFAULT_EXPLAINER = "integrated_gradients"


def valid_seed(seed: int) -> int:
    if not isinstance(seed, Integral) or not 0 <= seed < 2**63:
        raise InputError(f"seed is {seed!r}, but must be a whole number from 0 to 2**63 - 1")
    return int(seed)


def stored_schema(model: object) -> Schema | None:
    """The schema that ``train`` left with a model."""
    stored = getattr(model, "schema", None)
    return stored if isinstance(stored, Schema) else None
