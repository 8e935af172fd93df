"""Commands that make data, schemas and models."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import gnnvet
from gnnvet.cli.common import load, model_of, show, tell, working
from gnnvet.cli.options import (
    PATTERNS,
    DataArgument,
    GroupOption,
    JoinOption,
    LabelOption,
    SchemaOption,
    SeedOption,
    TaskOption,
    WeightsOption,
)
from gnnvet.errors import InputError


def demo(
    out: Annotated[Path, Option(metavar="DIR", help="Gets a folder for each model.")] = Path("out/demo"),
    seed: SeedOption = 0,
) -> None:
    """Train three accurate models, and tell the sound one from the others."""
    with working(out) as track:
        from gnnvet.demo import RECIPES, run_demo

        results = list(run_demo(seed=seed, track=track))
        for name, model, report in results:
            gnnvet.save_model(model, out / name / "model")
            report.save(out / name)
    for name, _, report in results:
        typer.secho(f"{name}: {RECIPES[name].story}", bold=True, underline=True)
        show(report, out / name)
        typer.echo()


def generate(
    pattern: Annotated[str, Argument(metavar="PATTERN", help=PATTERNS)],
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")],
    count: Annotated[int, Option(min=1, max=100_000, help="Figures in each class.")] = 500,
    shortcut: Annotated[str | None, Option(help="A colour or shape to plant in the true class.")] = None,
    counterfactuals: Annotated[bool, Option(help="Also write figures that break one condition each.")] = True,
    images: Annotated[bool, Option(help="Write a PNG beside each CSV.")] = True,
    model: Annotated[str | None, Option(metavar="MODEL", help="With deformation: plot this model's response.")] = None,
    weights: WeightsOption = None,
    seed: SeedOption = 0,
) -> None:
    """Generate Kandinsky figures, with the expectation that decides them."""
    with working(out) as track:
        from gnnvet.datasets.kandinsky import folder, generate
        from gnnvet.files import write_files

        if out.exists() and any(out.iterdir()):
            raise InputError(f"{out} is not empty; new figures would mix with what is there")
        if model is not None and pattern != "deformation":
            raise InputError("--model goes with the pattern deformation only")
        network, classes = model_of(model, weights), ("true", "false", "counterfactual")[: 2 + counterfactuals]
        figures = generate.generate(pattern, count, classes=classes, shortcut=shortcut, seed=seed)
        files = folder.folder_files(figures, images=images, track=track) | {
            "expect.toml": generate.expectation(pattern)
        }
        response = None
        if network is not None:
            response = gnnvet.deformation_response(network, count=count, shortcut=shortcut, seed=seed)
        write_files(out, files | (response.files() if response else {}))
    amounts = ", ".join(f"{len(part)} {name}" for name, part in figures.items())
    typer.echo(f"Wrote figures ({amounts}) and expect.toml to {out}")
    if response:
        show(response, out)


def init(
    data: DataArgument,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the two files.")] = Path(),
    schema: SchemaOption = None,
    label: LabelOption = None,
    group: GroupOption = None,
    join: JoinOption = None,
    graph: Annotated[str | None, Option(metavar="COLUMN", help="The column that tells a node's graph.")] = None,
    task: TaskOption = None,
    seed: SeedOption = 0,
) -> None:
    """Write a schema.toml and an expect.toml to start from, and list the conditions that rules may use."""
    with working(out):
        from gnnvet.datasets.starter import starter
        from gnnvet.files import write_files

        given = gnnvet.Schema() if schema is None else gnnvet.Schema.load(schema)
        given = given.model_copy(update={"graph": graph or given.graph})
        dataset = load(data, None, schema=given, label=label, group=group, join=join, task=task)
        files, conditions = starter(dataset)
        kept = [name for name in files if (out / name).exists()]
        write_files(out, {name: text for name, text in files.items() if name not in kept})
    lines = [f"  {text:40} {values}".rstrip() for text, values in conditions]
    lines += [f"{'Kept your' if name in kept else 'Wrote'} {out / name}" for name in files]
    tell(dataset, "\n".join([f"{len(dataset):,} graphs. Rules may use:", *lines]))


def train(
    data: DataArgument,
    out: Annotated[Path, Option(metavar="MODEL", help="The folder for the model.")] = Path("out/model"),
    arch: Annotated[str, Option(help="gcn, gin or gine.")] = "gine",
    schema: SchemaOption = None,
    label: LabelOption = None,
    group: GroupOption = None,
    join: JoinOption = None,
    task: TaskOption = None,
    epochs: Annotated[int | None, Option(min=1, help="By default, as many as make about 1,500 steps.")] = None,
    hidden: Annotated[int, Option(min=1, help="The width of each layer.")] = 64,
    layers: Annotated[int, Option(min=1, help="Message-passing layers.")] = 3,
    seed: SeedOption = 0,
) -> None:
    """Train a model on 70% of the graphs; 10% choose the epoch and 20% test it."""
    with working(out) as track:
        dataset = load(data, None, schema=schema, label=label, group=group, join=join, task=task)
        model = gnnvet.train(
            dataset, arch=arch.lower(), epochs=epochs, hidden=hidden, layers=layers, seed=seed, track=track
        )
        gnnvet.save_model(model, out)
    measure = "Accuracy" if dataset.values is None else "R²"
    tell(
        dataset, f"{measure}: {', '.join(f'{part} {score:.1%}' for part, score in model.scores.items())}\nModel: {out}"
    )
