"""The models."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, SupportsIndex, TypeAlias

from . import _native
from ._data import Dataset, Mode, as_array, index_of
from ._model import Fit, loadings_of, with_weights
from ._options import (
    Json,
    Modes,
    Options,
    Running,
    ShiftOptions,
    count,
    flag,
    given,
    in_order_of,
    letter,
    nested,
    number,
    several,
    spec_of,
    stored,
)
from ._result import Result
from ._running import running

if TYPE_CHECKING:
    from typing_extensions import Unpack

#: One number for all modes, or one per mode with None to leave it whole.
Ranks: TypeAlias = SupportsIndex | Sequence[SupportsIndex | None]
Criterion: TypeAlias = Literal["varimax", "quartimax"]


def _components(rank: Any) -> Any:
    if rank is None:
        raise TypeError("rank must be a whole number, not None")
    return count("rank", rank)


def _per_mode(rank: Ranks, data: Dataset) -> list[int | None]:
    ranks = [count("rank", own) for own in several(rank)]
    return ranks * len(data.axes) if len(ranks) == 1 else ranks


def _rotations(data: Dataset, options: Json) -> list[Any]:
    axes, rotations = data.axes, []
    if "rotate" in options:
        chosen = options.pop("rotate_modes", [])
        modes = range(len(axes)) if chosen is True else [] if chosen is False else several(chosen)
        rotations.append(json.loads(_native.rotation(options.pop("rotate"), [index_of(mode, axes) for mode in modes])))
    for mode, target in options.pop("target", {}).items():
        rotations.append(
            {
                "procrustes": {
                    "mode": letter(mode, axes),
                    "target": nested(in_order_of(Dataset.of(target), axes[index_of(mode, axes)])),
                }
            }
        )
    for mode, by in options.pop("transform", {}).items():
        rotations.append({"given": {"mode": letter(mode, axes), "by": nested(as_array(by))}})
    return rotations


def _roles(data: Dataset, options: Json) -> Json:
    varying, slabs = (letter(options.pop(name, None), data.axes) for name in ("shift_mode", "shift_by"))
    return given(varying=varying, slabs=slabs)


def _cp(rank: Any, data: Dataset, options: Json) -> Json:
    return {"model": "cp", "rank": _components(rank)}


def _pca(rank: Any, data: Dataset, options: Json) -> Json:
    rotation, *others = _rotations(data, options) or [None]
    if others:
        raise ValueError("pca takes one rotation")
    return {"model": "pca", "rank": _components(rank), "rotation": rotation}


def _tucker(rank: Any, data: Dataset, options: Json) -> Json:
    pattern = stored(as_array(options.pop("core_pattern"))) if "core_pattern" in options else None
    own = given(
        hosvd=flag(options.pop("hosvd", None)),
        non_negative_core=flag(options.pop("nonneg_core", None)),
        core_pattern=pattern,
    )
    return {"model": "tucker", "rank": _per_mode(rank, data), "rotations": _rotations(data, options)} | own


def _indscal(rank: Any, data: Dataset, options: Json) -> Json:
    return {"model": "indscal", "rank": _components(rank)} | given(
        route="through-cp" if options.pop("through_cp", None) else None,
        subjects=letter(options.pop("subjects", None), data.axes),
        dissimilarities=flag(options.pop("dissimilarities", None)),
    )


def _parafac2(rank: Any, data: Dataset, options: Json) -> Json:
    return {"model": "parafac2", "rank": _components(rank), "roles": _roles(data, options)}


def _shifted(family: str, rank: Any, data: Dataset, options: Json) -> Json:
    size = _per_mode(rank, data) if family == "tucker" else _components(rank)
    return {"model": "shifted", "family": {family: size}, "roles": _roles(data, options)} | given(
        second_mode=letter(options.pop("second_shift_mode", None), data.axes),
        max_shift=number("max_shift", options.pop("max_shift", None)),
        unshifted=count("unshifted", options.pop("unshifted", None)),
        **{name: flag(options.pop(name, None)) for name in ("whole_shifts", "synchronous", "pure", "stretch")},
    )


METHODS: dict[str, Callable[[Any, Dataset, Json], Json]] = {
    "cp": _cp,
    "pca": _pca,
    "tucker": _tucker,
    "indscal": _indscal,
    "parafac2": _parafac2,
    "sfa": partial(_shifted, "sfa"),
    "shifted_cp": partial(_shifted, "cp"),
    "shifted_tucker": partial(_shifted, "tucker"),
    "spatial": partial(_shifted, "spatial"),
}


def _call(
    verb: Callable[..., _native.Outcome], model: str, data: Any, rank: Any, options: Mapping[str, Any]
) -> tuple[Any, ...]:
    """Return the outcome, the data and the weights."""
    method, own = METHODS.get(model.replace("-", "_")), given(**options)
    if method is None:
        raise ValueError(f"there is no model {model!r}; the models are {', '.join(METHODS)}")
    dataset, weights = with_weights(data, own.pop("weights", None))
    how = {name: own.pop(name, None) for name in Running.__annotations__}
    spec = spec_of(dataset, partial(method, rank), own)
    with running(dataset, weights, **how) as run:
        return verb(dataset, weights, spec, run), dataset, weights


def _fit(model: str, data: Any, rank: Any, options: Mapping[str, Any]) -> Fit:
    fit = Fit(*_call(_native.fit, model, data, rank, options))
    fit._warn(3)
    return fit


def cp(data: Any, rank: SupportsIndex, **options: Unpack[Options]) -> Fit:
    """Fit CP, also called PARAFAC, to an array of three or more modes. The options are those of `Options`.

    `data` is a NumPy array, an xarray DataArray or what `read` returns. NaN and masked cells are missing. A doubtful
    verdict raises a DoubtWarning, and bad input a ValueError.
    """
    return _fit("cp", data, rank, options)


def pca(
    data: Any,
    rank: SupportsIndex,
    *,
    rotate: Criterion | None = None,
    rotate_modes: Modes | None = None,
    target: Mapping[Any, Any] | None = None,
    **options: Unpack[Options],
) -> Fit:
    """Fit principal components to a matrix or, with constraints, resolve curves. Nothing is centred unasked.

    `rotate` turns the loadings of `rotate_modes` to simple structure, and `target` a mode's towards a matrix.
    """
    return _fit("pca", data, rank, dict(options, rotate=rotate, rotate_modes=rotate_modes, target=target))


def tucker(
    data: Any,
    rank: Ranks,
    *,
    hosvd: bool | None = None,
    nonneg_core: bool | None = None,
    core_pattern: Any = None,
    rotate: Criterion | None = None,
    rotate_modes: Modes | None = None,
    target: Mapping[Any, Any] | None = None,
    transform: Mapping[Any, Any] | None = None,
    **options: Unpack[Options],
) -> Fit:
    """Fit a core and loadings. A rank of None leaves that mode whole.

    `hosvd` truncates the higher-order SVD instead. The core is zero wherever `core_pattern` is. `rotate` makes the
    core and the loadings of `rotate_modes` simple; `target` and `transform` turn a mode towards or by a matrix.
    """
    core = {"hosvd": hosvd, "nonneg_core": nonneg_core, "core_pattern": core_pattern}
    turns = {"rotate": rotate, "rotate_modes": rotate_modes, "target": target, "transform": transform}
    return _fit("tucker", data, rank, {**options, **core, **turns})


def indscal(
    data: Any,
    rank: SupportsIndex,
    *,
    dissimilarities: bool | None = None,
    through_cp: bool | None = None,
    subjects: Mode | None = None,
    **options: Unpack[Options],
) -> Fit:
    """Fit CP to symmetric slices, one per subject. `dissimilarities` are first converted to scalar products."""
    return _fit(
        "indscal",
        data,
        rank,
        dict(options, dissimilarities=dissimilarities, through_cp=through_cp, subjects=subjects),
    )


def parafac2(
    data: Any,
    rank: SupportsIndex,
    *,
    shift_mode: Mode | None = None,
    shift_by: Mode | None = None,
    **options: Unpack[Options],
) -> Fit:
    """Fit profiles along `shift_mode` that vary over `shift_by`: by default axes 0 and 1. Short slabs end in NaN."""
    return _fit("parafac2", data, rank, dict(options, shift_mode=shift_mode, shift_by=shift_by))


def sfa(data: Any, rank: SupportsIndex, **options: Unpack[ShiftOptions]) -> Fit:
    """Fit sources that each shift by their own amount, to a matrix. The options are those of `ShiftOptions`."""
    return _fit("sfa", data, rank, options)


def shifted_cp(data: Any, rank: SupportsIndex, **options: Unpack[ShiftOptions]) -> Fit:
    """Fit shifted sources with further modes, such as spectra. The options are those of `ShiftOptions`."""
    return _fit("shifted_cp", data, rank, options)


def shifted_tucker(data: Any, rank: Ranks, **options: Unpack[ShiftOptions]) -> Fit:
    """Fit shifted profiles with a Tucker core. The options are those of `ShiftOptions`."""
    return _fit("shifted_tucker", data, rank, options)


def spatial(data: Any, rank: SupportsIndex, **options: Unpack[ShiftOptions]) -> Fit:
    """Fit images that shift in their plane. The options are those of `ShiftOptions`."""
    return _fit("spatial", data, rank, options)


def select(data: Any, max_rank: Ranks, model: str = "cp", **options: Any) -> Result:
    """Scan the ranks of a model, with its options. The result has `recommended_rank`, `reasons` and `candidates`."""
    return Result(_call(_native.select, model, data, max_rank, options)[0])


def check(data: Any, loadings: Any, model: Literal["cp", "indscal"] = "cp", **options: Any) -> Result:
    """Judge a solution from anywhere: a matrix per mode, a model, or TensorLy's CPTensor. The result has a `verdict`.

    Give the preparation and the constraints that it was fitted with.
    """
    matrices = loadings_of(loadings)

    def judge(dataset: Dataset, weights: Any, spec: str, run: Any) -> _native.Outcome:
        axes = dataset.axes + [(None, None)] * len(matrices)
        ordered = [in_order_of(own, axis) for own, axis in zip(matrices, axes, strict=False)]
        return _native.check(dataset, weights, spec, ordered, run)

    return Result(*_call(judge, model, data, matrices[0].array.shape[-1] if matrices else 0, options)[:2])
