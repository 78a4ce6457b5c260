//! One source that jitters, fitted by two plain components.
//!
//! The extra one is compared with the derivative of the source, and its weights with the shifts, for which Field and
//! Graupe (1991) found a correlation of 0.77 in real data. Both components have the same spectrum, so they can be
//! mixed, and only a constraint settles which mixture comes out.

use anyhow::Result;
use polyad::array::random::normal_matrix;
use polyad::linalg::{cosines, orthonormal_basis};
use polyad::search::Random;
use polyad::{Constraint, Cp, Mat, Mode};

use super::sources::{Sources, with_noise};
use crate::study::{Case, Findings, Parameter, Parameters, Record, Study};

fn centred(column: impl Iterator<Item = f64>) -> Mat<f64> {
    let values: Vec<_> = column.collect();
    Mat::from_fn(values.len(), 1, |i, _| {
        values[i] - values.iter().sum::<f64>() / values.len() as f64
    })
}

pub(super) struct Jitter;

impl Study for Jitter {
    fn name(&self) -> &'static str {
        "jitter"
    }

    fn about(&self) -> &'static str {
        "Section 1.2.1.2: jitter makes plain Parafac invent a factor shaped like a derivative"
    }

    fn parameters(&self) -> Vec<Parameter> {
        vec![
            Parameter::replicates(50, 2),
            Parameter::number("jitter", 1.5),
            Parameter::number("noise", 0.05),
        ]
    }

    fn cases(&self) -> Vec<String> {
        ["unconstrained", "orthogonal in time"].map(String::from).to_vec()
    }

    fn replicate(
        &self,
        case: usize,
        parameters: &Parameters,
        random: &mut Random,
    ) -> Result<Record> {
        let sources = Sources::new(random, [80, 30], 1, 2, parameters.number("jitter")?);
        let signal = sources.array(&normal_matrix(random, 12, 1))?;
        let cp = if case == 0 {
            Cp::new(2)
        } else {
            Cp::new(2).constrain(Mode::A, Constraint::Orthogonal)
        };
        let fit = cp.fit(&with_noise(&signal, parameters.number("noise")?, random))?;
        let slope = Mat::from_fn(sources.levels, 1, |i, _| {
            sources.at(0, i as f64 + 1e-4) - sources.at(0, i as f64 - 1e-4)
        });
        let likeness = cosines(slope.as_ref(), fit.model().factor(Mode::A))?;
        let extra = (0..2).fold(0, |best, r| {
            if likeness[(0, r)].abs() > likeness[(0, best)].abs() { r } else { best }
        });
        let [weights, shifts] = [fit.model().factor(Mode::B).col(extra), sources.shifts.col(0)]
            .map(|column| centred(column.iter().copied()));
        let correlation = cosines(weights.as_ref(), shifts.as_ref())?.norm_max();
        let in_span =
            cosines(slope.as_ref(), orthonormal_basis(fit.model().factor(Mode::A))?.as_ref())?
                .norm_l2();
        Ok(Record::default()
            .with("the same for the best mixture", in_span)
            .with("congruence with the derivative", likeness.norm_max())
            .with("correlation with the shifts", correlation))
    }

    fn conclude(&self, cases: &[Case], findings: &mut Findings) {
        for case in cases {
            let congruence = findings.mean(case, "congruence with the derivative", None, 2);
            let in_span = findings.mean(case, "the same for the best mixture", None, 2);
            findings.mean(case, "correlation with the shifts", Some(0.77), 2);
            findings.claim(
                format!(
                    "{}, the extra factor is on average congruent above 0.9 with the derivative",
                    case.name
                ),
                congruence > 0.9,
            );
            findings
                .claim(format!("{}, a mixture of the two factors is", case.name), in_span > 0.9);
        }
    }
}
