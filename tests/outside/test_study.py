"""Cleaning, outliers and calibration on real data, against what is known of them."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.io import loadmat


def summary(folder):
    return json.loads(Path(folder, "summary.json").read_text())


def table(path):
    return np.loadtxt(path, delimiter=",", skiprows=1)[:, 1:]


def test_the_faulty_samples_of_dorrit_are_named(polyad, data):
    file = data / "dorrit/dorrit_trimmed.npy"
    polyad("fit", "cp", file, "--rank", 4, "--out", "model")
    polyad("validate", "model", file, "--out", "checks")
    named = {outlier["index"] + 1 for outlier in summary("checks")["outliers"]}
    assert named >= {2, 3, 5} and len(named) <= 6


def test_cleaning_the_raw_file_gives_the_reference_fit(polyad, data):
    cleaning = "--keep B=250..482 --keep C=230..315 --rayleigh 15 --cut-beyond"
    levels = "--variable EEM --include-all --drop A=@2,@3,@5,@10"
    options = f"--rank 4 --nonneg all {levels} {cleaning} --out model".split()
    polyad("fit", "cp", data / "dorrit/dorrit.mat", *options)
    assert summary("model")["loss"] == pytest.approx(1155456.174, rel=1e-6)


def test_the_scores_of_amino_follow_its_concentrations(polyad, data):
    polyad("fit", "cp", data / "amino/amino.npy", "--rank", 3, "--out", "model")
    known = loadmat(data / "amino/claus.mat")["y"]
    correlations = np.corrcoef(known.T, table("model/A.csv").T)[:3, 3:]
    assert correlations.max(axis=1).min() > 0.998


def test_three_pure_samples_calibrate_the_mixtures(polyad, data):
    file, known = data / "amino/amino.npy", loadmat(data / "amino/claus.mat")["y"]
    np.save("known.npy", known[:3])
    np.save("mixtures.npy", np.load(file)[3:])
    polyad("fit", "cp", file, "--rank", 3, "--keep", "A=1..3", "--out", "model")
    polyad("predict", "model", "mixtures.npy", "--known", "known.npy", "--out", "new")
    errors = (table("new/concentrations.csv") - known[3:]) / known.max(axis=0)
    assert np.abs(errors).max() < 0.06
    assert not any(sample["flagged"] for sample in summary("new")["samples"])
