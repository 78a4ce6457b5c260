"""Times every model, constraint and verb on three sizes, through the command and the installed package.

Usage: survey.py POLYAD [WORD...]. Only cases whose name holds one of the words are run.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import polyad
from numpy.typing import NDArray

Array = NDArray[np.float64]
Shape = tuple[int, ...]
RANDOM = np.random.default_rng(20270104)


def noisy(signal: Array, missing: float = 0.0) -> Array:
    data = signal + 0.05 * signal.std() * RANDOM.normal(size=signal.shape)
    return np.where(RANDOM.random(data.shape) < missing, np.nan, data)


def peaks(levels: int, centres: Array, width: float) -> Array:
    return np.exp(-0.5 * ((np.arange(levels)[:, None] - centres) / width) ** 2)


def trilinear(shape: Shape, rank: int = 4, missing: float = 0.0) -> Array:
    factors = [RANDOM.random((levels, rank)) ** 2 for levels in shape]
    if len(shape) == 3 and rank == 4:
        factors[1] = peaks(shape[1], np.linspace(0.25, 0.75, rank) * shape[1], 0.1 * shape[1])
    operands: list[Any] = [part for mode, own in enumerate(factors) for part in (own, [mode, 9])]
    return noisy(np.einsum(*operands, list(range(len(shape))), optimize=True), missing)


def symmetric(shape: Shape) -> Array:
    points = RANDOM.normal(size=(shape[0], 4))
    data = noisy(np.einsum("ir,jr,kr->ijk", points, points, RANDOM.random((shape[2], 4))))
    return data + data.transpose(1, 0, 2)


def drifting(shape: Shape, together: bool = False) -> Array:
    spectra = RANDOM.random((shape[2], 3)) ** 3 if len(shape) == 3 else np.ones((1, 3))
    shifts = RANDOM.uniform(-3, 3, (shape[1], 1 if together else 3))
    centres = shape[0] / 2 + np.array([-8, 0, 8]) + shifts
    slabs = [peaks(shape[0], own, 3.5) * RANDOM.uniform(0.3, 2, 3) @ spectra.T for own in centres]
    return noisy(np.stack(slabs, 1).reshape(shape))


def images(shape: Shape) -> Array:
    centres = np.array([[0.4, 0.6], [0.55, 0.4]]) * shape[0] + RANDOM.uniform(-2, 2, (shape[1], 2, 2))
    blobs = [[peaks(shape[0], along, 2.0) for along in own] for own in centres]
    return noisy(np.stack([down * RANDOM.uniform(0.5, 2, 2) @ across.T for down, across in blobs], 1))


CUBES: list[Shape] = [(13, 17, 7), (47, 83, 29), (101, 181, 61)]
RUNS: list[Shape] = [(40, 9, 7), (70, 30, 25), (140, 90, 42)]
Make = Callable[[Shape], Array]
# The name, the data, their sizes, the model, its rank, and its options.
FITS: list[tuple[str, Make, list[Shape], str, int, dict[str, Any]]] = [
    ("cp", trilinear, CUBES, "cp", 4, {}),
    ("cp non-negative", trilinear, CUBES, "cp", 4, {"nonneg": "all"}),
    ("cp unimodal", trilinear, CUBES, "cp", 4, {"unimodal": "B"}),
    ("cp orthogonal", trilinear, CUBES, "cp", 4, {"orthogonal": "A"}),
    ("cp smooth", trilinear, CUBES, "cp", 4, {"smooth": {"B": 4}}),
    ("cp long mode", trilinear, [(900, 7, 5), (9000, 7, 5), (90000, 7, 5)], "cp", 4, {}),
    ("cp five modes", trilinear, [(5, 4, 6, 3, 4), (11, 9, 12, 8, 10), (17, 15, 19, 13, 16)], "cp", 4, {}),
    (
        "cp rank above a mode",
        partial(trilinear, rank=9),
        [(13, 17, 4), (83, 91, 4), (260, 290, 4)],
        "cp",
        9,
        {},
    ),
    ("cp 90 % missing", partial(trilinear, missing=0.9), [(23, 21, 19), *CUBES[1:]], "cp", 4, {}),
    ("cp pure noise", lambda shape: RANDOM.normal(size=shape), CUBES, "cp", 4, {}),
    ("pca", trilinear, [(30, 20), (400, 250), (1300, 800)], "pca", 4, {}),
    ("pca non-negative", trilinear, [(30, 20), (400, 250), (1300, 800)], "pca", 4, {"nonneg": "all"}),
    ("tucker", trilinear, CUBES, "tucker", 4, {}),
    ("tucker non-negative", trilinear, CUBES, "tucker", 4, {"nonneg": "all"}),
    ("tucker 30 % missing", partial(trilinear, missing=0.3), CUBES, "tucker", 4, {}),
    ("indscal", symmetric, [(9, 9, 8), (45, 45, 50), (100, 100, 100)], "indscal", 4, {}),
    ("parafac2", partial(drifting, together=True), RUNS, "parafac2", 3, {}),
    ("parafac2 non-negative", partial(drifting, together=True), RUNS, "parafac2", 3, {"nonneg": "all"}),
    ("sfa", drifting, [(40, 20), (70, 70), (140, 350)], "sfa", 3, {}),
    ("shifted-cp", drifting, RUNS, "shifted-cp", 3, {}),
    ("shifted-tucker", drifting, RUNS, "shifted-tucker", 3, {}),
    ("spatial", images, [(16, 8, 16), (24, 20, 24), (40, 72, 40)], "spatial", 2, {}),
]
# Each verb as a command line and as a call, on a stored CP fit.
VERBS: list[tuple[str, Callable[[Array, polyad.Fit], object]]] = [
    ("select cp x.npy --max-rank 6", lambda data, fit: polyad.select(data, 6)),
    ("select tucker x.npy --max-rank 5", lambda data, fit: polyad.select(data, 5, "tucker")),
    ("validate model x.npy", lambda data, fit: polyad.validate(fit, data)),
    ("predict model x.npy", lambda data, fit: polyad.predict(fit, data)),
    ("compare model model", lambda data, fit: polyad.compare(fit, fit)),
    ("check x.npy model", lambda data, fit: polyad.check(data, fit)),
    ("export model --fitted fitted.npy", lambda data, fit: fit.fitted()),
]


def timed(call: Callable[[], object]) -> float:
    """Returns milliseconds: the least of three, unless one takes long."""
    times: list[float] = []
    while len(times) < 3 and sum(times) < 300:
        began = time.perf_counter()
        call()
        times.append(1e3 * (time.perf_counter() - began))
    return min(times)


def command(line: str) -> tuple[float, float, dict[str, Any]]:
    """Returns milliseconds, peak megabytes by GNU time, and the result."""
    began = time.perf_counter()
    words = ["/usr/bin/time", "--format=%M", BINARY, *line.split(), "--json"]
    done = subprocess.run(words, capture_output=True, check=True)
    return 1e3 * (time.perf_counter() - began), int(done.stderr.split()[-1]) / 1024, json.loads(done.stdout)


def report(name: str, line: str, arrays: list[Array], call: Callable[[Array], Callable[[], object]]) -> None:
    python = []
    for data in arrays:
        np.save("x.npy", data)
        python.append(timed(call(data)))
    wall, memory, result = command(line)
    rust = f"{1e3 * sum(result['seconds'].values()):.0f}" if "seconds" in result else ""
    passes = python[-1] / timed(lambda: np.vdot(arrays[-1], arrays[-1]))
    growth = python[-1] / python[-2] * 10 * arrays[-2].size / arrays[-1].size
    cells = [*(f"{own:.{1 if own < 10 else 0}f}" for own in python), rust, f"{wall:.0f}", f"{memory:.0f}"]
    print("|", " | ".join([name, *cells, f"{growth:.1f}", f"{passes:.0f}"]), "|", flush=True)


def fit_call(model: str, rank: int, options: dict[str, Any], data: Array) -> Callable[[], object]:
    return partial(getattr(polyad, model.replace("-", "_")), data, rank, **options)


def verb_call(verb: Callable[[Array, polyad.Fit], object], data: Array) -> Callable[[], object]:
    fit = polyad.cp(data, 4)
    fit.save("model", force=True)
    return partial(verb, data, fit)


BINARY, WORDS = os.path.abspath(sys.argv[1]), sys.argv[2:] or [""]
warnings.simplefilter("ignore", polyad.DoubtWarning)
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    print("| case | small | usual | large | Rust | command | MB | growth | passes |\n|---|" + "--:|" * 8)
    for number, (name, make, shapes, model, rank, options) in enumerate(FITS):
        if any(word in name for word in WORDS):
            RANDOM = np.random.default_rng(number)
            flags = " ".join(f"--{key} {'B=4' if key == 'smooth' else own}" for key, own in options.items())
            line = f"fit {model} x.npy --rank {rank} {flags}"
            report(name, line, [make(shape) for shape in shapes], partial(fit_call, model, rank, options))
    for line, verb in VERBS:
        if any(word in line for word in WORDS):
            RANDOM = np.random.default_rng(0)
            name = " ".join(line.split()[: 2 if line.startswith("select") else 1])
            report(name, line, [trilinear(shape) for shape in CUBES], partial(verb_call, verb))
