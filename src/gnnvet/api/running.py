"""Where long work runs, and the key under which its finished pieces are kept."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gnnvet.datasets.graph_files import as_arrays
from gnnvet.errors import InputError
from gnnvet.graphs.dataset import Dataset
from gnnvet.work import Work, connected, digest, stored

if TYPE_CHECKING:
    from gnnvet.gnn.adapter import Adapter


@contextmanager
def working(
    scheduler: Any, resume: str | Path | None, model: "Adapter", dataset: Dataset, *settings: object
) -> Iterator[Work]:
    folder = None if resume is None else Path(resume)
    with connected(scheduler) as client, stored(folder, partial(_key, model, dataset, settings)) as store:
        yield Work(client, store)


def _source(thing: object) -> bytes:
    """The file that defines a function, or an object's class."""
    with suppress(TypeError, OSError):
        return Path(inspect.getfile(thing if inspect.isroutine(thing) else type(thing))).read_bytes()
    return b""


def _key(model: "Adapter", dataset: Dataset, settings: tuple[object, ...]) -> str:
    """A model is known by its weights, its code, and what it does: on the data, and on graphs that are unlike it."""
    graphs, rng = dataset.graphs, np.random.default_rng(0)
    probe, strange = graphs.take(rng.permutation(len(graphs))[:256]), []
    for changed in (probe.without(edges=rng.random(len(probe.edge_graph)) < 0.3), probe.shuffled(rng)):
        with suppress(InputError):
            strange.append(model(changed))
    weights = (w.detach().cpu().double().numpy() for module in model.modules for w in module.parameters(recurse=False))
    code = {_source(thing) for thing in (model.outputs.model, *model.modules, *dataset.code)}
    own = [path.read_bytes() for path in sorted(Path(__file__).parent.parent.rglob("*.py"))]
    data = (*as_arrays(graphs), *as_arrays(graphs).values(), dataset.labels, dataset.captions, dataset.fitted.to_dict())
    return digest(*weights, *sorted(code), *own, model.probabilities, *strange, *data, *settings)
