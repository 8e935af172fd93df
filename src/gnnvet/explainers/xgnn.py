"""XGNN (Yuan et al. 2020) explains the model, not a graph: it grows graphs that the model finds typical of a class.

A policy adds one edge at a time, between two nodes or to a new one. It is trained by policy gradient on the class's
probability for the graph and for roll-outs from it. An invalid step costs 1, and a step that loses is undone.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from gnnvet.arrays import Array
from gnnvet.explainers.base import Job, Scores
from gnnvet.explainers.kit import Drafts, Kit
from gnnvet.graphs.relevance import Prototypes

_CLASSES, _EPISODES, _ROLLOUTS, _AHEAD, _HIDDEN, _SHOWN = 12, 32, 2, 2, 32, 3
_SLACK = 0.01
"""The probability that a prototype must gain for each further edge."""


class _Policy(nn.Module):
    """A GCN over the draft and a candidate node of each kind. It picks a start, and then an end and a kind of edge."""

    def __init__(self, kit: Kit, classes: int) -> None:
        super().__init__()
        self.kit = kit
        self.kinds, self.classes = nn.Embedding(2 * len(kit.nodes) + 1, _HIDDEN), nn.Embedding(classes, _HIDDEN)
        self.layers = nn.ModuleList(nn.Linear(2 * _HIDDEN, _HIDDEN) for _ in range(2))
        self.start = nn.Linear(_HIDDEN, 1)
        self.end = nn.Sequential(nn.Linear(2 * _HIDDEN, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, len(kit.edges)))

    def forward(self, drafts: Drafts, targets: Array) -> tuple[Drafts, Array, Tensor]:
        """The drafts after one step, which steps were valid, and their log-probabilities."""
        (count, size), kinds = drafts.kinds.shape, len(self.kit.nodes)
        listed = torch.as_tensor(np.hstack([drafts.kinds, np.tile(kinds + np.arange(kinds), (count, 1))])) + 1
        joined = nn.functional.pad(torch.as_tensor(drafts.edges >= 0).float(), (0, kinds, 0, kinds))
        h = self.kinds(listed) + self.classes(torch.as_tensor(targets))[:, None]
        for layer in self.layers:
            h = layer(torch.cat([h, joined @ h], dim=2)).relu()
        start, first = _drawn(self.start(h[:, :size])[..., 0], listed[:, :size] > 0)
        ends = self.end(torch.cat([h, h[range(count), start, None].expand_as(h)], dim=2))
        others = (listed > 0) & (torch.arange(size + kinds) != start[:, None])
        choice, second = _drawn(ends.flatten(1), others.repeat_interleave(ends.shape[2], dim=1))
        return *self.kit.grown(drafts, start.numpy(), *np.divmod(choice.numpy(), ends.shape[2])), first + second


def _drawn(logits: Tensor, allowed: Tensor) -> tuple[Tensor, Tensor]:
    chances = logits.masked_fill(~allowed, -torch.inf).log_softmax(dim=1)
    choice = chances.exp().multinomial(1)
    return choice[:, 0], chances.gather(1, choice)[:, 0]


class _Found(NamedTuple):
    drafts: Drafts
    targets: Array
    probabilities: Array


def xgnn(job: Job, *, nodes: int = 6, epochs: int = 30, rate: float = 0.01) -> Scores:
    """A node or an edge scores how sure the model is of the prototypes of the graph's class that have one like it."""
    rng, predicted = np.random.default_rng(job.seed), job.model.probabilities.argmax(axis=1)
    kit = Kit(job.model.graphs, job.rebuild, rng)
    classes = np.argsort(-np.bincount(predicted, minlength=job.model.probabilities.shape[1]), kind="stable")[:_CLASSES]
    targets, policy = classes.repeat(_EPISODES), _Policy(kit, job.model.probabilities.shape[1])
    optimiser = torch.optim.Adam(policy.parameters(), lr=rate)
    found: list[_Found] = []

    def score(drafts: Drafts, wanted: Array) -> Array:
        probabilities = job.model(kit.graphs(drafts))[np.arange(len(wanted)), wanted].clip(0, 1)
        found.append(_Found(drafts, wanted, probabilities))
        return probabilities

    for _ in job.track(range(epochs), f"Training {job.name}"):
        drafts = kit.seeds(len(targets), nodes, rng)
        now, loss = score(drafts, targets), torch.zeros(())
        for _ in range(nodes + 1):
            with torch.enable_grad():
                grown, valid, chance = policy(drafts, targets)
                ahead, wanted = Drafts.concatenate([grown] * _ROLLOUTS), np.tile(targets, _ROLLOUTS)
                for _ in range(_AHEAD):
                    with torch.no_grad():
                        ahead = policy(ahead, wanted)[0]
                both = score(Drafts.concatenate([grown, ahead]), np.concatenate([targets, wanted]))
                own, later = both[: len(targets)], both[len(targets) :].reshape(_ROLLOUTS, -1).mean(axis=0)
                reward = np.where(valid, own + later - 2 * now, -1).reshape(len(classes), -1)
                loss = loss - (torch.as_tensor(reward - reward.mean(axis=1, keepdims=True)).flatten() * chance).mean()
            kept = reward.ravel() > -_SLACK
            drafts, now = grown.where(kept, drafts), np.where(kept, own, now)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    seen, *columns = zip(*found, strict=True)
    return _scores(job, kit, _best(_Found(Drafts.concatenate(seen), *map(np.concatenate, columns))))


def _best(found: _Found) -> _Found:
    """For each class the different drafts that the model is surest of, the smaller first."""
    merit = found.probabilities - _SLACK * (found.drafts.edges >= 0).sum(axis=(1, 2)) / 2
    signatures, chosen = found.drafts.signatures(), []
    for target in np.unique(found.targets):
        rows = np.flatnonzero(found.targets == target)
        rows = rows[np.argsort(-merit[rows], kind="stable")]
        chosen += rows[np.sort(np.unique(signatures[rows], return_index=True)[1])[:_SHOWN]].tolist()
    return _Found(found.drafts.take(np.array(chosen)), found.targets[chosen], found.probabilities[chosen])


def _scores(job: Job, kit: Kit, best: _Found) -> Scores:
    classes, kinds = job.model.probabilities.shape[1], len(kit.nodes)
    on_nodes, on_edges = np.zeros((classes, kinds + 1)), np.zeros((classes, kinds, len(kit.edges), kinds))
    for own, edges, target, probability in zip(*best.drafts, *best[1:], strict=True):
        a, b = np.nonzero(edges >= 0)
        on_nodes[target, own] += probability / _SHOWN
        on_edges[target, own[a], edges[a, b], own[b]] += probability / _SHOWN
    graphs = job.graphs
    node_kinds, edge_kinds = kit.kinds_of(graphs)
    first, second = node_kinds[graphs.edge_index]
    return Scores(
        on_nodes[job.targets[graphs.node_graph], node_kinds],
        on_edges[job.targets[graphs.edge_graph], first, edge_kinds, second],
        prototypes=Prototypes(kit.graphs(best.drafts), best.targets, best.probabilities),
    )
