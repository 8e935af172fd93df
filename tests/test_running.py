"""Clusters, interrupted runs and full disks."""

import os
import signal
import sqlite3
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from distributed import Client, LocalCluster
from folders import write_tu
from planted import NITRO, SCHEMA, THIO, Planted, labelled, molecules

import gnnvet
from gnnvet.work import PROGRESS_FILE

GRAPHS = labelled(molecules(300, together=1), Planted())
OPTIONS = {"schema": SCHEMA, "expect": NITRO, "forbid": THIO}


class Troubled(Planted):
    """Once some calls have been made, it does what GNNVET_TROUBLE names. A file there is made by a worker that dies."""

    calls = 0

    def forward(self, x, edge_index, edge_attr, batch):
        Troubled.calls += 1
        trouble = os.environ.get("GNNVET_TROUBLE", "") * (Troubled.calls > 70)
        if trouble == "raise":
            raise RuntimeError("out of luck")
        if trouble == "interrupt":
            os.kill(os.getpid(), signal.SIGINT)
        elif trouble == "kill" or (trouble and not Path(trouble).exists() and Path(trouble).touch() is None):
            os.kill(os.getpid(), signal.SIGKILL)
        return super().forward(x, edge_index, edge_attr, batch)


@pytest.mark.slow
def test_a_cluster_gives_the_same_report_although_a_worker_is_killed(tmp_path):
    environment = {"GNNVET_TROUBLE": str(tmp_path / "died"), "PYTHONPATH": str(Path(__file__).parent)}
    local = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path, "silence_logs": 50}
    options = OPTIONS | {"all_graphs": True}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, env=environment, **local) as cluster,
        Client(cluster) as client,
    ):
        report = gnnvet.check(Troubled(), GRAPHS, scheduler=cluster.scheduler_address, **options)
        relevance = gnnvet.explain(Troubled(), GRAPHS, explainer="saliency", scheduler=client)
    assert (tmp_path / "died").exists()
    assert report.to_dict() == gnnvet.check(Planted(), GRAPHS, **options).to_dict()
    assert np.array_equal(relevance.edges, gnnvet.explain(Planted(), GRAPHS, explainer="saliency").edges)


def test_all_graphs_on_request():
    graphs = molecules(2400)
    usual, every = (
        gnnvet.check(Planted(), graphs, schema=SCHEMA, expect=NITRO, explainer=[], all_graphs=a) for a in (False, True)
    )
    assert (usual.passed, every.passed) == (True, True)
    assert usual.findings.data.edited < 900
    assert every.findings.data.edited == every["nitro"].matches == 1200
    assert "up to 1,200 of the 2,400 graphs" in repr(every)


@pytest.fixture
def arguments(tmp_path):
    data = write_tu(tmp_path / "data", GRAPHS)
    return [
        "check",
        data,
        "--schema",
        data / "schema.toml",
        "--model",
        "test_running:Troubled",
        "--out",
        tmp_path / "out",
    ]


@pytest.mark.parametrize(("trouble", "code"), [("kill", -signal.SIGKILL), ("interrupt", 130)])
def test_a_stopped_run_resumes_to_the_same_report(arguments, command, tmp_path, trouble, code):
    environment = os.environ | {"GNNVET_TROUBLE": trouble, "PYTHONPATH": str(Path(__file__).parent)}
    run = subprocess.run(
        [sys.executable, "-m", "gnnvet", *arguments], env=environment, capture_output=True, text=True, check=False
    )
    assert (run.returncode, "Traceback" in run.stderr) == (code, False)
    assert {path.name.removesuffix("-journal") for path in (tmp_path / "out").iterdir()} == {PROGRESS_FILE}
    reports, calls = [], []
    for _ in ("resumed", "anew"):
        Troubled.calls = 0
        assert command(*arguments).code == 0
        reports.append((tmp_path / "out/report.json").read_text())
        calls.append(Troubled.calls)
    assert (reports[0] == reports[1], calls[0] < calls[1] - 30) == (True, True)
    assert not (tmp_path / "out" / PROGRESS_FILE).exists()


def test_the_work_of_another_model_is_not_taken(tmp_path):
    """On these graphs the two predict the same, and they have the same code and no weights."""
    nitro, thio = Planted(), Planted(lambda nitro, thio: thio)
    outcomes = [
        gnnvet.check(model, GRAPHS, resume=tmp_path, explainer=[], **OPTIONS).outcome for model in (nitro, thio)
    ]
    assert outcomes == ["passed", "failed"]


@pytest.mark.parametrize("trouble", ["raise", "disk", "progress"])
def test_a_failure_is_named_and_loses_nothing(arguments, command, tmp_path, monkeypatch, trouble):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/report.json").write_text("earlier")
    Troubled.calls, connect = 0, sqlite3.connect

    def full(path, content):
        raise OSError(28, os.strerror(28))

    def small(*arguments, **options):
        database = connect(*arguments, **options)
        database.execute("pragma max_page_count = 4")
        return database

    if trouble == "raise":
        monkeypatch.setenv("GNNVET_TROUBLE", trouble)
    else:
        monkeypatch.setattr(*{"disk": (Path, "write_bytes", full), "progress": (sqlite3, "connect", small)}[trouble])
    run = command(*arguments)
    says = {"raise": "out of luck", "disk": "No space left", "progress": "disk is full"}[trouble]
    assert (run.code, says in run.err) == (2, True)
    assert {path.name for path in (tmp_path / "out").iterdir()} <= {"report.json", PROGRESS_FILE}
    assert (tmp_path / "out/report.json").read_text() == "earlier"


def test_a_device_that_is_not_there(arguments, command):
    run = command(*arguments, "--device", f"cuda:{torch.cuda.device_count()}")
    assert (run.code, "cannot be used" in run.err) == (2, True)


def test_ctrl_c_inside_a_kernel_is_no_crash(command, monkeypatch):
    def kernel(**_):
        raise SystemError("returned a result with an exception set") from KeyboardInterrupt()

    monkeypatch.setattr("gnnvet.cli.app", kernel)
    run = command("check")
    assert (run.code, run.err) == (130, "")
