//! The command, run as users run it.

#![allow(clippy::unwrap_used, reason = "a failed step fails the test")]

use std::fs;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use polyad::io::{ReadOptions, read};
use serde_json::Value;
use tempfile::TempDir;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
const EXAMPLE: &str = "docs/simulated-fluorescence.csv";

/// A scratch folder to run the command in, which holds the example as `eem.csv`.
struct Desk(TempDir);

impl Desk {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::copy(Path::new(ROOT).join(EXAMPLE), folder.path().join("eem.csv")).unwrap();
        Self(folder)
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_polyad"));
        command.args(line.split_whitespace()).current_dir(self.0.path());
        command
    }

    fn run(&self, line: &str) -> Output {
        self.command(line).output().unwrap()
    }

    fn succeed(&self, line: &str) -> String {
        let output = self.run(line);
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.succeed(&format!("{line} --json"))).unwrap()
    }

    fn values(&self, name: &str) -> Vec<f64> {
        read(&self.0.path().join(name), &ReadOptions::default())
            .unwrap()
            .data
            .into_array()
            .into_values()
    }

    fn distance(&self, first: &str, second: &str) -> f64 {
        let pairs = self.values(first).into_iter().zip(self.values(second));
        pairs.map(|(a, b)| (a - b).powi(2)).filter(|square| !square.is_nan()).sum()
    }
}

/// Drops the lines that depend on the processor.
fn steady(text: &str) -> String {
    let lines = text.lines().filter(|line| !line.starts_with("time") && !line.starts_with("loss"));
    lines.map(|line| format!("{}\n", line.split(" after ").next().unwrap())).collect()
}

/// Each block of commands is followed by lines that they print.
#[test]
fn the_tutorials_print_what_they_show() {
    let (desk, page) =
        (Desk::new(), fs::read_to_string(Path::new(ROOT).join("docs/tutorials.md")).unwrap());
    let blocks: Vec<_> =
        page.split("```").skip(1).step_by(2).map(|block| block.lines().skip(1)).collect();
    assert_eq!(blocks.len(), 12);
    for pair in blocks.chunks(2) {
        let printed: String =
            pair[0].clone().map(|line| desk.succeed(line.trim_start_matches("polyad"))).collect();
        pair[1].clone().for_each(|line| assert!(printed.contains(line), "{line}\n{printed}"));
    }
}

#[test]
fn the_first_command_of_the_readme_prints_what_it_shows() {
    let readme = fs::read_to_string(Path::new(ROOT).join("README.md")).unwrap();
    let line = readme
        .lines()
        .find_map(|line| line.strip_prefix("cargo run --release -p polyad-cli -- "))
        .unwrap();
    let printed = steady(&Desk::new().succeed(&line.replace(EXAMPLE, "eem.csv")));
    assert!(steady(&readme).contains(&printed), "{printed}");
}

#[test]
fn info_shows_shape_and_labels() {
    insta::assert_snapshot!(Desk::new().succeed("info eem.csv"));
}

#[test]
fn a_fit_is_stored_and_exported_with_its_loss() {
    let desk = Desk::new();
    let printed = desk.json("fit parafac eem.csv --rank 3 --nonneg A,c --unimodal B --starts 4 --threads 1 --out result");
    let stored: Value =
        serde_json::from_slice(&fs::read(desk.0.path().join("result/summary.json")).unwrap())
            .unwrap();
    for key in "model rank loss explained_percent converged starts/run starts/at_best seconds/fit \
     seconds/verdict verdict/point verdict/unique"
        .split(' ')
    {
        let key = format!("/{key}");
        assert!(
            printed.pointer(&key).is_some() && printed.pointer(&key) == stored.pointer(&key),
            "{key}"
        );
    }
    assert_eq!((&printed["model"], &printed["starts"]["run"]), (&"cp".into(), &4.into()));
    desk.succeed("export result --fitted fitted.npy");
    desk.succeed("convert eem.csv eem.npy");
    assert!(
        (desk.distance("eem.npy", "fitted.npy") / printed["loss"].as_f64().unwrap() - 1.0).abs()
            < 1e-9
    );
    let loadings = fs::read_to_string(desk.0.path().join("result/B.csv")).unwrap();
    assert!(loadings.starts_with("emission,component 1,component 2,component 3\n280,"));
}

#[test]
fn simulated_truth_can_be_fixed_and_recovered() {
    let desk = Desk::new();
    desk.succeed("simulate cp --shape 9,8,7 --rank 2 --noise 0 --missing 0.2 --out made");
    desk.succeed("fit cp made/data.csv --rank 2 --fixed B=made/B.csv --center A --out result");
    desk.succeed(
        "fit cp made/data.npy --rank 2 --fixed B=made/B.csv --scale C --out result --force",
    );
    desk.succeed("export result --fitted fitted.csv --original-units");
    assert!(desk.distance("fitted.csv", "made/signal.npy") < 1e-18);
    assert_eq!(
        fs::read(desk.0.path().join("made/B.csv")).unwrap(),
        fs::read(desk.0.path().join("result/B.csv")).unwrap()
    );
}

#[test]
fn weights_are_matched_to_the_data_by_label() {
    let desk = Desk::new();
    let text = fs::read_to_string(desk.0.path().join("eem.csv")).unwrap();
    let weigh = |row: &str| {
        format!("{},{}\n", row.rsplit_once(',').unwrap().0, u8::from(!row.starts_with("mix1,")))
    };
    let rows: Vec<_> = text.lines().skip(1).map(weigh).collect();
    fs::write(desk.0.path().join("weights.csv"), rows.into_iter().rev().collect::<String>())
        .unwrap();
    let result = desk.json("fit cp eem.csv --rank 2 --weights weights.csv");
    assert_eq!(result["unobserved_levels"][0]["label"], "mix1");
}

#[test]
fn every_model_is_stored_and_exported_with_its_loss() {
    let desk = Desk::new();
    let write = |name: &str, text: String| fs::write(desk.0.path().join(name), text).unwrap();
    let cells = (0_i32..75).map(|n| (n / 15, n / 3 % 5, n % 3));
    write(
        "square.csv",
        cells
            .map(|(i, j, k)| {
                format!("{i},{j},{k},{}\n", f64::from(i * j + k * (i - j).pow(2)).sqrt())
            })
            .collect(),
    );
    write("pattern.csv", "1,1,1,1\n2,2,2,1\n2,1,2,1\n".to_owned());
    desk.succeed("simulate cp --shape 9,7 --missing 0.1 --out flat");
    desk.succeed("simulate parafac2 --shape 30,5,8 --rank 2 --out drift");
    desk.succeed("simulate shifted --shape 30,12,5 --rank 2 --max-shift 2 --out moved");
    desk.succeed("simulate shifted --shape 30,20 --rank 2 --max-shift 2 --out curves");
    let fits = [
        "sfa curves/data.csv --rank 2 --whole-shifts",
        "shifted-cp moved/data.npy --rank 2 --stretch --max-shift 3",
        "shifted-tucker moved/data.npy --rank 2,all,2",
        "spatial moved/data.npy --rank 1",
        "pca flat/data.csv --rank 2 --rotate varimax",
        "pca flat/data.npy --rank 3 --target B=flat/B.csv",
        "pca flat/data.npy --rank 2 --nonneg A --smooth B=2",
        "tucker eem.csv --rank 3,2,2 --rotate quartimax --rotate-modes B",
        "tucker eem.csv --rank all,2,2 --nonneg all",
        "tucker eem.csv --rank 2 --core-pattern pattern.csv",
        "tucker eem.csv --rank 2,all,all --hosvd",
        "indscal square.csv --rank 2 --nonneg C",
        "indscal square.csv --rank 2 --through-cp",
        "parafac2 drift/data.npy --rank 2 --nonneg all",
        "parafac2 eem.csv --rank 2 --shift-mode B --shift-by A",
        "cp eem.csv --rank 2 --smooth B=16 --nonneg all",
    ];
    for fit in fits {
        let loss = desk.json(&format!("fit {fit} --out result --force"))["loss"].as_f64().unwrap();
        desk.succeed("export result --fitted fitted.npy");
        assert!(
            (desk.distance(fit.split(' ').nth(1).unwrap(), "fitted.npy") / loss - 1.0).abs() < 1e-8,
            "{fit}"
        );
    }
}

#[test]
fn a_tucker_fit_lists_the_largest_elements_of_its_core() {
    insta::assert_snapshot!(steady(
        &Desk::new().succeed("fit tucker eem.csv --rank 3,2,2 --center A --hosvd")
    ));
}

#[test]
fn a_diverging_fit_is_a_result_that_says_so() {
    let desk = Desk::new();
    let cells = (0_u32..8)
        .map(|n| format!("{},{},{},{}\n", n / 4, n / 2 % 2, n % 2, u8::from(n.count_ones() == 1)));
    fs::write(desk.0.path().join("w.csv"), cells.collect::<String>()).unwrap();
    assert!(
        desk.succeed("fit cp w.csv --rank 2").contains("components 1 and 2 grow without bound")
    );
    assert_eq!(desk.json("fit cp w.csv --rank 2")["verdict"]["point"], "degenerate");
}

#[test]
fn mistakes_get_a_message_and_the_right_exit_code() {
    let desk = Desk::new();
    let mistakes = [
        "fit cp eem.csv --rank 0",
        "fit cp eem.csv --rank 2 --nonneg D",
        "fit cp eem.csv --rank 2 --nonneg all --orthogonal A",
        "fit cp eem.csv --rank 2 --starts 0",
        "fit cp eem.csv --rank 2 --threads 0",
        "fit cp eem.csv --rank 2 --tolerance -1",
        "fit cp eem.csv --rank 9 --orthogonal A",
        "fit cp eem.csv --rank 2 --out .",
        "fit cp eem.csv --rank 2 --columns sample,colour",
        "fit cp eem.csv --rank 2,2",
        "fit cp eem.csv --rank 2 --hosvd",
        "fit pca eem.csv --rank 2",
        "fit tucker eem.csv --rank 3,1,2",
        "fit tucker eem.csv --rank 2,all,2 --nonneg B",
        "fit tucker eem.csv --rank 2 --nonneg all --rotate varimax",
        "fit indscal eem.csv --rank 2",
        "fit parafac2 eem.csv --rank 2 --smooth A=1",
        "fit parafac2 eem.csv --rank 2 --shift-mode B",
        "convert eem.csv eem.csv",
        "convert eem.csv eem.docx",
        "export eem.csv --fitted x.npy",
        "simulate cp --noise -1 --out made",
    ];
    let outcome = |line: &str| {
        let output = desk.run(line);
        assert!(output.stdout.is_empty(), "{line}");
        let message = String::from_utf8(output.stderr).unwrap();
        format!(
            "{line}\n  {}, {}\n",
            output.status.code().unwrap(),
            message.lines().last().unwrap()
        )
    };
    insta::assert_snapshot!(mistakes.map(outcome).concat());
    assert_eq!(desk.0.path().read_dir().unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn an_interrupt_ends_the_fit_and_writes_nothing() {
    use std::io::{BufRead, BufReader};

    let desk = Desk::new();
    let endless = "fit cp eem.csv --rank 12 --starts 100000 --out result";
    let mut child = desk.command(endless).stderr(Stdio::piped()).spawn().unwrap();
    let mut notes = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(notes.next().unwrap().unwrap().starts_with("read: "));
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert!(!desk.0.path().join("result").exists());
}

/// One peak of area `3 (1 + j) √(2π)`, which comes `j` levels of 0.5 s later in sample `j`. Sample 5 is missing.
/// A limit on the size of files fails a write as a full disk does or, if its signal is let through, kills in mid-write.
#[cfg(unix)]
#[test]
fn a_full_disk_or_a_kill_leaves_the_earlier_result_whole() {
    let desk = Desk::new();
    desk.succeed("fit cp eem.csv --rank 2 --out result");
    let stored = || {
        ["A.csv", "model.json", "summary.json"]
            .map(|name| fs::read(desk.0.path().join("result").join(name)).unwrap())
    };
    let before = stored();
    for (trap, code) in [("trap '' XFSZ", Some(1)), (":", None)] {
        let script = format!(
            "{trap}; ulimit -c 0; ulimit -f 8; exec \"$0\" fit cp eem.csv --rank 3 \
         --out result --force"
        );
        let output = Command::new("sh")
            .args(["-c", &script, env!("CARGO_BIN_EXE_polyad")])
            .current_dir(desk.0.path())
            .output()
            .unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(
            output.status.code() == code
                && !said.contains("panic")
                && (code.is_none() || said.contains("report.html")),
            "{said}"
        );
        assert!(stored() == before);
    }
    desk.succeed("fit cp eem.csv --rank 3 --out result --force");
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let (desk, (reader, writer)) = (Desk::new(), std::io::pipe().unwrap());
    drop(reader);
    let mut command = desk.command("fit cp eem.csv --rank 2 --out result");
    assert!(command.stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap().success());
    assert!(polyad::load(&desk.0.path().join("result")).is_ok());
}

#[test]
fn a_drifting_peak_is_reported_in_the_units_of_its_axis() {
    let desk = Desk::new();
    let row = |n: i32| {
        let (j, i) = (f64::from(n / 40), f64::from(n % 40));
        let value = if j < 5.0 {
            (1.0 + j) * (-((i - 18.0 - j) / 3.0).powi(2) / 2.0).exp()
        } else {
            f64::NAN
        };
        format!("s{j},{},{value}\n", 0.5 * i)
    };
    let rows: String = (0..240).map(row).collect();
    fs::write(desk.0.path().join("peak.csv"), format!("sample,time,value\n{rows}")).unwrap();
    let printed = desk.succeed("fit sfa peak.csv --rank 1 --shift-mode B --shift-by A --out peak");
    assert!(printed.contains("along time, by sample"), "{printed}");
    let column = |name: &str| -> Vec<Option<f64>> {
        let text = fs::read_to_string(desk.0.path().join("peak").join(name)).unwrap();
        text.lines().skip(1).map(|line| line.split_once(',').unwrap().1.parse().ok()).collect()
    };
    let [shifts, displacements, areas] =
        ["shifts.csv", "displacements.csv", "areas.csv"].map(column);
    for (at, j) in (0..5).zip([0.0, 1.0, 2.0, 3.0, 4.0]) {
        assert!((shifts[at].unwrap() - shifts[0].unwrap() + j).abs() < 1e-3);
        assert!((displacements[at].unwrap() - displacements[0].unwrap() - 0.5 * j).abs() < 1e-3);
        assert!((areas[at].unwrap() - (1.0 + j) * std::f64::consts::TAU.sqrt() * 3.0).abs() < 1e-2);
    }
    assert_eq!([shifts[5], areas[5]], [None, None]);
}

#[test]
fn check_gives_a_stored_solution_the_verdict_of_its_fit() {
    let desk = Desk::new();
    let fitted = desk.json("fit cp eem.csv --rank 3 --nonneg all --out result");
    for loadings in ["result", "result/A.csv result/B.csv result/C.csv"] {
        let checked = desk.json(&format!("check eem.csv {loadings} --nonneg all"));
        assert_eq!(checked["verdict"]["summary"], fitted["verdict"]["summary"]);
        assert!(
            (checked["loss"].as_f64().unwrap() / fitted["loss"].as_f64().unwrap() - 1.0).abs()
                < 1e-9
        );
    }
    desk.succeed("fit cp eem.csv --rank 3 --starts 1 --max-iterations 2 --out early");
    assert_eq!(desk.json("check eem.csv early")["verdict"]["point"], "not-stationary");
    assert_eq!(desk.run("check eem.csv result/A.csv result/B.csv").status.code(), Some(2));
}

#[test]
fn a_simplified_tucker_model_has_the_same_array_and_a_sparse_core() {
    let desk = Desk::new();
    desk.succeed("simulate tucker --rank 3,3,2 --out data");
    desk.succeed("fit tucker data/data.npy --rank 3,3,2 --out fitted");
    let found = desk.json("simplify fitted --out simple");
    assert!(found["minimal"] == true && found["weight"].as_u64().unwrap() <= 5);
    desk.succeed("simplify fitted --weight 3 --out near");
    desk.succeed("simulate shifted --shape 20,9 --out matrix");
    desk.succeed("fit pca matrix/data.npy --rank 3 --out components");
    desk.succeed("simplify components --out oblique");
    for (before, after) in [("fitted", "simple"), ("fitted", "near"), ("components", "oblique")] {
        desk.succeed(&format!("export {before} --fitted before.npy"));
        desk.succeed(&format!("export {after} --fitted after.npy"));
        assert!(desk.distance("before.npy", "after.npy") < 1e-20);
        assert!(desk.0.path().join(after).join("simple.npz").exists());
    }
    assert!(!desk.run("simplify fitted --out fitted --force").status.success());
}

#[test]
fn rank_and_simplify_say_what_is_proven() {
    let desk = Desk::new();
    let cells: String = (0..8)
        .map(|n: u32| {
            format!("{},{},{},{}\n", n / 4, n / 2 % 2, n % 2, u8::from(n.count_ones() == 1))
        })
        .collect();
    fs::write(desk.0.path().join("w.csv"), format!("a,b,c,value\n{cells}")).unwrap();
    let printed =
        ["rank w.csv", "rank --format 3x3x2 --draws 1000", "simplify w.csv --tautology --draws 20"]
            .map(|line| desk.succeed(line));
    insta::assert_snapshot!(printed.join("\n"));
    assert_eq!(desk.json("simplify w.csv")["weight"], 3);
    assert_eq!(desk.json("rank w.csv --out parts")["rank"], 3);
    assert!(desk.0.path().join("parts/decomposition.npz").exists());
}
