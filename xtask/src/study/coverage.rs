//! How often bootstrap intervals hold the planted loadings and shifts.

use anyhow::{Context, Result};
use polyad::Mat;
use polyad::analysis::{
    Method, Resources, ShiftedFamily, ShiftedOptions, Simulation, Spec, Validate, analyse,
};
use polyad::array::random::uniform;
use polyad::array::{Table, best_partners};
use polyad::linalg::cosines;
use polyad::search::Random;

use super::{Case, Findings, Parameter, Parameters, Record, Study};

const RANK: usize = 3;

fn conditions() -> [(&'static str, Simulation, Method, [&'static str; 2]); 4] {
    let (cp, shifted) =
        (Method::Cp { rank: RANK }, Method::Shifted(ShiftedOptions::new(ShiftedFamily::Cp(RANK))));
    let with_holes = Simulation { missing: 0.2, noise: 0.2, ..Simulation::cp(&[40, 15, 12], RANK) };
    [
        ("CP, 30 samples", Simulation::cp(&[30, 20, 10], RANK), cp.clone(), ["C", "A"]),
        ("CP, 8 samples", Simulation::cp(&[8, 20, 10], RANK), cp.clone(), ["C", "A"]),
        ("CP, 20 % missing", with_holes, cp, ["C", "A"]),
        (
            "S-Parafac, 20 runs",
            Simulation::shifted(&[50, 20, 12], RANK, 3.0),
            shifted,
            ["C", "shifts"],
        ),
    ]
}

const QUANTITIES: [&str; 2] = ["shared loadings covered", "scores or shifts covered"];

fn named<'t>(tables: &'t [Table], name: &str) -> Result<polyad::array::MatRef<'t, f64>> {
    Ok(tables
        .iter()
        .find(|table| table.name() == name)
        .with_context(|| format!("no table {name}"))?
        .values())
}

pub(super) struct Coverage;

impl Study for Coverage {
    fn name(&self) -> &'static str {
        "bootstrap-coverage"
    }

    fn about(&self) -> &'static str {
        "Kiers (2004): how often 95 % bootstrap intervals hold the planted values"
    }

    fn parameters(&self) -> Vec<Parameter> {
        vec![Parameter::replicates(20, 1)]
    }

    fn cases(&self) -> Vec<String> {
        conditions().map(|(name, ..)| name.to_owned()).to_vec()
    }

    fn replicate(&self, case: usize, _: &Parameters, random: &mut Random) -> Result<Record> {
        let (_, recipe, method, names) = conditions()[case].clone();
        let (made, resources) = (
            Simulation { seed: uniform(random, 0.0, 1e15) as u64, ..recipe }.run()?,
            Resources::default(),
        );
        let model = analyse(&made.data, &Spec::new(method), &resources)?.model;
        let options = Validate { bootstrap: Some(Validate::BOOTSTRAP), ..Validate::default() };
        let (found, planted) = (
            model.validate(&made.data, None, &options, &resources)?.tables,
            made.truth.tables(&made.axes)?,
        );
        let between = cosines(named(&found, "C_estimate")?, named(&planted, "C")?)?;
        let partners =
            best_partners(Mat::from_fn(RANK, RANK, |r, s| between[(r, s)].abs()).as_ref())?;

        // The truth is put in the form of a result: loadings of length 1, shifts of mean 0, and the signs of the fit.
        let covered = |name: &str| {
            let [estimate, lower, upper] =
                ["estimate", "lower", "upper"].map(|end| named(&found, &format!("{name}_{end}")));
            let (estimate, lower, upper, truth, mut count) =
                (estimate?, lower?, upper?, named(&planted, name)?, 0);
            for (r, column) in partners.iter().flatten().map(|&s| truth.col(s)).enumerate() {
                let sign = (column.transpose() * estimate.col(r)).signum();
                let (factor, offset) = match name {
                    "shifts" => (1.0, column.sum() / column.nrows() as f64),
                    "C" => (sign / column.norm_l2(), 0.0),
                    _ => (sign, 0.0),
                };
                count += (0..column.nrows())
                    .filter(|&i| {
                        (lower[(i, r)]..=upper[(i, r)]).contains(&(factor * column[i] - offset))
                    })
                    .count();
            }
            anyhow::Ok(count as f64 / (truth.nrows() * RANK) as f64)
        };
        QUANTITIES.into_iter().zip(names).try_fold(Record::default(), |record, (quantity, name)| {
            Ok(record.with(quantity, covered(name)?))
        })
    }

    fn conclude(&self, cases: &[Case], findings: &mut Findings) {
        let means: Vec<_> = cases
            .iter()
            .flat_map(|case| QUANTITIES.map(|quantity| findings.mean(case, quantity, None, 2)))
            .collect();
        findings.claim(
            "in every case, the intervals cover 90 to 98 % of the planted values",
            means.iter().all(|mean| (0.9..=0.98).contains(mean)),
        );
    }
}
