"""Times reading a long table beside pandas, and a .npy file beside a copy of it."""

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd


def best_of_three(work: Callable[[], object]) -> float:
    """Returns the least wall time, in seconds."""
    times = []
    for _ in range(3):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


def main(polyad: str, folder: Path) -> None:
    """Writes the two files in `folder` and prints the four times."""
    table, array, random = folder / "long.csv", folder / "array.npy", np.random.default_rng(0)
    levels = [[f"s{n}" for n in range(500)], 250 + 0.5 * np.arange(400), 200 + 5 * np.arange(50)]
    cells = pd.MultiIndex.from_product(levels, names=["sample", "em", "ex"])
    pd.DataFrame({"value": random.normal(size=len(cells)).round(6)}, cells).to_csv(table)
    np.save(array, random.normal(size=(500, 400, 250)))

    def info(path: Path) -> object:
        return subprocess.run([polyad, "info", path], check=True, stdout=subprocess.DEVNULL)

    def pivot() -> object:
        return pd.read_csv(table).pivot(index=["sample", "em"], columns="ex", values="value")

    print(f"table: polyad {best_of_three(lambda: info(table)):.2f} s")
    print(f"table: pandas {best_of_three(pivot):.2f} s")
    print(f"array: polyad {best_of_three(lambda: info(array)):.2f} s")
    print(f"array: a copy {best_of_three(lambda: shutil.copy(array, folder / 'copy')):.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as place:
        main(sys.argv[1], Path(place))
