"""The command against programs that share no code with it: SciPy, h5py, openpyxl and Chromium."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("POLYAD_DATA", ROOT.parent / "shared/data")).resolve()
    assert folder.is_dir(), (
        f"{folder} is missing; POLYAD_DATA names the folder of real data"
    )
    return folder


@pytest.fixture(scope="session")
def binaries():
    subprocess.run(["cargo", "build", "--quiet", "--workspace"], cwd=ROOT, check=True)
    return ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug"


@pytest.fixture
def polyad(binaries, tmp_path, monkeypatch):
    """Runs the command in an empty folder, and returns what it says beside its result."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, code=0):
        done = subprocess.run(
            [binaries / "polyad", *map(str, arguments)],
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == code, done.stderr
        return done.stderr

    return run


@pytest.fixture
def read(polyad):
    """Returns the array `X` and its axes, as polyad understands them."""

    def convert(*arguments):
        polyad("convert", *arguments, "read.npz")
        return dict(np.load("read.npz"))

    return convert
