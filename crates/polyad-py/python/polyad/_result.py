"""What every analysis returns."""

from __future__ import annotations

import html
import json
import pprint
import warnings
from functools import cached_property
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from . import _native
from ._data import Array, Dataset, Path, Table

if TYPE_CHECKING:
    import pandas as pd

    from ._model import Model


class DoubtWarning(UserWarning):
    """A result should not be interpreted as it stands."""


class Result:
    """A summary, tables and a report, as the command writes them.

    The keys of `summary`, and the names of `tables` and `arrays`, are also attributes: `recommended_rank`,
    `outliers`, `scores`. Printing gives what the command prints, and a notebook shows the report.
    """

    _archive: str | None = None
    _PARTS = ("summary", "tables", "arrays", "report", "_words", "_stored")

    def __init__(self, outcome: _native.Outcome, data: Dataset | None = None, weights: Array | None = None) -> None:
        self._outcome, self._inputs = outcome, (data, weights)
        self._originals = data.coordinates() if data else {}

    def _warn(self, stacklevel: int) -> None:
        if doubt := self._outcome.doubt():
            warnings.warn(doubt, DoubtWarning, stacklevel + 1)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """What `summary.json` holds. Components and levels count from 0."""
        return dict(json.loads(self._outcome.summary()))

    @cached_property
    def tables(self) -> dict[str, Table]:
        """What the CSV files hold, by name."""
        return Table.all_of(self._outcome.tables())

    @cached_property
    def arrays(self) -> dict[str, Array]:
        """The arrays without labels, by name: `aligned` data, a simple form `H` with `S`, `T` and `U`, or loadings."""
        return dict(self._outcome.arrays())

    @cached_property
    def report(self) -> str | None:
        """The report as one HTML page, if this kind of result has one. That of a fit reads the data again."""
        return self._outcome.page(*self._inputs)

    @cached_property
    def _words(self) -> str | None:
        return self._outcome.words()

    @cached_property
    def _stored(self) -> _native.Model | None:
        return self._outcome.model()

    @property
    def simplified(self) -> Model | None:
        """After `simplify` of a model, that model in its simple form."""
        from ._model import Model

        return Model(self._stored, self._originals) if self._stored and self._archive else None

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("_"):
            if name in self.summary:
                return self.summary[name]
            if name in self.tables:
                return self.tables[name].values
            if name in self.arrays:
                return self.arrays[name]
        raise AttributeError(f"this result has no {name!r}; see its summary, tables and arrays")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.summary, *self.tables, *self.arrays]

    def __getstate__(self) -> dict[str, Any]:
        parts = {name: getattr(self, name) for name in self._PARTS}
        return parts | {"_originals": self._originals, "_archive": self._archive}

    def __repr__(self) -> str:
        return self._words or pprint.pformat(self.summary, sort_dicts=False)

    def _repr_html_(self) -> str | None:
        frame = '<iframe sandbox="allow-scripts allow-downloads" width="100%" height="640" srcdoc="{}"></iframe>'
        return frame.format(html.escape(self.report)) if self.report else None

    def to_pandas(self) -> dict[str, pd.DataFrame]:
        """Return each table as a DataFrame, indexed by the coordinates of its mode."""
        return {name: own.to_pandas(self._originals.get(own.row_title)) for name, own in self.tables.items()}

    def save(self, path: Path, *, force: bool = False) -> None:
        """Write a result folder, as `--out` does. One that is not empty needs `force`."""
        own = {table[0] for table in self._stored.tables()} if self._stored else set()
        contents = SimpleNamespace(
            summary=json.dumps({"shape": []} | self.summary),
            model=self._stored,
            tables=[table for name, table in self.tables.items() if name not in own],
            arrays=list(self.arrays.items()),
            archive=self._archive,
            page=self.report,
        )
        _native.save(path, force, contents)
