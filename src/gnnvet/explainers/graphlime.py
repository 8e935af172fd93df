"""GraphLIME (Huang et al. 2020): the HSIC Lasso picks the features that go with the output around each node.

It was made for models with an output at each node. Here that output is the node's share of the graph's margin, which
deleting the node takes away. The samples are the nodes within two hops.
"""

import numpy as np
from scipy.sparse import csr_array, eye_array

from gnnvet.arrays import Array, columns, owners, ranks
from gnnvet.errors import InputError
from gnnvet.explainers.base import Job, Scores
from gnnvet.explainers.occlusion import node_losses, require_small
from gnnvet.graphs.graphset import GraphSet

MAX_COLUMNS = 256
_NEIGHBOURS, _SWEEPS, _AT_ONCE = 32, 60, 4_000_000


def graphlime(job: Job, *, rho: float = 0.1) -> Scores:
    """The features' scores are the coefficients. A node scores the share that those features lead one to expect."""
    if "x" not in job.graphs.nodes:
        raise InputError("it scores node features, and the graphs have none")
    if (width := columns(job.graphs.nodes["x"]).shape[1]) > MAX_COLUMNS:
        raise InputError(f"it takes up to {MAX_COLUMNS} columns of node features, and there are {width}")
    require_small(job)
    return job.map(lambda batch: _explain(batch, rho))


def _explain(job: Job, rho: float) -> Scores:
    x, share = columns(job.graphs.nodes["x"]).astype(np.float64), node_losses(job)
    near, ptr = _neighbourhoods(job.graphs)
    features, nodes = np.zeros(x.shape), np.zeros(len(x))
    for size in np.unique(np.diff(ptr)):
        alike = np.flatnonzero(np.diff(ptr) == size)
        for centres in np.array_split(alike, -(-len(alike) * max(size**2, x.shape[1]) * x.shape[1] // _AT_ONCE)):
            samples = near[ptr[centres, None] + np.arange(size)]
            inputs, output = _standardised(x[samples].swapaxes(1, 2)), _standardised(share[samples][:, None])
            features[centres] = hsic_lasso(inputs, output, rho)
            direction = np.sign((inputs * output).sum(axis=2).round(6))
            nodes[centres] = (features[centres] * direction * inputs[..., 0]).sum(axis=1) * share[samples].std(axis=1)
    return job.from_nodes(nodes, features)


def _neighbourhoods(graphs: GraphSet) -> tuple[Array, Array]:
    """For each node the node itself, its neighbours and then theirs, up to a limit."""
    count = len(graphs.node_graph)
    step = csr_array((np.ones(graphs.edge_index.shape[1]), tuple(graphs.edge_index)), (count, count))
    step = (step + step.T + eye_array(count)).sign()
    closeness = ((step @ step).sign() + step + eye_array(count)).tocsr()
    centre = owners(closeness.indptr)
    order = np.lexsort((closeness.indices, -closeness.data, centre))
    kept = ranks(centre) < _NEIGHBOURS
    return closeness.indices[order][kept], np.searchsorted(centre[kept], np.arange(count + 1))


def _standardised(values: Array) -> Array:
    spread = values.std(axis=-1, keepdims=True)
    varies = spread > 1e-5 * np.abs(values).max(axis=-1, keepdims=True) + 1e-6
    return (values - values.mean(axis=-1, keepdims=True)) / np.where(varies, spread, np.inf)


def _grams(values: Array) -> Array:
    """The centred Gaussian Gram matrix of each row of samples, as a vector of length 1, or of zeros."""
    gram = np.exp(-((values[..., :, None] - values[..., None, :]) ** 2) / 2)
    gram -= gram.mean(axis=-1, keepdims=True)
    gram = (gram - gram.mean(axis=-2, keepdims=True)).reshape(*values.shape[:-1], -1)
    return gram / np.linalg.norm(gram, axis=-1, keepdims=True).clip(1e-9)


def hsic_lasso(inputs: Array, output: Array, rho: float) -> Array:
    """Non-negative Lasso for many problems of the shape (features, samples), by accelerated projected gradients.

    All coefficients move at once, so features that cannot be told apart get equal ones.
    """
    grams = _grams(inputs)
    overlap, gain = grams @ grams.swapaxes(1, 2), (grams * _grams(output)).sum(axis=2) - rho
    step = 1 / overlap.sum(axis=2).max(axis=1, keepdims=True).clip(1)
    ahead = coefficients = np.zeros_like(gain)
    for sweep in range(_SWEEPS):
        before, coefficients = coefficients, (ahead + step * (gain - (overlap @ ahead[..., None])[..., 0])).clip(0)
        ahead = coefficients + sweep / (sweep + 3) * (coefficients - before)
    return coefficients
