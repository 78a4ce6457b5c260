"""A scikit-learn transformer, so that scores feed a pipeline."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ._data import Array, as_array
from ._fit import Ranks, _fit
from ._model import predict


class Scores(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns samples, along axis 0, into their scores under a model.

    `model` names a function such as "cp" or "shifted_cp", and `options` holds its keyword arguments; those with
    slabs need `shift_by=0` and a `shift_mode`. With `shape`, the rows of a matrix are folded to that shape.
    `model_` is the fit.
    """

    def __init__(
        self,
        rank: Ranks,
        model: str = "cp",
        options: dict[str, Any] | None = None,
        shape: tuple[int, ...] | None = None,
    ) -> None:
        self.rank, self.model, self.options, self.shape = rank, model, options, shape

    def _folded(self, samples: Any) -> Any:
        return samples if self.shape is None else as_array(samples).reshape(len(samples), *self.shape)

    def fit(self, X: Any, y: Any = None) -> Scores:
        """Fit the model to the samples `X`."""
        if "weights" in (self.options or {}):
            raise ValueError("weights cannot follow samples through a pipeline; mark cells as missing instead")
        fit = _fit(self.model, self._folded(X), self.rank, self.options or {})
        if fit.samples != 0:
            raise ValueError(f"a pipeline has its samples along axis 0, and this model along axis {fit.samples}")
        self.model_ = fit
        self._count = len(fit.tables["A"].columns) if "A" in fit.tables else int(np.prod(fit.rank[1:]))  # type: ignore[index]
        return self

    def transform(self, X: Any) -> Array:
        """Return a row of scores per sample."""
        check_is_fitted(self)
        return predict(self.model_, self._folded(X)).tables["scores"].values

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        """Return the names of the columns of `transform`."""
        check_is_fitted(self)
        return np.array([f"{self.model}_{r}" for r in range(self._count)], dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        return tags
