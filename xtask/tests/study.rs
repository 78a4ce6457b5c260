//! The studies, run as researchers run them.

#![allow(clippy::unwrap_used, reason = "a failed step fails the test")]

use std::fs;
use std::path::Path;
use std::process::Command;

/// Returns what was printed, or the error.
fn study(folder: &Path, line: &str) -> Result<String, String> {
    let output = Command::new(env!("CARGO_BIN_EXE_xtask"))
        .arg("study")
        .args(line.split_whitespace())
        .current_dir(folder)
        .output()
        .unwrap();
    let [printed, error] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    if output.status.success() { Ok(printed) } else { Err(error) }
}

fn files(folder: &Path) -> [String; 3] {
    ["parameters.json", "records.jsonl", "result.csv"]
        .map(|name| fs::read_to_string(folder.join(name)).unwrap())
}

#[test]
fn every_study_gives_its_quick_result() {
    let folder = tempfile::tempdir().unwrap();
    let list = study(folder.path(), "list").unwrap();
    for name in list.lines().step_by(2).filter_map(|line| line.split_whitespace().next()) {
        insta::assert_snapshot!(
            name,
            study(folder.path(), &format!("{name} --quick --out {name}")).unwrap()
        );
    }
    assert!(files(&folder.path().join("table1"))[2].starts_with(
        "printed_size,p,q,m,r,non_equivalent,non_equivalent_mark,degenerate_all,degenerate_some,saddle_cp,saddle_indscal,saddle_mark,different_fit\n2x3x3,3,3,2,2,"
    ));
}

#[test]
fn three_merged_shards_equal_the_whole_and_no_other_set_merges() {
    let folder = tempfile::tempdir().unwrap();
    let run = |line: &str| study(folder.path(), line);
    let whole = run("table1 --quick --seed 5 --out whole").unwrap();
    for part in [1, 2] {
        run(&format!("table1 --quick --seed 5 --shard {part}/3 --out parts")).unwrap();
    }
    assert!(run("merge parts").unwrap_err().contains("shard 3 of 3 is missing"));
    run("table1 --quick --seed 6 --shard 3/3 --out other").unwrap();
    assert!(run("merge parts other").unwrap_err().contains("other parameters"));
    run("table1 --quick --seed 5 --shard 3/3 --out parts").unwrap();
    assert!(
        run("merge parts parts/shard-2-of-3")
            .unwrap_err()
            .contains("shard 2 of 3 is given 2 times")
    );
    assert_eq!(run("merge parts").unwrap(), whole);
    assert_eq!(files(&folder.path().join("parts")), files(&folder.path().join("whole")));

    fs::write(folder.path().join("parts/shard-1-of-3/records.jsonl"), "").unwrap();
    assert!(run("merge parts").unwrap_err().contains("has 0 of its 11 records"));
}

#[test]
fn an_interrupted_study_keeps_its_records_and_runs_the_rest() {
    let folder = tempfile::tempdir().unwrap();
    let (run, place) = (|line: &str| study(folder.path(), line), folder.path().join("out"));
    run("khl --quick --out out").unwrap();
    // A changed record shows that it was kept, and not run again.
    let marked = files(&place)[1].replacen("\"saddle\":1.0", "\"saddle\":7.0", 1);
    fs::write(place.join("records.jsonl"), &marked[..marked.len() / 2 + 9]).unwrap();
    run("khl --quick --out out").unwrap();
    assert_eq!(files(&place)[1], marked);
    assert!(run("khl --quick --seed 1 --out out").unwrap_err().contains("other parameters"));
    assert!(run("khl --set starts=3").unwrap_err().contains("no parameter \"starts\""));
}
