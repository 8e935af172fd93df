"""The arguments and options that commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

DataArgument = Annotated[Path, Argument(metavar="DATA", help="Molecules, a table of nodes, or a folder of graphs.")]
LabelOption = Annotated[str | None, Option(metavar="COLUMN", help="The column of a table that holds the label.")]
GroupOption = Annotated[str | None, Option(metavar="COLUMN", help="The slide, patient or scaffold: it is never split.")]
JoinOption = Annotated[str | None, Option(metavar="HOW", help="Joins points: knn:5, radius:30, delaunay, delaunay:50.")]
FeaturizeOption = Annotated[
    str | None, Option(metavar="FUNCTION", help="package.module:function from SMILES or an RDKit molecule to Data.")
]
SchemaOption = Annotated[Path | None, Option(metavar="FILE", help="schema.toml: names for attributes and classes.")]
SeedOption = Annotated[int, Option(min=0, help="The same seed gives the same result.")]
RebuildOption = Annotated[
    str | None, Option(metavar="FUNCTION", help="package.module:function that recomputes derived features.")
]
ReportArgument = Annotated[Path, Argument(help="A folder that check wrote, or its report.json.")]
DeviceOption = Annotated[str | None, Option(metavar="NAME", help="Where the model runs, such as cuda.")]
SchedulerOption = Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler on which to work.")]
TaskOption = Annotated[int | None, Option(min=0, help="Which of several outputs and labels, counting from 0.")]
WeightsOption = Annotated[Path | None, Option(metavar="FILE", help="A state dict or safetensors file for the factory.")]
FactsOption = Annotated[bool, Option("--facts", help="Also write facts.pl, the graphs in Prolog.")]
LearnerOption = Annotated[str, Option(metavar="NAME", help="embedded, or aleph: its pack, or the file in ALEPH_PL.")]
TimeLimitOption = Annotated[float, Option(metavar="SECONDS", help="For each of Aleph's tasks.")]
ExportOption = Annotated[
    list[str] | None,
    Option(metavar="FORMAT", help="Also write each learning task for aleph or popper. May be repeated."),
]
MODEL_OPTION = Option("--model", metavar="MODEL", help="A folder that train wrote, or package.module:factory.")
PATTERNS = "symmetry, horizontal-symmetry, red, triangle, two-pairs or deformation."
EXPLAINERS = (
    "integrated_gradients, saliency, occlusion, gnnexplainer, pgexplainer, gnn_lrp, motifexplainer, graphlime, "
    "pgm_explainer, xgnn, random, or package.module:name of your own."
)
