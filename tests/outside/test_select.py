"""Scans of real data recommend the ranks that their chemistry has."""

import json
from pathlib import Path

import pytest


@pytest.mark.parametrize("options", [[], ["--nonneg", "all"]])
@pytest.mark.parametrize(
    ("file", "rank"), [("amino/amino.npy", 3), ("dorrit/dorrit_prepared.npy", 4)]
)
def test_the_known_rank_is_recommended(polyad, data, file, rank, options):
    polyad("select", "cp", data / file, "--max-rank", 6, *options, "--out", "out")
    summary = json.loads(Path("out/summary.json").read_text())
    assert summary["recommended_rank"] == rank
    reference = [
        entry["core_consistency"]
        for entry in json.loads((data / "reference.json").read_text())
        if (entry.get("file"), entry["model"], entry["rank"]) == (file, "parafac", rank)
        and entry["constraints"].startswith("nonneg" if options else "none")
        and "core_consistency" in entry
    ]
    assert summary["candidates"][rank - 1]["core_consistency"] == pytest.approx(
        reference[0], abs=0.05
    )
