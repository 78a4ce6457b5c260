//! With indefinite slices, the best CP solutions need not be symmetric.

use anyhow::Result;
use polyad::search::Random;

use super::{STOPPING, is_equivalent, of_slices, plain_fits};
use crate::study::findings::Published;
use crate::study::{Case, Findings, Parameter, Parameters, Record, Study};

const LEAST_LOSSES: [f64; 3] = [10.0, 5.0, 0.0];

pub(super) struct Equivalence;

impl Study for Equivalence {
    fn name(&self) -> &'static str {
        "equation-7-1"
    }

    fn about(&self) -> &'static str {
        "Appendix II, eq. 7.1: CP of symmetric slices whose two symmetric modes differ"
    }

    fn parameters(&self) -> Vec<Parameter> {
        vec![Parameter::replicates(500, 20)]
    }

    fn cases(&self) -> Vec<String> {
        (1..=3).map(|rank| format!("r = {rank}")).collect()
    }

    fn replicate(&self, case: usize, _: &Parameters, random: &mut Random) -> Result<Record> {
        let array = of_slices(&[
            [[1.0, 0.0, 0.0], [0.0, -1.0, 0.0], [0.0, 0.0, 1.0]],
            [[0.0, 0.0, 2.0], [0.0, -2.0, 0.0], [2.0, 0.0, 0.0]],
        ])?;
        let end = plain_fits(&array, case + 1, 1, STOPPING, random)?.remove(0);
        Ok(Record::default()
            .with("global", end.loss < LEAST_LOSSES[case] + 1e-4)
            .with("non-equivalent", !is_equivalent(&end.point, 1e-6)?))
    }

    fn conclude(&self, cases: &[Case], findings: &mut Findings) {
        for (index, case) in cases.iter().enumerate() {
            let published =
                if index == 0 { Published::Nothing } else { Published::Count(500, 500) };
            findings.share(case, "at the global minimum", case.count("global"), published);
            findings.share(case, "non-equivalent", case.count("non-equivalent"), published);
        }
        let above_one = |quantity: &str, share: f64| {
            cases[1..].iter().all(|case| case.count(quantity).share >= share)
        };
        findings.claim(
            "with one component, some runs end equivalent",
            cases[0].count("non-equivalent").share < 1.0,
        );
        findings.claim(
            "with two or three, nearly all end non-equivalent",
            above_one("non-equivalent", 0.95),
        );
        findings.claim("with two or three, all reach the global minimum", above_one("global", 1.0));
    }
}
