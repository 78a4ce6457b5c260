"""Original files give the values of their twins, or of their own text."""

import h5py
import numpy as np
import pytest
import scipy.io
from numpy.testing import assert_allclose, assert_array_equal


@pytest.mark.parametrize(
    "original",
    [
        "amino/amino.mat",
        "amino/claus.mat",
        "aqualog/eems",
        "sugar/sugar.mat",
        "thickjuice/testset1.mat",
        "winenmr/NMR_40wines.mat",
    ],
)
def test_an_original_is_its_twin(read, data, original):
    name = original.split("/")[0]
    assert_array_equal(read(data / original)["X"], np.load(data / name / f"{name}.npy"))


def test_a_dataset_object_keeps_its_include_list(read, data):
    path, twin = data / "dorrit/dorrit.mat", np.load(data / "dorrit/dorrit.npy")
    lists = scipy.io.loadmat(path)["EEM"]["includ"][0, 0][:, 0]
    found = read(path)["X"]
    assert found.shape == (23, 432, 18)
    assert_array_equal(
        found, twin[np.ix_(*[kept.ravel().astype(int) - 1 for kept in lists])]
    )
    assert_array_equal(read(path, "--include-all")["X"], twin)


def test_folders_of_samples(read, data):
    twin, found = np.load(data / "dom/dom.npy"), read(data / "dom/eems")
    assert ["blank" in name for name in found["A_labels"]] == [False] * 7 + [True] * 2
    assert_array_equal(found["X"][:7], twin)
    assert_allclose(read(data / "dom/xlsx")["X"], twin[[0, 5, 6]], rtol=1e-7)


def test_options_supply_a_mask_and_columns(read, data):
    folder = data / "kinetic/original"
    found = read(folder / "Kinetic.npy", "--mask", folder / "Kinetic_missing.npy")
    assert_array_equal(found["X"], np.load(data / "kinetic/kinetic.npy"))
    columns = ["--columns", "Stimulant,Inhibitor,Donor,Cytokine", "--value", "Log MFI"]
    found = read(data / "cytokines/RA_DataFrame.csv", *columns)
    assert_allclose(found["X"], np.load(data / "cytokines/cytokines.npy"), rtol=1e-12)


# The separator, the line of the first row of numbers from 0, and the shape.
TEXTS = {
    "cary/*": (",", 2, (186, 47)),
    "fluoromax4/*": ("\t", 1, (116, 43)),
    "hitachi/*": ("\t", 37, (176, 51)),
    "snippets/F900.txt": (";", -19, (19, 2)),
    "snippets/decimal_comma.tsv": ("\t", 2, (5, 3)),
    "snippets/ho_aq.csv": (",", 2, (16, 15)),
    "snippets/ho_aq.dat": ("\t", 1, (16, 16)),
    "snippets/panorama.txt": ("\t", 2, (6, 15)),
}


@pytest.mark.parametrize("pattern", TEXTS)
def test_an_export_is_its_own_text(read, data, pattern):
    separator, first, (rows, columns) = TEXTS[pattern]
    paths = sorted((data / "formats").glob(pattern))
    assert paths
    for path in paths:
        lines = path.read_text("latin-1").rstrip("\n").split("\n")[first:][:rows]
        fields = [
            [x.strip().replace(",", ".") for x in line.split(separator)]
            for line in lines
        ]
        table = np.array([[float(x or "nan") for x in row] for row in fields])
        values = table[:, 1 :: 2 if "cary" in pattern else 1][:, :columns]
        descends = "ho_aq" in pattern or "comma" in pattern
        found = read(path)
        assert_array_equal(found["X"], values[:, ::-1] if descends else values)
        assert_array_equal(found["A_labels"], table[:, 0])
        assert np.all(np.diff(found["B_labels"]) > 0)


def test_a_layout_without_axes_names_the_option(polyad, read, data):
    stacked, bare = (
        data / "formats/shimadzu/shimadzu.TXT",
        data / "formats/snippets/panorama.dat",
    )
    assert all("`axis`" in polyad("convert", path, "x.npy") for path in (stacked, bare))
    found = read(stacked, "--axis", "B=230:5")
    assert_array_equal(found["X"], np.loadtxt(stacked)[:, 1].reshape(45, 181).T)
    assert_array_equal(found["B_labels"], 230 + 5 * np.arange(45))
    assert_array_equal(read(bare)["X"], np.loadtxt(bare, skiprows=2))


def test_matlab_versions(read, data):
    folder = data / "formats/mat"
    stored = scipy.io.loadmat(folder / "dataset_v6.mat")["X"]["data"][0, 0]
    assert_array_equal(read(folder / "dataset_v6.mat")["X"], stored)
    with h5py.File(folder / "v73_types.mat") as file:
        for name in ("arr_float", "arr_two_three"):
            found = read(folder / "v73_types.mat", "--variable", f"data.{name}")
            assert_array_equal(found["X"], file["data"][name][()].T)
    with h5py.File(folder / "v73_cells.mat") as file:
        found = read(folder / "v73_cells.mat", "--variable", "raw1.h{2}")
        assert_array_equal(found["X"], file[file["raw1/h"][()].ravel()[1]][()].T)


def test_r_files_say_how_to_export(polyad, data):
    paths = [*data.glob("*/*.rda"), *data.glob("*/*.RData")]
    assert len(paths) == 7
    assert all("write.csv" in polyad("info", path, code=1) for path in paths)
