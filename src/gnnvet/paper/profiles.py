"""The relevance that a human expects for the four objects and six edges, in either class."""

from collections.abc import Iterable, Mapping
from itertools import combinations
from math import fsum
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, field_validator

from gnnvet.errors import InputError, find_name, unknown
from gnnvet.files import blamed_on, read_toml, require_format

FORMAT = 1
OBJECTS = 4
_EDGES = [f"{a}-{b}" for a, b in combinations(range(OBJECTS), 2)]
_Score = Annotated[float, Field(ge=0, le=1, strict=True)]


class Scores(BaseModel):
    """Objects 0 and 1 are the lower pair and 2 and 3 the upper one, each from left to right."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    nodes: Annotated[list[_Score], Field(min_length=OBJECTS, max_length=OBJECTS)]
    edges: dict[str, _Score]

    @field_validator("edges")
    @classmethod
    def _all_edges(cls, given: dict[str, float]) -> dict[str, float]:
        edges = {"-".join(sorted(name.replace(" ", "").split("-"))): score for name, score in given.items()}
        if len(given) != len(_EDGES) or edges.keys() != set(_EDGES):
            raise ValueError(f"needs each of {', '.join(_EDGES)} once, but has {', '.join(given) or 'none'}")
        return edges

    def total(self, nodes: Iterable[int], edges: Iterable[tuple[int, int]]) -> float:
        scores = [*(self.nodes[node] for node in nodes), *(self.edges[f"{min(e)}-{max(e)}"] for e in edges)]
        return round(fsum(scores), 9)


class Profile(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    symmetric: Scores
    non_symmetric: Scores

    def scores(self, symmetric: bool) -> Scores:
        return self.symmetric if symmetric else self.non_symmetric


def _scores(lower: float, upper: float, rows: tuple[float, float], columns: float, diagonals: float) -> Scores:
    edges = {"0-1": rows[0], "2-3": rows[1], "0-2": columns, "1-3": columns, "0-3": diagonals, "1-2": diagonals}
    return Scores(nodes=[lower, lower, upper, upper], edges=edges)


_AUTHORS = _scores(0.0625, 0.15, (0.1, 0.15), 0.0375, 0.075)
PROFILES: Mapping[str, Profile] = {
    "authors": Profile(symmetric=_AUTHORS, non_symmetric=_AUTHORS),
    # The paper's section 2. Level and upright edges weigh more in the symmetric figure, and diagonals in the other.
    # Edges between alike objects weigh in both. Shape and colour do not, so all objects weigh the same.
    "assumptions": Profile(
        symmetric=_scores(0.05, 0.05, (0.25, 0.25), 0.075, 0.025),
        non_symmetric=_scores(0.05, 0.05, (0.125, 0.125), 0.025, 0.2),
    ),
}


def load_profile(given: str | Path | Mapping[str, Any]) -> Profile:
    """A profile by its name, from a TOML file, or from the same content as a mapping."""
    if isinstance(given, str) and (name := find_name(given, PROFILES)):
        return PROFILES[name]
    if not isinstance(given, Mapping) and not Path(given).exists():
        raise InputError(f"{unknown('profile', str(given), PROFILES)}; or the path of a TOML file")
    with blamed_on("profile" if isinstance(given, Mapping) else given):
        fields = {
            str(k).lower().replace("-", "_"): v
            for k, v in (given if isinstance(given, Mapping) else read_toml(Path(given))).items()
        }
        require_format(fields.pop("format", FORMAT), FORMAT)
        return Profile(**fields)
