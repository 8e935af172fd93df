"""Times each feature as a command and as a Python program, start-up included, with its peak memory. Needs GNNVET_DATA.

The yardstick is a process that loads a model and Mutagenicity, and predicts once with PyG's own loader.

    python benchmarks/commands.py [WORD ...]

With words, only the rows that have one of them run; models are trained as they are needed.
"""

import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

EXAMPLES = Path(__file__).parent.parent / "examples"
PREDICT = """
import sys, torch, gnnvet
from torch_geometric.loader import DataLoader
model = gnnvet.load_model(sys.argv[2])
with torch.no_grad():
    for b in DataLoader(gnnvet.to_pyg(sys.argv[1], schema=model.schema), batch_size=128):
        model(b.x, b.edge_index, b.edge_attr, b.batch)
"""
PROGRAMS = {
    "train": "g.save_model(g.train(data, **options), out)",
    "explain": "g.explain(model, data, **options)",
    "check": "g.check(model, data, **options).save(out)",
    "rules": "g.learn_rules(data, model=model, **options).save(out)",
    "repair": "g.save_model(g.repair(model, data, **options), out)",
    "paper": "g.run_paper(model=model).save(out)",
    "freeze": "g.load_report(data).freeze()",
}
KEYWORDS = {"group": "groups", "all": "all_graphs"}


class Job(NamedTuple):
    command: str
    data: object
    options: dict

    def arguments(self):
        flags = (part for name, value in self.options.items() for part in (f"--{name}", value) if part is not True)
        return ["-m", "gnnvet", self.command, *filter(None, [self.data]), *flags]

    def program(self):
        options = {KEYWORDS.get(k, k): v if v is True else str(v) for k, v in self.options.items()}
        model, out = options.pop("model", None), options.pop("out")
        given = f"data, out, options = {str(self.data)!r}, {out!r}, {options!r}"
        loaded = f"g.load_model({model!r})" if model else None
        return ["-c", f"import gnnvet as g; {given}; model = {loaded}; {PROGRAMS[self.command]}"]


def measure(*arguments):
    """Seconds and megabytes."""
    start = time.perf_counter()
    with tempfile.TemporaryFile() as said:
        process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=said)
        _, status, usage = os.wait4(process.pid, 0)
        said.seek(0)
        if os.waitstatus_to_exitcode(status) not in (0, 1, 3) or b"Traceback" in said.read():
            sys.exit(f"failed: {arguments}")
    return time.perf_counter() - start, usage.ru_maxrss / (1024**2 if sys.platform == "darwin" else 1024)


def jobs(data, scratch):
    def job(command, source=None, **options):
        return Job(command, source, {"out": scratch / command} | options)

    molecules, figures, glands = data / "Mutagenicity", data / "kandinsky-symmetry", data / "pT1-glands"
    zinc, many = data / "benzene/benzene_smiles.csv", scratch / "many.csv"
    header, *rows = zinc.read_text().splitlines(keepends=True)
    many.write_text(header + "".join(islice(cycle(rows), 100_000)))
    gine, kandinsky, rings, cells = (scratch / name for name in ("gine", "kandinsky", "rings", "cells"))
    schema, cell_schema = EXAMPLES / "mutagenicity/schema.toml", EXAMPLES / "pT1-glands/schema.toml"
    nitro, mirror, benzene = (EXAMPLES / name / "expect.toml" for name in ("mutagenicity", "kandinsky", "benzene"))
    weights = data / "mutagenicity-pgexplainer"
    return {
        "--help": Job("--help", None, {}),
        "demo": job("demo"),
        "generate, 1,500 figures": job("generate", "symmetry"),
        "train, 300 figures": job("train", figures, out=kandinsky),
        "check, 300 figures": job("check", figures, model=kandinsky, expect=mirror),
        "repair, 300 figures": job("repair", figures, model=kandinsky, expect=mirror),
        "paper, with that model": job("paper", model=kandinsky),
        "rules, pictures": job("rules", data / "kandinsky-images/onered"),
        "train, Mutagenicity": job("train", molecules, schema=schema, out=gine),
        "explain, Mutagenicity": job("explain", molecules, model=gine),
        "check, Mutagenicity": job("check", molecules, model=gine),
        "check, Mutagenicity, no model": job("check", molecules, schema=schema, expect=nitro, relevance=weights),
        "freeze": job("freeze", scratch / "check"),
        "rules, Mutagenicity": job("rules", molecules, schema=schema),
        "train, 520 glands": job("train", glands, schema=cell_schema, arch="gin", group="image", out=cells),
        "check, 520 glands": job("check", glands, model=cells),
        "init, 12,000 SMILES": job("init", zinc),
        "train, 12,000 SMILES": job("train", zinc, out=rings),
        "check, 12,000 SMILES": job("check", zinc, model=rings, expect=benzene),
        "check, 100,000 SMILES": job("check", many, model=rings, expect=benzene),
        "check, 100,000 SMILES, --all": job("check", many, model=rings, expect=benzene, all=True),
    }


def main(*words):
    data = Path(os.environ["GNNVET_DATA"])
    with tempfile.TemporaryDirectory() as scratch:
        listed = jobs(data, Path(scratch))
        makers = {job.options["out"]: job for job in listed.values() if job.command == "train"}

        def made(model):
            if model is not None and not model.exists():
                measure(*makers[model].arguments())
            return model

        unit = measure("-c", PREDICT, data / "Mutagenicity", made(Path(scratch, "gine")))
        print("| Job | Command, s | Ratio | Peak MB | Ratio | Python, s |\n|---|---|---|---|---|---|")
        print(f"| PyG predicts Mutagenicity once | {unit[0]:.1f} | 1 | {unit[1]:.0f} | 1 | |")
        for name, job in listed.items():
            if not words or any(word in name for word in words):
                made(job.options.get("model"))
                seconds, memory = measure(*job.arguments())
                twice = job.command in PROGRAMS and "all" not in job.options
                python = f"{measure(*job.program())[0]:.1f}" if twice else ""
                figures = f"{seconds:.1f} | {seconds / unit[0]:.2f} | {memory:.0f} | {memory / unit[1]:.2f}"
                print(f"| {name} | {figures} | {python} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
