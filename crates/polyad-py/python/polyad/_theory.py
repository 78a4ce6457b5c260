"""Uniqueness, simplicity, rank and the shift operator."""

from __future__ import annotations

import json
from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any, Literal, TypeAlias

import numpy as np

from . import _native
from ._data import Array, Dataset, Mode, as_array, index_of
from ._model import Model, loadings_of
from ._options import count, several
from ._result import Result
from ._running import Run

Distribution: TypeAlias = Literal["normal", "uniform", "goe", "definite"]


def _with_archive(outcome: _native.Outcome, name: str) -> Result:
    result = Result(outcome)
    result._archive = name
    return result


def simplify(
    subject: Any,
    *,
    method: Literal["closed", "simplimax", "orthonormal", "hesse"] | None = None,
    weight: int | None = None,
    pattern: Any = None,
    general: bool = False,
    keep: Mode | Iterable[Mode] = (),
    starts: int | None = None,
    seed: int | None = None,
) -> Result:
    """Transform an array, a matrix of loadings, or a Tucker or PCA model to a form with many zeros.

    The goal is the lightest form, or a `method`, a `weight` or a `pattern`. `general` lets symmetric slices lose their
    symmetry, and the modes in `keep` stay as they are. The result has `H`, `S`, `T`, `U`, `weight` and `minimal`, and
    for a model, `simplified`.
    """
    data = subject if isinstance(subject, Model) else Dataset.of(subject)
    goal = SimpleNamespace(
        method=method, general=bool(general), keep=[index_of(mode, data.axes) for mode in several(keep)]
    )
    goal.weight, goal.starts, goal.seed = (
        count("weight", weight),
        count("starts", starts),
        count("seed", seed),
    )
    goal.pattern = None if pattern is None else as_array(pattern)
    outcome = (
        data._native.simplify(goal, Run()) if isinstance(data, Model) else _native.simplify(data.array, goal, Run())
    )
    result = _with_archive(outcome, "simple.npz")
    result._originals = data._originals if isinstance(data, Model) else {}
    result._warn(2)
    return result


def rank(array: Any, *, decompose: bool = False, seed: int | None = None) -> Result:
    """Find the rank of a three-way array. The result has `rank` and `certainty`; with `decompose`, `A`, `B`, `C`."""
    return _with_archive(_native.rank(as_array(array), decompose, count("seed", seed), Run()), "decomposition.npz")


def generic_rank(shape: tuple[int, int, int], *, symmetric: bool = False) -> int:
    """Return the rank that almost every complex array of this shape has, and the least typical rank of real ones."""
    return _native.generic_rank(shape, symmetric)


def typical_ranks(
    shape: tuple[int, int, int],
    *,
    symmetric: bool = False,
    distribution: Distribution | None = None,
    draws: int | None = None,
    seed: int | None = None,
) -> list[dict[str, Any]]:
    """Return each `rank` that random arrays of this shape have, with its `frequency` and `certainty`."""
    sampling = (distribution, count("draws", draws), count("seed", seed))
    return list(json.loads(_native.typical_ranks(shape, symmetric, sampling, Run())))


def tautology(
    pattern: Any,
    *,
    symmetric: bool = False,
    distribution: Distribution | None = None,
    draws: int | None = None,
    seed: int | None = None,
) -> dict[str, Any]:
    """Estimate how often random arrays can be transformed to a pattern of zeros. If always, `tautology` is true."""
    sampling = (distribution, count("draws", draws), count("seed", seed))
    return dict(json.loads(_native.reach(as_array(pattern), symmetric, sampling, Run())))


def uniqueness(loadings: Any) -> Result:
    """Say whether a CP solution is unique. The result has `answer` and `condition`; after a no, other loadings."""
    return _with_archive(_native.uniqueness([own.array for own in loadings_of(loadings)]), "alternative.npz")


def k_rank(matrix: Any) -> dict[str, Any]:
    """Return the bounds `at_least` and `at_most` on Kruskal's rank, which mostly agree, with its margin."""
    return dict(json.loads(_native.k_rank(as_array(matrix))))


def shift(
    array: Any,
    by: Any,
    ends: Literal["shrinking", "wrapping", "sliding", "unbounded"],
    *,
    axis: int = 0,
    margin: int | None = None,
) -> Array:
    """Shift every fibre along `axis`, so that `y[i] = x[i + by]`. `by` is broadcast against the other axes.

    At the ends, the result is missing (shrinking), comes round (wrapping), is shorter by `margin` (sliding) or is
    longer by `margin` (unbounded).
    """
    data, amounts = Dataset.of(array), as_array(by)
    place, others = index_of(axis, data.axes), data.array.ndim - 1
    amounts = np.expand_dims(amounts.reshape((1,) * (others - amounts.ndim) + amounts.shape), place)
    return _native.shift(data.array, as_array(amounts), place, ends, count("margin", margin))
