"""Keyword arguments, as the JSON of the options that they stand for. What is not given is left to its default."""

from __future__ import annotations

import json
import math
import numbers
import operator
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from typing import Any, TypeAlias, TypedDict

import numpy as np

from . import _native
from ._data import LETTERS, Array, Axis, Dataset, Mode, index_of, label_of

#: True or "all" for every mode, or some modes.
Modes: TypeAlias = bool | Mode | Iterable[Mode]
#: An index from 0, a label, a slice, or a list of those. Among labels, a slice is a range with both ends.
Levels: TypeAlias = int | float | str | slice | Iterable[int | float | str | slice]
Json: TypeAlias = dict[str, Any]


class Running(TypedDict, total=False):
    """Where work runs and who watches it. None of it changes the result.

    - `threads`: the number of threads; by default all cores.
    - `progress`: True to count on standard error, or a function of the pieces done and planned.
    - `executor`: Any `concurrent.futures` executor, or a Dask client, to run the starts, ranks or replicates on.
    """

    threads: int | None
    progress: bool | Callable[[int, int], object] | None
    executor: Executor | Any | None


class Options(Running, total=False):
    """The options of every model, with those of `Running`. A mode is an axis number from 0, its name, or its letter.

    - `nonneg`, `orthogonal`, `unimodal`: the modes whose loadings are not negative, are orthogonal, or have one peak
      per column.
    - `smooth`: per mode, the strength of a penalty on roughness.
    - `zeros`, `subspace`, `fixed`: per mode, a matrix: where the loadings are zero, what spans them, or what they
      are.
    - `weights`: a weight per cell; 0 masks it.
    - `samples`: the mode of the samples.
    - `missing`: a value that stands for "missing", a slice of such values, or a list of those.
    - `blank`, `blank_samples`: one or more blanks to subtract, or the samples of the data that are blanks.
    - `rayleigh`, `raman`, `raman_shift`, `cut_beyond`: the nanometres to cut either way of the scatter lines: one
      width, or one per order.
    - `keep`, `drop`: per mode, the levels that stay or go.
    - `normalize`: whether to scale each sample to sum of squares 1, and undo that in its scores.
    - `center`, `scale`: the modes to centre across, and then to scale within.
    - `starts`, `seed`, `tolerance`, `max_iterations`: the search, as on the command line.
    """

    nonneg: Modes | None
    orthogonal: Modes | None
    unimodal: Modes | None
    smooth: Mapping[Any, float] | None
    zeros: Mapping[Any, Any] | None
    subspace: Mapping[Any, Any] | None
    fixed: Mapping[Any, Any] | None
    weights: Any
    samples: Mode | None
    missing: float | slice | Iterable[float | slice] | None
    blank: Any
    blank_samples: Levels | None
    rayleigh: float | tuple[float, float] | None
    raman: float | tuple[float, float] | None
    raman_shift: float | None
    cut_beyond: bool | None
    keep: Mapping[Any, Levels] | None
    drop: Mapping[Any, Levels] | None
    normalize: bool | None
    center: Modes | None
    scale: Modes | None
    starts: int | None
    seed: int | None
    tolerance: float | None
    max_iterations: int | None


class ShiftOptions(Options, total=False):
    """The further options of the shifted models.

    - `shift_mode`, `shift_by`: the mode along which sources shift, and the one whose levels have their own shifts; by
      default 0 and 1.
    - `second_shift_mode`: a second mode that shifts; for images, their other direction.
    - `max_shift`: the largest shift, in levels either way.
    - `whole_shifts`, `synchronous`, `pure`, `stretch`: whether shifts are whole levels, sources move together,
      weights are all 1, and peaks also broaden.
    - `unshifted`: how many of the sources stay in place.
    """

    shift_mode: Mode | None
    shift_by: Mode | None
    second_shift_mode: Mode | None
    max_shift: float | None
    whole_shifts: bool | None
    synchronous: bool | None
    pure: bool | None
    stretch: bool | None
    unshifted: int | None


def given(**options: Any) -> Json:
    """Return the options that are not None."""
    return {name: value for name, value in options.items() if value is not None}


def to_json(options: Any) -> str:
    """Return options as JSON, with NumPy's numbers as Python's."""
    return json.dumps(options, allow_nan=False, default=lambda number: number.item())


def count(name: str, value: Any) -> Any:
    """Return a whole number that is not negative, or None."""
    if value is not None and (isinstance(value, bool) or not hasattr(value, "__index__")):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if value is not None and not 0 <= value < 2**64:
        raise ValueError(f"{name} is {'negative' if value < 0 else 'too large'}: {value}")
    return None if value is None else operator.index(value)


def number(name: str, value: Any) -> float | None:
    """Return a finite number, or None."""
    if value is not None and not math.isfinite(value):
        raise ValueError(f"{name} must be finite, not {value}")
    return None if value is None else float(value)


def flag(value: Any) -> bool | None:
    """Return a switch, or None."""
    return None if value is None else bool(value)


def several(value: Any) -> list[Any]:
    """Return the items of a collection, or else a list of the one value."""
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def letter(mode: Mode | None, axes: list[Axis]) -> str | None:
    """Return the letter of a mode, or None."""
    return None if mode is None else LETTERS[index_of(mode, axes)]


def modes(choice: Modes | None, axes: list[Axis]) -> Any:
    """Return a choice of modes, or None if there are none."""
    if choice is None or isinstance(choice, bool | np.bool_):
        return "all" if choice else None
    if isinstance(choice, str) and choice == "all":
        return choice
    items = [mode for mode, is_on in choice.items() if is_on] if isinstance(choice, Mapping) else several(choice)
    if len(items) == len(axes) and all(isinstance(item, bool | np.bool_) for item in items):
        items = list(np.flatnonzero(items))
    return [letter(mode, axes) for mode in items] or None


def nested(array: Array) -> Any:
    """Return an array as lists, with None for a missing value."""
    if np.isinf(array).any():
        raise ValueError("an array among the options is infinite; use NaN for a missing value")
    return np.where(np.isnan(array), np.array(None), array).tolist()


def stored(array: Array) -> Json:
    """Return an array of any number of modes."""
    return {"shape": array.shape, "values": nested(array.ravel())}


def rows(matrix: Any, axis: Axis) -> Any:
    """Return a matrix with a row per level of `axis`, matched by label where both have labels."""
    array = Dataset.of(matrix).arranged_like([(None, axis[1])])
    if array.ndim not in (1, 2):
        raise ValueError(f"a matrix has two axes, not {array.ndim}")
    return nested(array.reshape(len(array), -1))


def in_order_of(matrix: Dataset, axis: Axis) -> Array:
    """Return a matrix with its rows in the order of `axis`, where that has all their labels."""
    own = set(matrix.axes[0][1] or [])
    shared = [label for label in axis[1] or [] if label in own]
    return matrix.arranged_like([(None, shared)]) if own and own <= set(shared) else matrix.array


def picks(levels: Levels, axis: Axis, length: int) -> list[Any]:
    """Return some levels of a mode."""
    found: list[Any] = []
    # What xarray and pandas hold are coordinates, even if they are whole numbers.
    are_labels = hasattr(levels, "to_numpy")
    items = list(np.atleast_1d(levels.to_numpy())) if hasattr(levels, "to_numpy") else several(levels)
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != length:
            raise ValueError(f"a mask of {len(items)} values cannot pick among {length} levels")
        items, are_labels = list(np.flatnonzero(items)), False
    for item in items:
        if isinstance(item, slice) and axis[1] is not None:
            if item.step is not None or not all(isinstance(end or 0, numbers.Real) for end in (item.start, item.stop)):
                raise ValueError("a slice of labels is a range of numbers without a step; list the levels instead")
            found.append({"between": [number("a range", item.start), number("a range", item.stop)]})
        elif isinstance(item, slice):
            span = range(length)[item]
            ends = [(span[0], span[-1])] if span and span.step == 1 else zip(span, span, strict=True)
            found.extend({"indices": pair} for pair in ends)
        elif isinstance(item, int | np.integer) and not (are_labels and axis[1]):
            if not -length <= item < length:
                raise ValueError(f"index {item} is not among {length} levels; write a label as a float or as text")
            found.append({"indices": [item % length] * 2})
        else:
            found.append({"label": label_of(item)})
    return found


def cleaning(data: Dataset, options: Json) -> Json:
    """Take the options of cleaning out of `options`, all but the blank."""

    def levels(name: str) -> list[Any]:
        chosen = [(index_of(mode, data.axes), own) for mode, own in (options.pop(name, None) or {}).items()]
        found = [(LETTERS[axis], picks(own, data.axes[axis], data.array.shape[axis])) for axis, own in chosen]
        if name == "keep" and not all(own for _, own in found):
            raise ValueError("keep names no level of a mode")
        return found

    def widths(name: str) -> Any:
        value = options.pop(name, None)
        return None if value is None else [number(name, width) for width in np.broadcast_to(value, 2)]

    def values(own: Any) -> Json:
        ends = (own.start, own.stop) if isinstance(own, slice) else (own, own)
        return {"from": number("missing", ends[0]), "to": number("missing", ends[1])}

    shift, beyond = (
        number("raman_shift", options.pop("raman_shift", None)),
        flag(options.pop("cut_beyond", None)),
    )
    scatter = given(rayleigh=widths("rayleigh"), raman=widths("raman"), raman_shift=shift, beyond=beyond or None)
    missing = [values(own) for own in several(options.pop("missing", []))]
    return given(keep=levels("keep"), drop=levels("drop"), missing=missing, scatter=scatter or None)


def spec_of(data: Dataset, method: Callable[[Dataset, Json], Json], options: Json) -> str:
    """Return a whole spec. `method` takes its own options out of `options`, and none may be left."""
    for name in ("keep", "drop", "smooth", "zeros", "subspace", "fixed", "target", "transform"):
        if not isinstance(options.get(name, {}), Mapping):
            raise TypeError(f"{name} takes a dict by mode, such as {{0: ...}}")
    axes, spec = data.axes, method(data, options)
    spec |= given(
        cleaning=cleaning(data, options),
        samples=letter(options.pop("samples", None), axes),
        normalize=flag(options.pop("normalize", None)),
        tolerance=number("tolerance", options.pop("tolerance", None)),
        **{name: modes(options.pop(name, None), axes) for name in ("center", "scale")},
        **{name: count(name, options.pop(name, None)) for name in ("starts", "seed", "max_iterations")},
    )
    if "blank" in options:
        blanks = _native.conform(Dataset.of(options.pop("blank")), data, to_json(spec))
        spec["cleaning"]["blank"] = {"given": stored(blanks)}
    elif "blank_samples" in options:
        axis = _native.samples(data, to_json(spec))
        spec["cleaning"]["blank"] = {"samples": picks(options.pop("blank_samples"), axes[axis], data.array.shape[axis])}

    kinds = {"nonneg": "non-negative", "orthogonal": "orthogonal", "unimodal": "unimodal"}
    constraints: list[tuple[Any, Any]] = [(modes(options.pop(name, None), axes), kind) for name, kind in kinds.items()]
    for mode, strength in options.pop("smooth", {}).items():
        constraints.append(([letter(mode, axes)], {"smooth": number("smooth", strength)}))
    for kind in ("zeros", "subspace", "fixed"):
        for mode, matrix in options.pop(kind, {}).items():
            kept = _native.kept_axes(data, to_json(spec))[index_of(mode, axes)]
            constraints.append(([letter(mode, axes)], {kind: rows(matrix, kept)}))
    if options:
        raise TypeError(f"{next(iter(options))!r} is no option of this model, or does not go with the others")
    return to_json(spec | {"constraints": [pair for pair in constraints if pair[0]]})
