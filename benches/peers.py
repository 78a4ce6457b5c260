"""Times the other libraries on one problem, for `cargo xtask bench`.

The job arrives as JSON in the first argument, and the timing of each method leaves as a line of JSON.
A method gets ten starts and the loosest tolerance at which its best start comes within 1e-5 of the
target loss. Only its fitting is on the clock.
"""

import json
import logging
import sys
import warnings
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from string import ascii_lowercase
from time import perf_counter
from typing import Any

import numpy as np
import pygenten
import pyttb
from matcouply.decomposition import parafac2_aoadmm
from numpy.typing import NDArray
from tensorly import decomposition, tucker_to_tensor
from tensorly.parafac2_tensor import parafac2_to_slices

STARTS = 10
MOST_ITERATIONS = 5000

Array = NDArray[np.float64]
# A method fits from a numbered start to a tolerance. It returns a function that builds the fitted array.
Method = Callable[[int, float], Callable[[], Array]]


@dataclass
class Job:
    file: str
    model: str
    rank: list[int]
    non_negative: bool
    samples_first: bool
    target: float
    patience: float


@dataclass
class Timing:
    method: str
    seconds: float
    loss: float
    arrived: bool
    extrapolated: bool


def cp_array(weights: Array, factors: list[Array]) -> Array:
    modes = ascii_lowercase[: len(factors)]
    formula = f"z,{','.join(mode + 'z' for mode in modes)}->{modes}"
    return np.asarray(np.einsum(formula, weights, *factors, optimize=True))


def cp_methods(data: Array, job: Job) -> Iterator[tuple[str, Method]]:
    (rank,) = job.rank
    missing = np.isnan(data)
    cells = np.nan_to_num(data)
    mask = {"mask": 1.0 - missing} if missing.any() else {}

    def factors(start: int) -> list[Array]:
        random = np.random.default_rng(start)
        return [np.asfortranarray(random.normal(size=(levels, rank))) for levels in data.shape]

    def with_tensorly(line_search: bool, start: int, tolerance: float) -> Callable[[], Array]:
        first = (np.ones(rank), factors(start))
        model = decomposition.parafac(
            cells, rank, MOST_ITERATIONS, init=first, tol=tolerance, linesearch=line_search, **mask
        )
        return lambda: cp_array(model.weights, model.factors)

    yield "TensorLy", partial(with_tensorly, False)
    yield "TensorLy, line search", partial(with_tensorly, True)
    if mask:
        return
    tensor = pyttb.tensor(np.asfortranarray(data))

    def with_toolbox(fit: Callable[..., Any], name: str, start: int, tolerance: float) -> Callable[[], Array]:
        first = pyttb.ktensor(factors(start))
        options = {name: tolerance, "maxiters": MOST_ITERATIONS, "printitn": 0}
        model = fit(tensor, rank=rank, init=first, **options)[0]
        return lambda: cp_array(model.weights, model.factor_matrices)

    yield "pyttb", partial(with_toolbox, pyttb.cp_als, "stoptol")
    # This kernel is far faster on dense arrays than GenTen's default.
    yield "GenTen", partial(with_toolbox, partial(pygenten.cp_als, mttkrp_method=pygenten.MttkrpPhan), "tol")


def tucker_methods(data: Array, job: Job) -> Iterator[tuple[str, Method]]:
    tensor = pyttb.tensor(np.asfortranarray(data))

    def with_tensorly(start: int, tolerance: float) -> Callable[[], Array]:
        options = {"init": "random", "random_state": start, "n_iter_max": MOST_ITERATIONS}
        return partial(tucker_to_tensor, decomposition.tucker(data, job.rank, tol=tolerance, **options))

    def with_toolbox(start: int, tolerance: float) -> Callable[[], Array]:
        np.random.seed(start)
        model, *_ = pyttb.tucker_als(tensor, job.rank, tolerance, MOST_ITERATIONS, printitn=0)
        return lambda: np.asarray(model.full().data)

    yield "TensorLy", with_tensorly
    yield "pyttb", with_toolbox


def parafac2_methods(data: Array, job: Job) -> Iterator[tuple[str, Method]]:
    (rank,) = job.rank
    axis = 0 if job.samples_first else 1
    slabs = [np.ascontiguousarray(slab) for slab in np.moveaxis(data, axis, 0)]

    def with_tensorly(line_search: bool, start: int, tolerance: float) -> Callable[[], Array]:
        model = decomposition.parafac2(
            slabs, rank, MOST_ITERATIONS, tol=tolerance, random_state=start, linesearch=line_search
        )
        return lambda: np.stack(parafac2_to_slices(model), axis)

    def with_matcouply(start: int, tolerance: float) -> Callable[[], Array]:
        model = parafac2_aoadmm(
            slabs, rank, non_negative=True, n_iter_max=MOST_ITERATIONS, tol=tolerance, random_state=start
        )
        return lambda: np.stack(model.to_matrices(), axis)

    if job.non_negative:
        yield "MatCoupLy", with_matcouply
    else:
        yield "TensorLy", partial(with_tensorly, False)
        yield "TensorLy, line search", partial(with_tensorly, True)


METHODS = {"cp": cp_methods, "tucker": tucker_methods, "parafac2": parafac2_methods}


def time_to_answer(name: str, method: Method, data: Array, job: Job) -> Timing:
    """Tightens the tolerance until the method arrives, or one start alone exhausts our patience."""
    for exponent in range(4, 14, 2):
        spent, best, done = 0.0, np.inf, 0
        while done < STARTS and spent < job.patience:
            began = perf_counter()
            fitted = method(done, 10.0**-exponent)
            spent += perf_counter() - began
            best = min(best, float(np.nansum(np.square(data - fitted()))))
            done += 1
        timing = Timing(name, spent / done * STARTS, best, best <= job.target * (1 + 1e-5), done < STARTS)
        if timing.arrived or done == 1:
            break
    return timing


def one_parafac2_start(data: Array, job: Job) -> Timing:
    """No peer fits shifted models. The yardstick is what users run in their place, for 500 iterations."""
    slabs = [np.ascontiguousarray(slab) for slab in np.moveaxis(data, 1, 0)]
    began = perf_counter()
    model = decomposition.parafac2(slabs, job.rank[0], 500, tol=1e-30, random_state=0)
    seconds = perf_counter() - began
    loss = float(np.sum(np.square(data - np.stack(parafac2_to_slices(model), 1))))
    return Timing("TensorLy's PARAFAC2, one start", seconds, max(loss, job.target), True, False)


def plain_sweeps(data: Array, job: Job) -> Timing:
    """Times one sweep of plain alternating least squares, with no check of convergence."""
    sweeps = 2000
    began = perf_counter()
    decomposition.parafac(data, job.rank[0], n_iter_max=sweeps, init="random", tol=0, random_state=0)
    return Timing("TensorLy", (perf_counter() - began) / sweeps, 0.0, arrived=True, extrapolated=False)


def main() -> None:
    warnings.simplefilter("ignore")
    logging.disable()
    job = Job(**json.loads(sys.argv[1]))
    data = np.load(job.file)
    if timer := {"shifted-cp": one_parafac2_start, "sweeps": plain_sweeps}.get(job.model):
        print(json.dumps(asdict(timer(data, job))))
        return
    for name, method in METHODS[job.model](data, job):
        print(json.dumps(asdict(time_to_answer(name, method, data, job))), flush=True)


if __name__ == "__main__":
    main()
