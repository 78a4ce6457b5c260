"""Loadings as a matplotlib figure."""

from __future__ import annotations

from typing import TYPE_CHECKING

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure

from ._data import coordinates_of

if TYPE_CHECKING:
    from ._model import Model

#: The most levels that are named along an axis.
MOST_TICKS = 30


def draw(model: Model) -> Figure:
    """Draw a panel per table: dots for samples and for named levels, and curves for numeric ones."""
    tables = [own for name, own in model.tables.items() if name.isupper() or name.startswith("shifts")]
    figure, panels = plt.subplots(1, len(tables), figsize=(4 * len(tables), 3.2), squeeze=False, layout="constrained")
    of_samples = chr(ord("A") + model.samples)
    for panel, table in zip(panels[0], tables, strict=True):
        levels = coordinates_of(table.rows, {})
        is_named = isinstance(levels[0], str)
        style = "o" if is_named or table.name == of_samples or table.name.startswith("shifts") else "-"
        # PARAFAC2 has a column per slab and component.
        period = model.rank if isinstance(model.rank, int) else len(table.columns)
        for column, values in enumerate(table.values.T):
            label = f"component {column + 1}" if column < period else None
            panel.plot(
                np.arange(len(levels)) if is_named else levels,
                values,
                style,
                color=f"C{column % period}",
                label=label,
            )
        if is_named and len(levels) <= MOST_TICKS:
            panel.set_xticks(range(len(levels)), levels, rotation=90, parse_math=False)
        panel.set_title(table.name)
        panel.set_xlabel(table.row_title, parse_math=False)
    panels[0][0].legend(fontsize="small")
    return figure
