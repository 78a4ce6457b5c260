"""Reports draw their plots in Chromium, with no error and no request."""

import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture
def opened():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, events = browser.new_page(), []
        for kind in ("console", "pageerror", "dialog"):
            page.on(kind, lambda event: events.append(str(event)))
        page.on("request", lambda request: events.append(request.url))

        def open_report():
            path = Path("out/report.html").resolve()
            assert path.stat().st_size < 5e6
            page.goto(path.as_uri())
            extent = "g => g.getBBox().width + g.getBBox().height"
            sizes = page.evaluate(
                f"[...document.querySelectorAll('.series')].map({extent})"
            )
            assert sum(size > 20 for size in sizes) >= page.locator("h2").count() - 2
            assert (
                page.locator("figure:has(.series)").count()
                == page.locator("svg").count()
                > 0
            )
            assert events == [path.as_uri()]
            return page

        yield open_report
        browser.close()


def test_amino_has_three_spectra_that_save_as_svg(polyad, data, opened):
    polyad(
        "fit",
        "cp",
        data / "amino/claus.mat",
        "--rank",
        3,
        "--nonneg",
        "all",
        "--out",
        "out",
    )
    figure = opened().locator("figure", has_text="Mode B: emission (nm)")
    assert figure.locator("path.series[fill=none]").count() == 3
    with figure.page.expect_download() as download:
        figure.get_by_role("button").click()
    texts = set(ElementTree.parse(download.value.path()).getroot().itertext())
    assert {"250", "450", "emission (nm)"} <= texts


SHIFTS = "--shift-mode B --shift-by A"


@pytest.mark.parametrize(
    ("model", "file", "options", "section"),
    [
        ("tucker", "tv/tv.npy", "--rank 3,3,2 --center A", "Core"),
        ("indscal", "helm/helm.npy", "--rank 2 --dissimilarities", "Maps"),
        ("pca", "winenmr/NMR_40wines.mat", "--rank 3", "Maps"),
        ("parafac2", "tea/tea_peak.npy", f"--rank 2 {SHIFTS}", "Loadings"),
        ("shifted-cp", "tea/tea_peak.npy", f"--rank 2 {SHIFTS}", "Shifts"),
        ("cp", "kinetic/kinetic.npy", "--rank 2", "Residuals"),
    ],
)
def test_every_model_has_its_page(polyad, data, opened, model, file, options, section):
    polyad("fit", model, data / file, *options.split(), "--out", "out")
    assert section in opened().locator("h2").all_inner_texts()


def test_many_samples_with_markup_in_their_names(polyad, opened):
    np.save("x.npy", np.random.default_rng(0).normal(size=(5000, 30, 3)))
    names = "</title><script>alert(1)</script>,<img src=x>,=1+1"
    options = ["--axis", f"C={names}", "--names", names, "--out", "out"]
    polyad("fit", "tucker", "x.npy", "--rank", "24,24,3", "--starts", 1, *options)
    assert "<img src=x>" in opened().locator("h1").inner_text()


def test_a_scan_has_its_page(polyad, data, opened):
    polyad("select", "cp", data / "amino/amino.npy", "--max-rank", 4, "--out", "out")
    assert "Rank 3 is recommended" in opened().locator(".verdict").inner_text()


@pytest.mark.usefixtures("polyad")
def test_a_study_has_its_page(binaries, opened):
    subprocess.run(
        [binaries / "xtask", "study", "table1", "--quick", "--out", "out"], check=True
    )
    assert "reproduced" in opened().locator("table").inner_text()
