"""GCN (Kipf and Welling 2017), GIN (Xu et al. 2019) and GINE (Hu et al. 2020) for whole graphs."""

import typing
from typing import Annotated

import torch
from pydantic import BaseModel, ConfigDict, Field
from torch import Tensor, nn
from torch_geometric.nn import GCNConv, GINConv, GINEConv, global_add_pool, global_mean_pool
from torch_geometric.nn.conv.gcn_conv import gcn_norm

from gnnvet.graphs.schema import Schema

ARCHITECTURES = ("gcn", "gin", "gine")


class Config(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    arch: typing.Literal["gcn", "gin", "gine"]
    node_features: int = Field(ge=1, le=100_000)
    edge_features: int = Field(ge=0, le=100_000)
    classes: int = Field(ge=1, le=1000)
    """1 for a regression."""
    node_codes: tuple[Annotated[int, Field(ge=1, le=1000)], ...] = ()
    edge_codes: tuple[Annotated[int, Field(ge=1, le=1000)], ...] = ()
    """Where the features are integer codes, how many each column has."""
    hidden: int = Field(ge=1, le=4096)
    layers: int = Field(ge=1, le=32)


class Standardise(nn.Module):
    """Centres and scales the columns of the training data that are not 0 or 1 throughout."""

    mean: Tensor
    scale: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("scale", torch.ones(width))

    def fit(self, features: Tensor) -> None:
        features = features.reshape(len(features), len(self.mean)).float()
        if len(features) > 1:
            numeric = ((features != 0) & (features != 1)).any(dim=0) & (features.std(dim=0) > 0)
            self.mean, self.scale = features.mean(dim=0) * numeric, torch.where(numeric, features.std(dim=0), 1.0)

    def forward(self, features: Tensor) -> Tensor:
        return (features.reshape(len(features), len(self.mean)) - self.mean) / self.scale


class Codes(nn.Module):
    """Gives each value of each column a number of its own. A value beyond those of the training data gets the last."""

    last: Tensor
    start: Tensor

    def __init__(self, counts: tuple[int, ...]) -> None:
        super().__init__()
        self.register_buffer("last", torch.tensor(counts) - 1, persistent=False)
        self.register_buffer("start", (self.last + 1).cumsum(0) - self.last - 1, persistent=False)

    def fit(self, features: Tensor) -> None:
        pass

    def forward(self, codes: Tensor) -> Tensor:
        return codes.reshape(len(codes), len(self.last)).long().minimum(self.last) + self.start


class Classifier(nn.Module):
    """A model that ``train`` made. It knows its schema and the graphs that it was trained on."""

    def __init__(self, config: Config, schema: Schema) -> None:
        super().__init__()
        self.config, self.schema = config, schema
        self.trained_on: frozenset[str] = frozenset()
        """Fingerprints of the training and validation graphs."""
        self.scores: dict[str, float] = {}
        """Accuracy, or R² in regression, on the train, validation and test parts."""
        hidden = config.hidden
        self.nodes = Codes(config.node_codes) if config.node_codes else Standardise(config.node_features)
        self.edges = Codes(config.edge_codes) if config.edge_codes else Standardise(config.edge_features)
        self.embed: nn.Linear | nn.EmbeddingBag
        if config.node_codes:
            self.embed = nn.EmbeddingBag(sum(config.node_codes), hidden, mode="sum")
            nn.init.normal_(self.embed.weight, std=0.1)
        else:
            self.embed = nn.Linear(config.node_features, hidden)
        self.convolutions = nn.ModuleList(self._convolution() for _ in range(config.layers))
        self.norms = nn.ModuleList(nn.BatchNorm1d(hidden) for _ in range(config.layers))
        if config.classes == 1:
            self.target = Standardise(1)
        self.head = nn.Sequential(nn.Linear(hidden, hidden), nn.ReLU(), nn.Linear(hidden, config.classes))

    def _convolution(self) -> nn.Module:
        hidden = self.config.hidden
        if self.config.arch == "gcn":
            return GCNConv(hidden, hidden, normalize=False)
        update = nn.Sequential(nn.Linear(hidden, hidden), nn.ReLU(), nn.Linear(hidden, hidden))
        if self.config.arch == "gin":
            return GINConv(update, train_eps=True)
        return GINEConv(
            update, train_eps=True, edge_dim=sum(self.config.edge_codes) or max(self.config.edge_features, 1)
        )

    def forward(
        self, x: Tensor, edge_index: Tensor, edge_attr: Tensor | None = None, batch: Tensor | None = None
    ) -> Tensor:
        h = self.embed(self.nodes(x))
        structure: tuple[Tensor, ...] = (edge_index,)
        if self.config.arch == "gcn":
            structure = gcn_norm(edge_index, num_nodes=len(h), dtype=h.dtype)
        elif self.config.arch == "gine":
            edges = self.edges(edge_attr) if self.config.edge_features else h.new_zeros(edge_index.shape[1], 1)
            if self.config.edge_codes:
                edges = h.new_zeros(len(edges), sum(self.config.edge_codes)).scatter_(1, edges, 1)
            structure = (edge_index, edges)
        for convolution, norm in zip(self.convolutions, self.norms, strict=True):
            h = norm(convolution(h, *structure)).relu()
        outputs = self.head((global_mean_pool if self.config.arch == "gcn" else global_add_pool)(h, batch))
        return outputs * self.target.scale + self.target.mean if self.config.classes == 1 else outputs
