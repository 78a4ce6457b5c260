//! The arrays that the thesis could not take to its target.

use anyhow::Result;
use polyad::Array;
use polyad::search::Random;
use polyad::theory::simplicity::{Goal, Simplify, Simplimax, Target};
use polyad::theory::{Distribution, Format};

use super::PAIR;
use crate::study::findings::Published;
use crate::study::{Case, Findings, Parameter, Parameters, Record, Study};

const FORMAT: Format = Format::symmetric(3, 3);

pub(super) struct Cubic;

impl Study for Cubic {
    fn name(&self) -> &'static str {
        "symmetric-3x3x3"
    }

    fn about(&self) -> &'static str {
        "Section 6.4.3: symmetric 3x3x3 arrays to weight 9, by SIMPLIMAX and in closed form"
    }

    fn parameters(&self) -> Vec<Parameter> {
        vec![Parameter::replicates(200, 10), Parameter::count("starts", 150, 150)]
    }

    fn cases(&self) -> Vec<String> {
        vec![FORMAT.to_string()]
    }

    fn replicate(&self, _: usize, parameters: &Parameters, random: &mut Random) -> Result<Record> {
        let array = FORMAT.draw(Distribution::Uniform, random)?;
        let pattern = Array::from_fn(&[3; 3], |i| f64::from(i.iter().sum::<usize>() % 3 == 0))?;
        let simplimax = Simplimax::new(Target::Pattern(pattern))
            .symmetric(PAIR)
            .starts(parameters.count("starts")?);
        let closed = |goal, weight| {
            Simplify { goal, ..Simplify::default() }
                .run(&array)
                .is_ok_and(|simple| simple.weight == weight)
        };
        Ok(Record::default()
            .with("SIMPLIMAX", simplimax.run(&array)?.exact)
            .with("balanced SIMPLIMAX", simplimax.balanced().run(&array)?.exact)
            .with("closed form of weight 9", closed(Goal::Hesse, 9))
            .with("closed form of weight 8", closed(Goal::Closed, 8)))
    }

    fn conclude(&self, cases: &[Case], findings: &mut Findings) {
        let case = &cases[0];
        findings.share(case, "SIMPLIMAX", case.count("SIMPLIMAX"), Published::Count(179, 200));
        for method in ["balanced SIMPLIMAX", "closed form of weight 9", "closed form of weight 8"] {
            findings.share(case, method, case.count(method), Published::Nothing);
            findings.claim(
                format!("the {method} succeeds on every array"),
                case.count(method).share == 1.0,
            );
        }
    }
}
