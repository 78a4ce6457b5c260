//! Running polyad and the peers, each in a process of its own.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::json;

use super::cases::Case;

/// polyad's time is the median of this many fresh processes.
const REPEATS: usize = 5;

/// Seconds after which a peer's remaining starts are estimated and not run.
const PATIENCE: f64 = 5.0;

pub(super) struct Runners {
    root: PathBuf,
    polyad: PathBuf,
    python: PathBuf,
    /// Holds the virtual environment and the simulated arrays.
    pub(super) workshop: PathBuf,
}

#[derive(Deserialize)]
pub(super) struct Ours {
    pub(super) loss: f64,
    pub(super) shape: Vec<usize>,
    pub(super) seconds: Seconds,
}

#[derive(Deserialize)]
pub(super) struct Seconds {
    pub(super) fit: f64,
}

#[derive(Deserialize)]
pub(super) struct Theirs {
    pub(super) method: String,
    pub(super) seconds: f64,
    pub(super) loss: f64,
    pub(super) arrived: bool,
    pub(super) extrapolated: bool,
}

impl Runners {
    /// Builds the command, and installs the peers beside it.
    pub(super) fn prepare() -> Result<Self> {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
        let target =
            std::env::current_exe()?.ancestors().nth(2).context("no target folder")?.to_owned();
        output(
            Command::new(env!("CARGO"))
                .args(["build", "--release", "--package", "polyad-cli"])
                .current_dir(&root),
        )?;
        let workshop = target.join("bench");
        let environment = workshop.join("venv");
        let python =
            environment.join(if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" });
        if !python.exists() {
            output(Command::new("python3").args(["-m", "venv"]).arg(&environment))?;
        }
        let requirements = root.join("benches/requirements.txt");
        output(
            Command::new(&python).args(["-m", "pip", "install", "--quiet", "-r"]).arg(requirements),
        )?;
        Ok(Self { root, polyad: target.join("release/polyad"), python, workshop })
    }

    pub(super) fn ours(&self, case: &Case, file: &Path) -> Result<Ours> {
        let rank: Vec<_> = case.rank.iter().map(usize::to_string).collect();
        let mut command = Command::new(&self.polyad);
        command.args(["fit", case.model]).arg(file).args(["--json", "--rank", &rank.join(",")]);
        if case.non_negative {
            command.args(["--nonneg", "all"]);
        }
        if case.model == "parafac2" && case.samples_first {
            command.args(["--shift-mode", "B", "--shift-by", "A"]);
        }
        let run = |_| Ok(serde_json::from_str::<Ours>(&output(&mut command)?)?);
        let mut runs: Vec<_> = (0..REPEATS).map(run).collect::<Result<_>>()?;
        runs.sort_by(|a, b| a.seconds.fit.total_cmp(&b.seconds.fit));
        Ok(runs.swap_remove(REPEATS / 2))
    }

    pub(super) fn theirs(&self, case: &Case, file: &Path, target: f64) -> Result<Vec<Theirs>> {
        let Case { model, rank, non_negative, samples_first, .. } = case;
        let job = json!({
            "file": file, "model": model, "rank": rank, "non_negative": non_negative,
            "samples_first": samples_first, "target": target, "patience": PATIENCE,
        });
        let mut command = Command::new(&self.python);
        command.arg(self.root.join("benches/peers.py")).arg(job.to_string());
        // The peers get the best kernels of their BLAS, and GenTen's threads are left unpinned like ours.
        command
            .env_remove("OPENBLAS_CORETYPE")
            .env_remove("OPENBLAS_L2_SIZE")
            .env("OMP_PROC_BIND", "false");
        let printed = output(&mut command)?;
        printed
            .lines()
            .filter(|line| line.starts_with('{'))
            .map(|line| Ok(serde_json::from_str(line)?))
            .collect()
    }
}

fn output(command: &mut Command) -> Result<String> {
    let output = command
        .stderr(Stdio::inherit())
        .output()
        .with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed");
    Ok(String::from_utf8(output.stdout)?)
}
