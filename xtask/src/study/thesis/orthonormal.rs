//! Orthonormalising each mode in turn, with no rotation that aims at zeros.

use anyhow::Result;
use polyad::search::Random;
use polyad::theory::simplicity::{Goal, Simplify};
use polyad::theory::{Distribution, Format};

use crate::study::findings::Published;
use crate::study::{Case, Findings, Parameter, Parameters, Record, Study};

pub(super) struct Orthonormal;

impl Study for Orthonormal {
    fn name(&self) -> &'static str {
        "orthonormal-4x3x2"
    }

    fn about(&self) -> &'static str {
        "Section 5.2.3: multiple orthonormality brings zeros as an extra"
    }

    fn parameters(&self) -> Vec<Parameter> {
        vec![Parameter::replicates(1000, 20)]
    }

    fn cases(&self) -> Vec<String> {
        vec!["4x3x2".to_owned()]
    }

    fn replicate(&self, _: usize, _: &Parameters, random: &mut Random) -> Result<Record> {
        let simple = Simplify { goal: Goal::Orthonormal, ..Simplify::default() }
            .run(&Format::general([4, 3, 2]).draw(Distribution::Uniform, random)?)?;
        Ok(Record::default()
            .with("orthonormal", simple.shortfall.is_none())
            .with("zeros", (24 - simple.weight_above(1e-4)?) as f64))
    }

    fn conclude(&self, cases: &[Case], findings: &mut Findings) {
        let (case, sparse) = (&cases[0], cases[0].count_where("zeros", |zeros| zeros >= 18.0));
        findings.share(
            case,
            "orthonormal in all modes",
            case.count("orthonormal"),
            Published::Nothing,
        );
        findings.share(case, "with 18 of 24 zeros", sparse, Published::Nothing);
        findings.claim("the result often has 18 zeros", sparse.share > 0.5);
    }
}
