"""A fitted model, and what is done with one."""

from __future__ import annotations

import json
from collections.abc import Mapping
from functools import cached_property
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from . import _native
from ._data import LETTERS, Array, Axis, Dataset, Path, Table, as_array, counted_from_zero, index_of
from ._options import Levels, Running, count, flag, given, number, picks, stored, to_json
from ._result import Result
from ._running import running

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure
    from typing_extensions import Unpack


class Model:
    """Loadings with their labels, options and preparation: what `model.json` holds."""

    def __init__(self, native: _native.Model, originals: dict[str, Mapping[str, Any]] | None = None) -> None:
        self._native, self._originals = (
            native,
            counted_from_zero(native.outline()[5]) if originals is None else originals,
        )

    @cached_property
    def _outline(self) -> tuple[str, str, list[int], int, list[Axis], list[Axis]]:
        return self._native.outline()

    @property
    def name(self) -> str:
        """The kind of model, as on the command line."""
        return self._outline[0]

    @property
    def rank(self) -> int | list[int]:
        """The number of components, or that of each mode."""
        rank: int | list[int] = json.loads(self._outline[1])
        return rank

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the data, after cleaning."""
        return tuple(self._outline[2])

    @property
    def samples(self) -> int:
        """The axis of the samples."""
        return self._outline[3]

    @property
    def axes(self) -> list[Axis]:
        """The name and the labels of each mode."""
        return self._outline[4]

    @cached_property
    def tables(self) -> dict[str, Table]:
        """The loadings by the letter of their mode, and any `core`, `shifts`, `areas` and so on."""
        return Table.all_of(self._native.tables())

    @property
    def loadings(self) -> list[Any]:
        """Per mode, a matrix with a column per component.

        A mode that is left whole, or is one of an image, has None. The varying mode of PARAFAC2 has an array of
        slabs x levels x components. Shifted profiles run on past both ends of the data.
        """
        found = [self.tables[own].values if own in self.tables else None for own in LETTERS[: len(self.shape)]]
        if self.name == "parafac2":
            is_varying = [own is not None and own.shape[1] != self.rank for own in found]
            found = [
                np.stack(self._native.blocks()) if varies else own
                for own, varies in zip(found, is_varying, strict=True)
            ]
        return found

    @property
    def scores(self) -> Any:
        """The loadings of the samples, or None if their mode is left whole."""
        return self.loadings[self.samples]

    @property
    def core(self) -> Any:
        """The core of a Tucker model, or None."""
        return self._native.blocks()[0] if self.name == "tucker" else None

    @property
    def shifts(self) -> Any:
        """For a shifted model, samples x components. A positive shift moves a peak to a lower index."""
        return self.tables["shifts"].values if "shifts" in self.tables else None

    def __repr__(self) -> str:
        return f"<polyad.Model {self.name}, rank {self.rank}, of {'x'.join(map(str, self.shape))}>"

    def fitted(self, *, original_units: bool = False) -> Array:
        """Return the model's array, as it was fitted or with centring and scaling undone."""
        return self._native.fitted(original_units)

    def residuals(self, data: Any, *, original_units: bool = False) -> Array:
        """Return the prepared data less the model's array, given the raw data of the fit."""
        return self._native.residuals(Dataset.of(data), original_units)

    def to_pandas(self) -> dict[str, pd.DataFrame]:
        """Return each table as a DataFrame, indexed by the coordinates of its mode."""
        return {name: own.to_pandas(self._originals.get(own.row_title)) for name, own in self.tables.items()}

    def to_tensorly(self) -> Any:
        """Return a CP, PCA or INDSCAL model as TensorLy's CPTensor, and a Tucker model as its TuckerTensor."""
        import tensorly as tl

        if self.name not in ("cp", "pca", "indscal", "tucker"):
            raise ValueError(f"TensorLy has no tensor for {self.name}; use `loadings`")
        pairs = zip(self.loadings, self.shape, strict=True)
        factors = [tl.tensor(np.eye(levels) if own is None else own) for own, levels in pairs]
        if self.core is None:
            return tl.cp_tensor.CPTensor((None, factors))
        return tl.tucker_tensor.TuckerTensor((tl.tensor(self.core), factors))

    def plot(self) -> Figure:
        """Draw the loadings of each mode, and any shifts, with matplotlib."""
        from ._plot import draw

        return draw(self)

    def export(self, path: Path) -> None:
        """Write the tables as one `.npz`, `.mat` or `.xlsx` file."""
        self._native.export(path)

    def save(self, path: Path, *, force: bool = False) -> None:
        """Write `model.json` and the tables to a folder. One that is not empty needs `force`."""
        summary = json.dumps({"model": self.name, "rank": self.rank, "shape": self.shape})
        _native.save(
            path,
            force,
            SimpleNamespace(summary=summary, model=self._native, tables=[], arrays=[], archive=None, page=None),
        )


class Fit(Result, Model):
    """A model, with how well it fits and whether to believe it."""

    @cached_property
    def _native(self) -> Any:  # type: ignore[override]
        return self._stored

    @cached_property
    def tables(self) -> dict[str, Table]:
        """The model's tables, and any `alternative_*` or `schur_*` ones of the verdict."""
        return Table.all_of(self._native.tables() + self._outcome.tables())

    @property
    def model(self) -> Model:
        """The model alone, which holds neither the report nor the data."""
        return Model(self._native, self._originals)

    @property
    def loss(self) -> float:
        """The residual sum of squares over the observed cells, after preprocessing."""
        return np.inf if self.summary["loss"] is None else float(self.summary["loss"])

    @property
    def explained_percent(self) -> float:
        """The percentage of the sum of squares that the model explains."""
        return float(self.summary["explained_percent"])

    @property
    def converged(self) -> bool:
        """Whether the best start converged."""
        return bool(self.summary["converged"])

    @property
    def verdict(self) -> dict[str, Any]:
        """Whether to believe it: `point`, `unique`, a `summary` in words, and their grounds."""
        return dict(self.summary["verdict"])


def load(path: Path) -> Model:
    """Open a stored model: a folder that `save` or the command wrote, or its `model.json`."""
    return Model(_native.Model.load(path))


def loadings_of(solution: Any) -> list[Dataset]:
    """Return the matrices of a CP solution: a model, a list of matrices, or TensorLy's weights and factors."""
    if isinstance(solution, Model):
        if solution.name not in ("cp", "pca", "indscal"):
            raise ValueError(f"a sum of outer products is needed, and {solution.name} is none")
        return [Dataset(own, [axis, (None, None)]) for own, axis in zip(solution.loadings, solution.axes, strict=True)]
    parts = list(solution)
    if len(parts) == 2 and (parts[0] is None or np.ndim(parts[0]) == 1):
        first, *others = parts[1]
        parts = [first if parts[0] is None else as_array(first) * as_array(parts[0]), *others]
    return [Dataset.of(factor) for factor in parts]


def from_tensorly(tensor: Any) -> Model:
    """Return TensorLy's CPTensor or TuckerTensor as a model."""
    first, factors = tensor
    if first is None or np.ndim(first) == 1:
        return Model(_native.Model.adopt([own.array for own in loadings_of(tensor)], None))
    return Model(_native.Model.adopt([as_array(factor) for factor in factors], as_array(first)))


def with_weights(data: Any, weights: Any) -> tuple[Dataset, Array | None]:
    """Return the data, and their weights in the same order."""
    dataset = Dataset.of(data)
    weights = np.ma.filled(weights, 0) if isinstance(weights, np.ma.MaskedArray) else weights
    return dataset, None if weights is None else Dataset.of(weights).arranged_like(dataset.axes)


def validate(
    model: Model,
    data: Any,
    *,
    splits: int | None = None,
    jackknife: bool | None = None,
    bootstrap: int | None = None,
    resample: Literal["samples", "residuals"] | None = None,
    level: float | None = None,
    seed: int | None = None,
    weights: Any = None,
    **how: Unpack[Running],
) -> Result:
    """Find outliers, and judge a model by split halves, the jack-knife and the bootstrap.

    `data` are those of the fit. All three kinds of resampling run unless some are given. The result has `findings`,
    `outliers`, `split_half`, `jackknife` and `bootstrap`, and tables such as `B_lower` and `B_upper`.
    """
    counts = {"splits": splits, "bootstrap": bootstrap, "seed": seed}
    options = given(jackknife=flag(jackknife), resample=resample, level=number("level", level))
    options |= given(**{name: count(name, value) for name, value in counts.items()})
    dataset, weights = with_weights(data, weights)
    with running(dataset, weights, **how) as run:
        return Result(model._native.validate(dataset, weights, to_json(options), run), dataset)


def predict(
    model: Model,
    data: Any,
    *,
    known: Any = None,
    standards: Literal["fitted", "new"] | None = None,
    blank: Any = None,
    blank_samples: Levels | None = None,
    weights: Any = None,
    threads: int | None = None,
) -> Result:
    """Score new samples under a model. The result has `scores`, `samples`, and any `shifts` or `concentrations`.

    `known` has a column per analyte and a row per sample, matched by label or else by position, with NaN where
    unknown. `standards` says whether those are fitted or new samples, where both have the same labels. A `blank`
    or `blank_samples` replaces the model's. Samples that are flagged raise a DoubtWarning.
    """
    dataset, weights = with_weights(data, weights)
    own_blank: dict[str, Any] | None = None
    if blank is not None:
        own_blank = {"given": stored(model._native.conformed(Dataset.of(blank)))}
    elif blank_samples is not None:
        own_blank = {"samples": picks(blank_samples, dataset.axes[model.samples], dataset.array.shape[model.samples])}
    table = None if known is None else Dataset.of(known)
    are_counted = model._outline[5][model.samples][1] is None and all(labels is None for _, labels in dataset.axes)
    if table and are_counted and getattr(known, "iloc", None) is not None and known.index.dtype.kind in "iu":
        table.axes[0] = (None, [str(index + 1) for index in known.index])
    if table and table.array.ndim == 1:
        table = Dataset(table.array[:, None], [*table.axes, (None, None)])
    with running(dataset, weights, threads) as run:
        result = Result(model._native.predict(dataset, weights, to_json(own_blank), (table, standards), run), dataset)
    result._warn(2)
    return result


def compare(model: Model, other: Model | dict[Any, Any]) -> Result:
    """Pair a model's components with another's, or with reference spectra by mode. The result has `matches`."""
    if isinstance(other, Model):
        return Result(model._native.compare(other._native))
    if not isinstance(other, dict):
        raise TypeError("the other side is a model, or a dict of matrices by mode; see from_tensorly")
    return Result(
        model._native.compare_with([(index_of(mode, model.axes), Dataset.of(own)) for mode, own in other.items()])
    )
