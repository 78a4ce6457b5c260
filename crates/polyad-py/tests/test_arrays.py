"""What goes in, and what comes out."""

import doctest
import pickle
import tracemalloc

import matplotlib
import numpy as np
import pandas as pd
import polyad
import pytest
import tensorly as tl
import xarray as xr
from polyad.sklearn import Scores
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

matplotlib.use("Agg")


def test_the_example_of_the_package_runs():
    assert doctest.testmod(polyad) == (0, 4)


def test_every_layout_and_type_gives_the_same_model(array):
    whole = np.round(500 * array)
    expected = polyad.cp(whole, 3).fitted()
    wide = np.repeat(whole, 2, axis=1)
    others = [np.asfortranarray(whole), wide[:, ::2], whole[::-1].copy()[::-1], whole.tolist()]
    others += [whole.transpose(2, 0, 1).copy().transpose(1, 2, 0), whole[:, list(range(12))]]
    for other in others + [whole.astype(kind) for kind in (np.int16, np.float32, ">f8")]:
        assert np.allclose(polyad.cp(other, 3).fitted(), expected, atol=1e-2)


@pytest.mark.parametrize("order", "CF")
def test_an_array_is_neither_copied_nor_changed(order):
    array = np.asarray(np.einsum("i,j,k->ijk", *np.random.default_rng(0).random((3, 100))), order=order)
    array.flags.writeable = False
    tracemalloc.start()
    polyad.cp(array, 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < array.nbytes / 20


def test_a_mask_means_missing(array):
    mask = np.random.default_rng(1).random(array.shape) < 0.2
    masked = np.ma.array(np.where(mask, 9999, array), mask=mask)
    losses = {polyad.cp(own, 3).loss for own in (masked, list(masked), np.where(mask, np.nan, array))}
    assert len(losses) == 1


def test_coordinates_come_back_and_labels_are_matched(planted):
    factors, array = planted
    coords = {
        "day": pd.date_range("2020-01-01", periods=20),
        "nm": np.arange(12) * 2.5 + 300,
        "site": list("abcdefghi"),
    }
    data = xr.DataArray(array, coords, list(coords))
    frames = polyad.cp(data, 3, nonneg="nm", keep={"nm": slice(305, None)}).to_pandas()
    assert list(frames["A"].index) == list(coords["day"]) and list(frames["B"].index) == list(coords["nm"][2:])
    sites = pd.DataFrame(factors[2], coords["site"])
    fit = polyad.cp(data, 3, fixed={"site": sites[::-1]}, weights=xr.ones_like(data).transpose())
    assert np.array_equal(fit.loadings[2], factors[2])


def test_names_and_labels_decide_what_goes_with_what(planted):
    (amounts, *_), array = planted
    data = xr.DataArray(array[:, :9], {"s": np.arange(20, 0, -1), "em": list("abcdefghi")}, ["s", "em", "ex"])
    fit = polyad.cp(data, 3)
    assert np.allclose(polyad.predict(fit, data.transpose("ex", "s", "em")).scores, fit.scores, atol=1e-5)
    assert polyad.check(data.isel(em=slice(None, None, -1)), fit).verdict["point"] == "minimum"
    assert np.allclose(polyad.predict(fit, data[:3], known=amounts).concentrations, amounts[:3], atol=0.01)
    assert polyad.cp(data, 3, drop={"s": data.s[:2], "em": data.em == "c"}).axes[0][1][:1] == ["18"]
    plain, known = polyad.cp(array, 3), pd.DataFrame(amounts).iloc[5:]
    assert np.allclose(polyad.predict(plain, array, known=known).concentrations, amounts, atol=0.01)
    assert list(plain.to_pandas()["A"].index) == list(range(20))


def test_modes_can_be_switched_on_one_by_one(array):
    losses = {polyad.cp(array - 0.05, 2, nonneg=own).loss for own in (2, [False, False, True], {0: False, "C": True})}
    assert len(losses) == 1


def test_tensorly_both_ways(array):
    for fit, rebuild in [
        (polyad.cp(array, 3), tl.cp_to_tensor),
        (polyad.tucker(array, (3, None, 2)), tl.tucker_to_tensor),
    ]:
        assert np.allclose(rebuild(fit.to_tensorly()), fit.fitted())
        assert np.allclose(polyad.from_tensorly(fit.to_tensorly()).fitted(), fit.fitted())
    theirs = tl.decomposition.parafac(array, 3, n_iter_max=3, normalize_factors=True)
    checked = polyad.check(array, theirs)
    assert checked.loss == pytest.approx(((array - tl.cp_to_tensor(theirs)) ** 2).sum())
    assert checked.verdict["point"] == "not-stationary"


def test_results_survive_pickling_and_saving(array, tmp_path):
    fit = polyad.cp(array, 3)
    for result in (polyad.validate(fit, array, splits=1), polyad.simplify(polyad.tucker(array, 2)), fit):
        again = pickle.loads(pickle.dumps(result))
        assert (again.summary, again.report, repr(again)) == (result.summary, result.report, repr(result))
    again.save(tmp_path / "model")
    assert np.array_equal(polyad.load(tmp_path / "model").scores, fit.scores)
    with pytest.raises(FileExistsError, match="force=True"):
        fit.model.save(tmp_path / "model")
    assert np.allclose(polyad.predict(again, array[0]).scores, fit.scores[0], atol=1e-5)


def test_plots_and_the_notebook_keep_text_as_text(array):
    data = xr.DataArray(array, {"c": ["<script>", "$\\oops$", *"abcdefg"]}, list("abc"))
    fit = polyad.cp(data, 3)
    figure = fit.plot()
    figure.canvas.draw()
    assert np.array_equal(figure.axes[1].lines[2].get_ydata(), fit.loadings[1][:, 2])
    assert fit._repr_html_().startswith("<iframe") and "<script>" not in fit._repr_html_()


def test_scores_feed_a_pipeline(planted):
    factors, array = planted
    for scores, samples in [(Scores(3), array), (Scores(3, "tucker", shape=(12, 9)), array.reshape(20, -1))]:
        assert cross_val_score(make_pipeline(scores, LinearRegression()), samples, factors[0][:, 0]).min() > 0.99


def test_uniqueness_and_shifts_follow_their_definitions(planted):
    a, b, c = planted[0]
    assert polyad.uniqueness([a, b, c]).answer == "yes"
    assert polyad.uniqueness([a, b, c[:, [0, 0, 1]]]).answer != "yes"
    assert polyad.k_rank(c[:, [0, 0, 1]])["at_most"] == 1
    assert np.array_equal(polyad.shift(a, [1, 0, -2], "wrapping")[:, 2], np.roll(a[:, 2], 2))


def test_a_doubtful_verdict_warns_at_the_call():
    limit = np.array([[[0, 1], [1, 0]], [[1, 0], [0, 0]]])
    with pytest.warns(polyad.DoubtWarning, match="degenerate") as caught:
        polyad.cp(limit, 2)
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("call", "kind", "cause"),
    [
        (lambda x: polyad.cp(x, 0), ValueError, "rank"),
        (lambda x: polyad.cp(x, 2.5), TypeError, "rank"),
        (lambda x: polyad.cp(x, 2, nonneg=3), ValueError, "no mode 3"),
        (lambda x: polyad.cp(x, 2, non_negative=True), TypeError, "non_negative"),
        (lambda x: polyad.cp(x + 0j, 2), TypeError, "complex"),
        (lambda x: polyad.cp(x[0], 2), ValueError, "modes"),
        (lambda x: polyad.cp(np.where(x > 0.5, np.inf, x), 2), ValueError, "is infinite"),
        (lambda x: polyad.tucker(x, 30), ValueError, "mode A"),
        (lambda x: polyad.uniqueness(polyad.tucker(x, 2)), ValueError, "outer products"),
        (lambda x: polyad.read("nowhere.csv"), FileNotFoundError, "nowhere.csv"),
    ],
)
def test_errors_name_their_cause(array, call, kind, cause):
    with pytest.raises(kind, match=cause):
        call(array)
