//! Default fits of real data against the best known ones.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use polyad::analysis::{
    IndscalOptions, Method, Modes, Parameters, Point, Report, Resources, ShiftedFamily,
    ShiftedOptions, Spec, Unique, analyse,
};
use polyad::array::Roles;
use polyad::fit::IndscalRoute;
use polyad::io::{ReadOptions, read};
use polyad::linalg::cosines;
use polyad::{Constraint, Mat, Mode};
use serde::Deserialize;

/// Check that default fits reach or beat the reference fits of real data
#[derive(Args)]
pub(crate) struct Reference {
    /// The folder with reference.json and the arrays that it names
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// Fit each entry with this many seeds, from 0
    #[arg(long, value_name = "N", default_value_t = 1)]
    seeds: u64,
}

#[derive(Deserialize)]
struct Entry {
    file: String,
    model: String,
    rank: serde_json::Value,
    constraints: String,
    loss: Option<f64>,
    explained_percent: Option<f64>,
    ss_total: f64,
    converged: Option<bool>,
    degenerate: Option<bool>,
    #[serde(default)]
    symmetric: bool,
}

impl Entry {
    /// Returns the analysis that the entry describes, if polyad has its model.
    fn spec(&self) -> Result<Option<Spec>> {
        let spec = Spec::new(match self.model.as_str() {
            "parafac" => Method::Cp { rank: usize::deserialize(&self.rank)? },
            "pca" => Method::Pca { rank: usize::deserialize(&self.rank)?, rotation: None },
            "tucker3" => Method::tucker(&Vec::deserialize(&self.rank)?),
            // The samples are the first mode, and time the second.
            "parafac2" => Method::Parafac2 {
                rank: usize::deserialize(&self.rank)?,
                roles: Roles { varying: Mode::B, slabs: Mode::A },
            },
            "shifted parafac" => {
                return Ok(Some(samples_first(
                    ShiftedFamily::Cp(usize::deserialize(&self.rank)?),
                    None,
                )));
            }
            "shifted factor" => {
                return Ok(Some(samples_first(
                    ShiftedFamily::Sfa(usize::deserialize(&self.rank)?),
                    None,
                )));
            }
            _ => return Ok(None),
        });
        let words: Vec<_> =
            self.constraints.split([' ', ',', ';']).filter(|w| !w.is_empty()).collect();
        Ok(Some(match words[..] {
            ["none", ..] => spec,
            ["nonnegative", "all", "modes"] => spec.constrain(Modes::All, Constraint::NonNegative),
            ["orthogonal", "columns", "in", "mode", number, ..] => {
                spec.constrain(Mode::new(number.parse::<usize>()? - 1), Constraint::Orthogonal)
            }
            _ => bail!("unknown constraints {:?}", self.constraints),
        }))
    }

    /// Where CP came out symmetric, INDSCAL must reach the same loss by either route.
    fn specs(&self) -> Result<Vec<Spec>> {
        let mut specs = Vec::from_iter(self.spec()?);
        for route in
            [IndscalRoute::Direct, IndscalRoute::ThroughCp].into_iter().filter(|_| self.symmetric)
        {
            let rank = usize::deserialize(&self.rank)?;
            specs.push(Spec::new(Method::Indscal(IndscalOptions {
                rank,
                route,
                ..IndscalOptions::default()
            })));
        }
        Ok(specs)
    }

    fn loss(&self) -> Result<f64> {
        let derived = self.explained_percent.map(|percent| self.ss_total * (1.0 - percent / 100.0));
        self.loss.or(derived).context("an entry has neither a loss nor a percentage")
    }

    /// A reference that was still falling is only a bound, so it is held to 1e-3 and not to 1e-5.
    fn complaint(&self, report: &Report) -> Result<Option<&'static str>> {
        let unsettled = self.converged == Some(false);
        Ok(if report.fit.loss > self.loss()? * (1.0 + if unsettled { 1e-3 } else { 1e-5 }) {
            Some("FAILED: the loss is too high")
        } else if unsettled && self.degenerate == Some(true) && report.converged {
            Some("FAILED: it diverges, and was called converged")
        } else if self.degenerate == Some(true) && report.verdict.degeneracy.groups.is_empty() {
            Some("FAILED: no components were named as cancelling")
        } else if self.model == "parafac"
            && self.converged == Some(true)
            && report.verdict.point != Point::Minimum
        {
            Some("FAILED: it settles, and was not called a minimum")
        } else {
            None
        })
    }
}

fn samples_first(family: ShiftedFamily, max_shift: Option<f64>) -> Spec {
    let mut options = ShiftedOptions::new(family);
    (options.roles, options.max_shift) = (Roles { varying: Mode::B, slabs: Mode::A }, max_shift);
    Spec::new(Method::Shifted(options))
}

impl Reference {
    /// Fractional shifts must come within 2 % of the best known losses. In the olfaction data, one source's
    /// shifts must also follow the onsets of sniffing, which were measured apart.
    fn check_shifted(&self, seed: u64) -> Result<Vec<bool>> {
        let fits = [
            ("tea/tea_peak_no_baseline.npy", ShiftedFamily::Cp(1), None, 6443.87),
            ("tea/tea_peak.npy", ShiftedFamily::Cp(2), None, 10460.0),
            ("winenmr/winenmr_triplet.npy", ShiftedFamily::Sfa(1), None, 1.04692e14),
            ("olfaction/olfaction_prepared.npy", ShiftedFamily::Cp(2), Some(16.0), 2119.85),
        ];
        let load = |file: &str| {
            read(&self.data.join(file), &ReadOptions::default()).map(|dataset| dataset.data)
        };
        let mut passed = Vec::new();
        for (file, family, bound, loss) in fits {
            let mut spec = samples_first(family, bound);
            spec.seed = seed;
            let analysis = analyse(&load(file)?, &spec, &Resources::default())?;
            let (report, excess) = (&analysis.report, analysis.report.fit.loss / loss - 1.0);
            println!(
                "{file:38} {:18} {excess:+9.1e}  {}",
                format!("{} {}", report.model, report.rank),
                report.fit.termination
            );
            passed.push(excess <= 0.02);
            if let (Parameters::Shifted(model), Some(_)) = (&analysis.model.parameters, bound) {
                let centred = |x: Mat<f64>| {
                    Mat::from_fn(x.nrows(), x.ncols(), |i, r| {
                        x[(i, r)] - x.col(r).sum() / x.nrows() as f64
                    })
                };
                let onsets = centred(load("olfaction/sniff_onsets.npy")?.array().unfold(Mode::A)?);
                let correlation =
                    cosines(centred(model.shifts()).as_ref(), onsets.as_ref())?.norm_max();
                println!("{:38} shifts and sniff onsets correlate by {correlation:.3}", "");
                passed.push(correlation >= 0.75);
            }
        }
        Ok(passed)
    }

    /// The verdict must not depend on the units, and its advice must cure the degenerate fits.
    fn check_verdicts(&self, seed: u64) -> Result<Vec<bool>> {
        let judge = |file: &str, unit: f64, mut spec: Spec| {
            let array = read(&self.data.join(file), &ReadOptions::default())?
                .data
                .array()
                .map(|x| unit * x);
            spec.seed = seed;
            anyhow::Ok(analyse(&array.into(), &spec, &Resources::default())?.report.verdict)
        };
        let (cp, mut passed) = (|rank| Spec::new(Method::Cp { rank }), Vec::new());
        let mut expect = |good: bool, what: String| {
            println!("{what:57} {}", if good { "as expected" } else { "FAILED" });
            passed.push(good);
        };
        for unit in [1e-160, 1e-12, 1.0, 1e12, 1e160] {
            let verdict = judge("amino/amino.npy", unit, cp(3))?;
            expect(
                (verdict.point, verdict.unique) == (Point::Minimum, Unique::Yes),
                format!("amino times {unit:e}: a unique minimum"),
            );
        }
        for (name, rank) in [("tv", 3), ("bus", 2), ("kojima", 2)] {
            let file = format!("{name}/{name}_prepared.npy");
            let verdict = judge(&file, 1.0, cp(rank))?;
            expect(
                verdict.point == Point::Degenerate
                    && verdict.summary.contains("components 1 and 2"),
                format!("{name}: degenerate"),
            );
            let mut cures = vec![("fewer components", cp(rank - 1))];
            cures.extend(Mode::all(3).map(|mode| {
                ("an orthogonal mode", cp(rank).constrain(mode, Constraint::Orthogonal))
            }));
            let advised = verdict.summary.contains("non-negativity");
            cures.extend(advised.then(|| {
                ("non-negativity", cp(rank).constrain(Modes::All, Constraint::NonNegative))
            }));
            for (cure, spec) in cures {
                expect(
                    verdict.summary.contains(cure) && !judge(&file, 1.0, spec)?.is_doubtful(),
                    format!("{name}: cured by {cure}"),
                );
            }
        }
        Ok(passed)
    }

    pub(crate) fn run(self) -> Result<()> {
        let path = self.data.join("reference.json");
        let text =
            std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let (mut passed, mut failed) = (0, 0);
        for entry in serde_json::from_slice::<Vec<Entry>>(&text)? {
            let data = read(&self.data.join(&entry.file), &ReadOptions::default())?.data;
            let specs = entry.specs()?;
            for (mut spec, seed) in
                specs.iter().flat_map(|spec| (0..self.seeds).map(|seed| (spec.clone(), seed)))
            {
                spec.seed = seed;
                let report = analyse(&data, &spec, &Resources::default())
                    .context(entry.file.clone())?
                    .report;
                let complaint = entry.complaint(&report)?;
                *if complaint.is_some() { &mut failed } else { &mut passed } += 1;
                if seed == 0 || complaint.is_some() {
                    let constraint = spec.constraints.first().map_or("", |(_, c)| c.name());
                    let fit = format!("{} {} {constraint}", report.model, report.rank);
                    let (excess, stop) =
                        (report.fit.loss / entry.loss()? - 1.0, report.fit.termination);
                    println!(
                        "{:38} {fit:18} {excess:+9.1e}  {stop} {}",
                        entry.file,
                        complaint.unwrap_or("")
                    );
                }
            }
        }
        for seed in 0..self.seeds {
            [self.check_shifted(seed)?, self.check_verdicts(seed)?]
                .concat()
                .into_iter()
                .for_each(|good| *if good { &mut passed } else { &mut failed } += 1);
        }
        println!("reference: {passed} passed, {failed} failed");
        ensure!(failed == 0 && passed > 0, "not every reference fit was reached");
        Ok(())
    }
}
