"""Three-way component analysis: PARAFAC and its relatives.

>>> import numpy as np, polyad
>>> data = np.einsum("ir,jr,kr->ijk", *np.random.default_rng(0).random((3, 8, 2)))
>>> fit = polyad.cp(data, 2, nonneg=True)
>>> round(fit.explained_percent, 6), fit.verdict["point"], fit.loadings[1].shape
(100.0, 'minimum', (8, 2))
"""

from ._data import Dataset, Table, read
from ._fit import check, cp, indscal, parafac2, pca, select, sfa, shifted_cp, shifted_tucker, spatial, tucker
from ._model import Fit, Model, compare, from_tensorly, load, predict, validate
from ._native import __version__
from ._options import Options, Running, ShiftOptions
from ._result import DoubtWarning, Result
from ._theory import generic_rank, k_rank, rank, shift, simplify, tautology, typical_ranks, uniqueness

__all__ = [
    "Dataset",
    "DoubtWarning",
    "Fit",
    "Model",
    "Options",
    "Result",
    "Running",
    "ShiftOptions",
    "Table",
    "__version__",
    "check",
    "compare",
    "cp",
    "from_tensorly",
    "generic_rank",
    "indscal",
    "k_rank",
    "load",
    "parafac2",
    "pca",
    "predict",
    "rank",
    "read",
    "select",
    "sfa",
    "shift",
    "shifted_cp",
    "shifted_tucker",
    "simplify",
    "spatial",
    "tautology",
    "tucker",
    "typical_ranks",
    "uniqueness",
    "validate",
]
