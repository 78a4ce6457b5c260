import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def planted():
    """Positive loadings of rank 3, and their 20x12x9 array with a little noise."""
    random = np.random.default_rng(0)
    factors = [random.random((levels, 3)) ** 2 for levels in (20, 12, 9)]
    return factors, np.einsum("ir,jr,kr->ijk", *factors) + 0.002 * random.normal(size=(20, 12, 9))


@pytest.fixture
def array(planted):
    return planted[1]


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs the installed command in an empty folder, and returns its JSON."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        words = [Path(sys.executable).with_name("polyad"), *line.split(), "--json"]
        return json.loads(subprocess.run(words, capture_output=True, check=True).stdout)

    return run
