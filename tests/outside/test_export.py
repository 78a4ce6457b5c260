"""Other programs open what `export` writes, and polyad opens what they write."""

from datetime import date
from pathlib import Path

import numpy as np
import openpyxl
import pytest
import scipy.io
from numpy.testing import assert_allclose, assert_array_equal

LABELS = ["=1+1", "<script>", "café"]


def test_a_model_opens_elsewhere(polyad):
    cells = np.random.default_rng(0).normal(size=(3, 4, 5))
    rows = [f"{LABELS[i]},{j},{k},{x}\n" for (i, j, k), x in np.ndenumerate(cells)]
    Path("x.csv").write_text("a,b,c,value\n" + "".join(rows), "utf-8")
    polyad("fit", "cp", "x.csv", "--rank", 1, "--out", "fit")
    for kind in ("mat", "npz", "xlsx"):
        polyad("export", "fit", f"model.{kind}")
    polyad(
        "export", "fit", "--fitted", "f.mat", "--residuals", "r.npy", "--data", "x.csv"
    )

    fitted = scipy.io.loadmat("f.mat")["X"]
    assert_allclose(fitted + np.load("r.npy"), cells)
    matlab, archive = scipy.io.loadmat("model.mat"), np.load("model.npz")
    for model in (matlab, archive):
        assert_allclose(
            np.einsum("ir,jr,kr->ijk", *[model[mode] for mode in "ABC"]), fitted
        )
    assert (
        [cell[0] for cell in matlab["A_labels"].ravel()]
        == list(archive["A_labels"])
        == LABELS
    )
    sheet = openpyxl.load_workbook("model.xlsx")["A"]
    assert [(cell.value, cell.data_type) for cell in sheet["A"][1:]] == [
        (x, "s") for x in LABELS
    ]
    assert_allclose([cell.value for cell in sheet["B"][1:]], archive["A"][:, 0])


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("kind", ["f8", "f4", "i2", "u1", "i8"])
def test_files_of_scipy_and_numpy(read, compressed, kind):
    cells, axis = np.arange(96).reshape(3, 8, 4).astype(kind), np.linspace(250, 320, 8)
    variables = {"cube": cells, "nm": axis, "y": np.ones((3, 2))}
    scipy.io.savemat("x.mat", variables, do_compression=compressed)
    (np.savez_compressed if compressed else np.savez)("x.npz", **variables)
    for found in (read("x.mat"), read("x.npz")):
        assert_array_equal(found["X"], cells)
        assert_array_equal(found["B_labels"], axis)


def test_merged_labels_and_dates(read):
    book = openpyxl.Workbook()
    rows = [
        [date(2020, 1, day), nm, day + nm / 8] for day in (1, 2) for nm in (250, 260)
    ]
    for row in [["day", "nm", "value"], *rows]:
        book.active.append(row)
    for area in ("A2:A3", "A4:A5"):
        book.active.merge_cells(area)
    book.save("x.xlsx")
    found = read("x.xlsx")
    assert list(found["A_labels"]) == ["2020-01-01", "2020-01-02"]
    assert list(found["X"].ravel()) == [row[2] for row in rows]


def test_a_sheet_per_slice(read):
    cells, book = (
        np.random.default_rng(1).normal(size=(2, 3, 4)).round(6),
        openpyxl.Workbook(),
    )
    for name, rows in zip(["day 1", "day 2"], cells, strict=True):
        sheet = book.create_sheet(name)
        for row in [
            ["Tasting"],
            [],
            [None, *"wxyz"],
            *zip("pqr", *rows.T, strict=True),
        ]:
            sheet.append(row)
    book.save("x.xlsx")
    found = read("x.xlsx")
    assert_array_equal(found["X"], cells)
    assert list(found["A_labels"]) == ["day 1", "day 2"]
