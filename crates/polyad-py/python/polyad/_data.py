"""Arrays with their labels, on the way in and on the way out."""

from __future__ import annotations

import datetime
import json
import operator
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

Array: TypeAlias = NDArray[np.float64]
Path: TypeAlias = str | os.PathLike[str]
#: A mode's name and its labels, where it has them.
Axis: TypeAlias = tuple[str | None, list[str] | None]
#: An axis number from 0, a mode's name, or its letter.
Mode: TypeAlias = int | str

LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"


class FromZero(Mapping[str, Any]):
    """The indices that stand for the levels of a mode without labels, which polyad numbers from 1."""

    def __getitem__(self, label: str) -> int:
        if not label.lstrip("-").isdigit():
            raise KeyError(label)
        return int(label) - 1

    def __iter__(self) -> Iterator[str]:
        return iter(())

    def __len__(self) -> int:
        return 0


def _padded(slabs: Any) -> Any:
    """Return a list of matrices with missing rows added to the short ones, and anything else as it is."""
    if not (isinstance(slabs, list | tuple) and slabs and all(getattr(own, "ndim", 0) == 2 for own in slabs)):
        return slabs
    longest = max(map(len, slabs))
    return [np.pad(as_array(own), [(0, longest - len(own)), (0, 0)], constant_values=np.nan) for own in slabs]


def as_array(values: Any) -> Array:
    """Return float64 cells that lie together in memory, with NaN under a mask. Such an array is not copied."""
    if hasattr(values, "iloc"):
        kinds = {dtype.kind for dtype in np.atleast_1d(values.dtypes)}
        if kinds & set("Mmc"):
            raise TypeError("a table of real numbers is needed, without dates or complex numbers")
        values = values.to_numpy(np.float64, na_value=np.nan)
    elif not isinstance(values, np.ndarray):
        if isinstance(values, Mapping) or not (
            isinstance(values, Sequence | int | float) or hasattr(values, "__array__")
        ):
            raise TypeError(f"an array is needed, not a {type(values).__name__}")
        # A list may hold masked arrays.
        values = np.ma.asanyarray(_padded(values))
    if values.dtype.kind not in "fiubO":
        raise TypeError(f"an array of real numbers is needed, not one of {values.dtype}")
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(np.float64, copy=False), np.nan)
    array = np.asarray(values, dtype=np.float64)
    return array if array.flags.forc and array.flags.aligned else array.copy(order="C")


def label_of(value: Any) -> str:
    """Return a coordinate as text, a whole number without its point."""
    if isinstance(value, np.datetime64 | datetime.date) and not getattr(value, "tzinfo", None):
        return str(np.datetime_as_string(np.datetime64(value), unit="auto"))
    is_whole = isinstance(value, float | np.floating) and abs(float(value)) < 1e15 and value == int(value)
    return str(int(value)) if is_whole else str(value)


def coordinates_of(labels: Sequence[str], originals: Mapping[str, Any]) -> list[Any]:
    """Return labels as what they were made from, or as numbers where that loses nothing."""
    if all(label in originals for label in labels):
        return [originals[label] for label in labels]
    try:
        numbers = [float(label) for label in labels]
    except ValueError:
        return list(labels)
    if any(label_of(number) != label for number, label in zip(numbers, labels, strict=True)):
        return list(labels)
    return [int(number) for number in numbers] if all(map(float.is_integer, numbers)) else numbers


def index_of(mode: Mode, axes: Sequence[Axis]) -> int:
    """Return the axis number of a mode."""
    names = [name for name, _ in axes]
    if isinstance(mode, str):
        for known in (names, list(LETTERS[: len(axes)])):
            if mode in known:
                return known.index(mode)
    elif not isinstance(mode, bool) and -len(axes) <= operator.index(mode) < len(axes):
        return operator.index(mode) % len(axes)
    named = "".join(f", {name!r}" for name in names if name)
    raise ValueError(f"there is no mode {mode!r}: the modes are 0 to {len(axes) - 1}{named}")


def counted_from_zero(axes: Sequence[Axis]) -> dict[str, Mapping[str, Any]]:
    """Return the coordinates of the modes that have no labels, by their titles."""
    return {name or letter: FromZero() for (name, labels), letter in zip(axes, LETTERS, strict=False) if labels is None}


@dataclass(eq=False)
class Dataset:
    """An array with a name and labels per mode, as `read` returns it. NumPy takes it as its array."""

    array: Array
    axes: list[Axis]
    #: How the files were understood.
    description: str = ""
    #: Per name of a mode, the coordinate that each label stands for.
    originals: dict[str, Mapping[str, Any]] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, data: Any) -> Dataset:
        """Take a Dataset, an xarray DataArray, a pandas table, or anything that NumPy takes."""
        if isinstance(data, Dataset):
            return cls(as_array(data.array), data.axes, data.description, data.originals)
        if hasattr(data, "dims") and hasattr(data, "coords"):
            array = as_array(data.values)
            named = [(dim, data.coords[dim].values if dim in data.coords else None) for dim in data.dims]
        elif hasattr(data, "iloc"):
            table = data.to_frame() if data.ndim == 1 else data
            # pandas counts rows from 0 unasked, which is no label.
            is_count = [type(own).__name__ == "RangeIndex" and own.start == 0 and own.step == 1 for own in table.axes]
            array, pairs = as_array(table), zip(table.axes, is_count, strict=True)
            named = [(own.name, None if counts else own.to_numpy()) for own, counts in pairs]
        else:
            array = as_array(data)
            return cls(array, [(None, None)] * array.ndim)
        dataset = cls(array, [])
        for (name, values), letter in zip(named, LETTERS, strict=False):
            labels = None if values is None else [label_of(value) for value in values]
            dataset.axes.append((None if name is None else str(name), labels))
            if labels is not None and values is not None:
                dataset.originals[letter if name is None else str(name)] = dict(zip(labels, values, strict=True))
        return dataset

    def coordinates(self) -> dict[str, Mapping[str, Any]]:
        """Return, per title of a mode, what its labels stand for."""
        return counted_from_zero(self.axes) | self.originals

    def arranged_like(self, axes: list[Axis]) -> Array:
        """Return the array with its modes and levels in the order of `axes`, as far as both have labels."""
        return self.array if all(axis == (None, None) for axis in self.axes) else _native.arrange(self, axes)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.array, dtype) if copy else np.asarray(self.array, dtype)

    def to_xarray(self) -> xr.DataArray:
        """Return it as a DataArray. Modes without a name get their letter."""
        import xarray as xr

        dims = [name or letter for (name, _), letter in zip(self.axes, LETTERS, strict=False)]
        pairs = zip(dims, self.axes, strict=True)
        coords = {dim: coordinates_of(own, self.originals.get(dim, {})) for dim, (_, own) in pairs if own}
        return xr.DataArray(self.array, coords, dims)


class Table(NamedTuple):
    """A named matrix with labelled rows and columns: what a CSV file of a result holds."""

    name: str
    row_title: str
    rows: list[str]
    columns: list[str]
    values: Array

    @classmethod
    def all_of(cls, plain: Iterable[tuple[str, str, list[str], list[str], Array]]) -> dict[str, Table]:
        """Return tables by name. They are read-only, since changing them would not change the model."""
        tables = {own[0]: cls(*own) for own in plain}
        for table in tables.values():
            table.values.flags.writeable = False
        return tables

    def to_pandas(self, originals: Mapping[str, Any] | None = None) -> pd.DataFrame:
        """Return it as a DataFrame. `originals` gives the coordinate that each label stands for."""
        import pandas as pd

        index = pd.Index(
            coordinates_of(self.rows, {} if originals is None else originals), name=self.row_title, tupleize_cols=False
        )
        return pd.DataFrame(self.values, index, self.columns, copy=True)


def read(path: Path | Iterable[Path], *, axes: Mapping[int, Iterable[Any]] | None = None, **options: Any) -> Dataset:
    """Read a file, a folder, or a list of files with a sample each, as the command does.

    `axes` gives labels by axis number. The other options are the command's: `variable`, `include_all`, `matrix`,
    `labelled`, `side_by_side`, `stacked`, `columns`, `value`, `separator`, `decimal`, `transpose`, `names` and `mask`.
    """
    paths = [path] if isinstance(path, str | os.PathLike) else list(path)
    options["axes"] = [(axis, [label_of(value) for value in values]) for axis, values in (axes or {}).items()]
    return Dataset(*_native.read(paths, json.dumps(options, default=os.fspath)))
