"""Python and the command line give the same bits."""

import json
from pathlib import Path

import numpy as np
import polyad
import pytest

SHIFTED = "shifted --shape 40,10,6 --rank 2"
CASES = [
    ("cp", "cp", "3 --nonneg B --center A --smooth C=2", dict(rank=3, nonneg=1, center=0, smooth={"C": 2})),
    (
        "cp",
        "cp",
        "2 --drop A=@1,@4 --keep B=@3..9 --missing 0.2.. --normalize",
        dict(rank=2, drop={0: [0, 3]}, keep={1: slice(2, 9)}, missing=slice(0.2, None), normalize=True),
    ),
    ("cp --shape 12,9", "pca", "2 --rotate varimax", dict(rank=2, rotate="varimax")),
    ("tucker", "tucker", "3,all,2 --seed 4 --starts 3", dict(rank=(3, None, 2), seed=4, starts=3)),
    ("parafac2 --shape 30,6,8", "parafac2", "3", dict(rank=3)),
    ("shifted --shape 40,10 --rank 1", "sfa", "1 --max-shift 7", dict(rank=1, max_shift=7)),
    (SHIFTED, "shifted-cp", "2 --nonneg all --whole-shifts", dict(rank=2, nonneg=True, whole_shifts=True)),
    (SHIFTED, "shifted-tucker", "2,all,2", dict(rank=[2, None, 2])),
    ("shifted --shape 14,5,8 --rank 1 --max-shift 1", "spatial", "1", dict(rank=1)),
]


def same_files(first, second, *names):
    return all(Path(first, name).read_bytes() == Path(second, name).read_bytes() for name in names)


@pytest.mark.parametrize(("source", "model", "line", "options"), CASES)
@pytest.mark.filterwarnings("ignore::polyad.DoubtWarning")
def test_fits(command, source, model, line, options):
    command(f"simulate {source} --out made")
    printed = command(f"fit {model} made/data.npy --rank {line} --out theirs")
    fit = getattr(polyad, model.replace("-", "_"))(np.load("made/data.npy"), **options)
    fit.save("ours")
    assert fit.loss == printed["loss"] and fit.verdict == printed["verdict"]
    assert same_files("ours", "theirs", "model.json")
    assert {path.name for path in Path("ours").iterdir()} == {path.name for path in Path("theirs").iterdir()}


def test_indscal(command):
    points, saliences = np.random.default_rng(1).random((2, 6, 2))
    np.save("d.npy", np.sqrt(np.einsum("ijr,kr->ijk", (points[:, None] - points) ** 2, saliences[:4])))
    printed = command("fit indscal d.npy --rank 2 --dissimilarities")
    assert polyad.indscal(np.load("d.npy"), 2, dissimilarities=True).loss == printed["loss"]


def test_a_whole_study(command):
    command("simulate fluorescence --shape 16,36,11 --as-measured --out raw")
    line = "raw/samples --blank-samples blank --rayleigh 12 --nonneg all --drop A=mix09 --keep B=300..540"
    options = dict(blank_samples="blank", rayleigh=12, nonneg=True, drop={0: "mix09"}, keep={1: slice(300, 540)})
    data = polyad.read("raw/samples")
    assert polyad.select(data, 4, **options).summary == command(f"select cp {line} --max-rank 4")
    command(f"fit cp {line} --rank 3 --out model")
    fit, known = polyad.cp(data, 3, **options), polyad.read("raw/standards.csv", matrix=True)
    checks = polyad.validate(fit, data, bootstrap=40)
    assert checks.summary == command("validate model raw/samples --bootstrap 40 --out theirs")
    checks.save("ours")
    assert same_files("ours", "theirs", "B_lower.csv", "influence_A.csv")
    with pytest.warns(polyad.DoubtWarning, match="mix09"):
        predicted = polyad.predict(polyad.load("model"), data, known=known)
    assert predicted.summary == command("predict model raw/samples --known raw/standards.csv")
    assert polyad.compare(fit, polyad.load("model")).summary == command("compare model model")
    assert polyad.check(data, fit, **options).summary == command(f"check {line} model")


def test_the_theory(command):
    core = np.random.default_rng(2).normal(size=(3, 2, 2))
    np.save("core.npy", core)
    simple = polyad.simplify(core)
    assert simple.summary == command("simplify core.npy") and np.count_nonzero(simple.H) == 4
    assert np.allclose(np.einsum("ijk,ip,jq,kr->pqr", core, simple.S, simple.T, simple.U), simple.H)
    found = polyad.rank(core, decompose=True)
    assert found.rank == command("rank core.npy")["rank"] == polyad.generic_rank((3, 2, 2)) == 3
    assert np.allclose(np.einsum("ir,jr,kr->ijk", found.A, found.B, found.C), core)
    assert [own["rank"] for own in polyad.typical_ranks((2, 2, 2), draws=100)] == [2, 3]
    assert polyad.tautology(simple.H, draws=10)["tautology"]
    simple.save("simple")
    assert json.loads(Path("simple/summary.json").read_text())["files"] == ["simple.npz"]


def test_the_example_of_the_manual_runs(monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[3])
    names = {}
    exec(Path("docs/python.md").read_text().split("```python")[1].split("```")[0], names)
    assert names["rank"] == 3 and np.allclose(names["scores"], names["samples"][:2], rtol=1e-4)
