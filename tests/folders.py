"""Writes PyG molecules as a TU folder."""

import numpy as np
from planted import BONDS, ELEMENTS
from torch_geometric.data import Batch


def write_tu(folder, graphs):
    batch = Batch.from_data_list(graphs)
    files = {
        "A": batch.edge_index.T + 1,
        "graph_indicator": batch.batch + 1,
        "graph_labels": batch.y,
        "node_labels": batch.x.argmax(dim=1),
        "edge_labels": batch.edge_attr.argmax(dim=1),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, values in files.items():
        np.savetxt(folder / f"M_{name}.txt", values.numpy(), fmt="%d", delimiter=", ")
    schema = f'classes = ["inactive", "active"]\n[nodes]\nelement = {ELEMENTS}\n[edges]\nbond = {BONDS}\n'
    (folder / "schema.toml").write_text(schema)
    return folder
