import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
import torch
from hypothesis import HealthCheck, settings
from playwright.sync_api import sync_playwright

from gnnvet import cli

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
torch.set_num_threads(1)


def program(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    if found is None:
        (pytest.fail if os.environ.get("GNNVET_REQUIRE_TOOLS") else pytest.skip)(f"{names[0]} is not installed")
    return found


@pytest.fixture(scope="session")
def prolog():
    """Runs a goal in SWI-Prolog on some files, and gives the lines it printed. Any warning fails the test."""
    swipl = program("swipl")

    def run(goal, *files):
        command = [swipl, "-q", "-g", "set_stream(user_output, encoding(utf8))", "-g", goal, "-t", "halt", *files]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=False)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.splitlines()

    return run


@pytest.fixture(scope="session")
def chromium():
    return program("chromium", "chromium-browser", "google-chrome")


@pytest.fixture
def browser(chromium):
    """Opens a file in Chromium. The page may make no further request, log nothing, and must fit a narrow screen."""
    requests, messages, opened = [], [], []
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=quiet).new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", messages.append)
        page.on("pageerror", messages.append)

        def visit(path):
            opened.append(path.as_uri())
            page.goto(path.as_uri())
            return page

        yield visit
        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert (requests, messages) == (opened, [])


@pytest.fixture(scope="session")
def public_data():
    if not os.environ.get("GNNVET_DATA"):
        pytest.skip("GNNVET_DATA is not set")
    return Path(os.environ["GNNVET_DATA"])


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).parent.parent / "examples"


class Run(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs the gnnvet command in this process."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["gnnvet", *map(str, arguments)])
        monkeypatch.setenv("COLUMNS", "200")
        with pytest.raises(SystemExit) as exit_:
            cli.main()
        return Run(exit_.value.code, *capsys.readouterr())

    return run
