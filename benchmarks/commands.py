"""Times whole commands, start-up included, with their peak memory. Needs GNNVET_DATA.

The yardstick is a process that loads the same model and molecules and predicts once with PyG's own loader.

    python benchmarks/commands.py
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

EXAMPLES = Path(__file__).parent.parent / "examples"
PREDICT = """
import sys, torch, gnnvet
from torch_geometric.loader import DataLoader
model = gnnvet.load_model(sys.argv[2])
with torch.no_grad():
    for b in DataLoader(gnnvet.to_pyg(sys.argv[1], schema=model.schema), batch_size=128):
        model(b.x, b.edge_index, b.edge_attr, b.batch)
"""


def measure(*arguments):
    """Seconds and megabytes."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1, 3):
        sys.exit(f"failed: {arguments}")
    return time.perf_counter() - start, usage.ru_maxrss / (1024**2 if sys.platform == "darwin" else 1024)


def main():
    data = Path(os.environ["GNNVET_DATA"])
    molecules, figures, files = data / "Mutagenicity", data / "kandinsky-symmetry", EXAMPLES / "mutagenicity"
    with tempfile.TemporaryDirectory() as scratch:
        gine, gin, out = (Path(scratch, name) for name in ("gine", "gin", "out"))
        schema, nitro = ["--schema", files / "schema.toml"], ["--expect", files / "expect.toml"]
        mirror, weights = ["--expect", EXAMPLES / "kandinsky/expect.toml"], data / "mutagenicity-pgexplainer"
        commands = {
            "--help": ["--help"],
            "demo": ["demo", "--out", out],
            "generate, 1,500 figures": ["generate", "symmetry", "--out", out / "figures"],
            "train GIN, 300 figures": ["train", figures, "--arch", "gin", "--out", gin],
            "check, 300 figures": ["check", figures, "--model", gin, *mirror, "--out", out],
            "train GINE, Mutagenicity": ["train", molecules, *schema, "--out", gine],
            "explain, Mutagenicity": ["explain", molecules, "--model", gine, "--out", out / "scores"],
            "check, Mutagenicity": ["check", molecules, "--model", gine, "--out", out],
            "check, Mutagenicity, with nitro": ["check", molecules, "--model", gine, *nitro, "--out", out],
            "rules, Mutagenicity": ["rules", molecules, *schema, "--out", out],
            "rules, Mutagenicity, with the GINE": ["rules", molecules, "--model", gine, "--out", out],
            "paper, with the GIN": ["paper", "--model", gin, "--out", out],
            "check, Mutagenicity, no model": [
                "check",
                molecules,
                *schema,
                *nitro,
                "--relevance",
                weights,
                "--out",
                out,
            ],
        }
        results = {name: measure("-m", "gnnvet", *command) for name, command in commands.items()}
        results["PyG predicts Mutagenicity once"] = unit = measure("-c", PREDICT, molecules, gine)
    print("| Command | Seconds | Ratio | Peak MB | Ratio |\n|---|---|---|---|---|")
    for name, (time_, memory) in results.items():
        print(f"| {name} | {time_:.1f} | {time_ / unit[0]:.2f} | {memory:.0f} | {memory / unit[1]:.2f} |")


if __name__ == "__main__":
    main()
