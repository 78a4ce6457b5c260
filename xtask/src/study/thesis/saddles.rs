//! Five printed stationary points of orthonormal INDSCAL.

use std::f64::consts::FRAC_1_SQRT_2 as HALF;

use anyhow::Result;
use polyad::search::Random;
use polyad::stationary::{Objective, Point};
use polyad::{Constraint, CpModel, Mat, Mode};

use super::{PAIR, of_slices};
use crate::study::{Case, Findings, Parameter, Parameters, Record, Study};

/// The two columns of each point, and its printed loss.
const POINTS: [([[f64; 3]; 2], f64); 5] = [
    ([[HALF, HALF, 0.0], [-HALF, HALF, 0.0]], 1.0),
    ([[0.0, 1.0, 0.0], [1.0, 0.0, 0.0]], 5.0),
    ([[HALF, HALF, 0.0], [0.0, 0.0, 1.0]], 20.0),
    ([[0.0, 0.0, 1.0], [1.0, 0.0, 0.0]], 22.0),
    ([[0.0, 1.0, 0.0], [0.0, 0.0, 1.0]], 22.0),
];

pub(super) struct Saddles;

impl Study for Saddles {
    fn name(&self) -> &'static str {
        "equation-6-1"
    }

    fn about(&self) -> &'static str {
        "Appendix II, eq. 6.1: one minimum and four saddles of orthonormal INDSCAL"
    }

    fn parameters(&self) -> Vec<Parameter> {
        vec![Parameter::replicates(1, 1)]
    }

    fn cases(&self) -> Vec<String> {
        (2..=6).map(|n| format!("eq. 6.{n}")).collect()
    }

    fn replicate(&self, case: usize, _: &Parameters, _: &mut Random) -> Result<Record> {
        let array = of_slices(&[
            [[3.0, 1.0, 0.0], [1.0, 3.0, 0.0], [0.0, 0.0, 0.0]],
            [[3.0, -1.0, 0.0], [-1.0, 3.0, 0.0], [0.0, 0.0, 1.0]],
        ])?;
        let (x, objective) = (
            Mat::from_fn(3, 2, |i, r| POINTS[case].0[r][i]),
            Objective::indscal(&array, PAIR).constrain(Mode::A, Constraint::Orthogonal),
        );
        let at = objective.derivatives(&CpModel::new(&[x.clone(), x, Mat::ones(2, 2)])?)?;
        let point = objective.classify(&at.model())?.point;
        let record = Record::default()
            .with("loss", at.loss()?)
            .with("least eigenvalue", at.eigenvalues()?[0]);
        Ok(record.with("minimum", point == Point::Minimum).with("saddle", point == Point::Saddle))
    }

    fn conclude(&self, cases: &[Case], findings: &mut Findings) {
        let mut as_printed = true;
        for (case, (_, loss)) in cases.iter().zip(POINTS) {
            as_printed &= (findings.mean(case, "loss", Some(loss), 3) - loss).abs() < 1e-9;
            findings.mean(case, "least eigenvalue", None, 3);
        }
        findings.claim("the losses are as printed", as_printed);
        findings.claim(
            "eq. 6.2 is a minimum, and the others are saddles",
            cases[0].count("minimum").share == 1.0
                && cases[1..].iter().all(|case| case.count("saddle").share == 1.0),
        );
    }
}
