//! Evidence that the closed forms of symmetric slices have the least weight.

use anyhow::Result;
use polyad::search::Random;
use polyad::theory::simplicity::{Simplimax, Target, simplify};
use polyad::theory::{Distribution, Format};

use super::PAIR;
use crate::study::findings::Published;
use crate::study::{Case, Findings, Parameter, Parameters, Record, Study};

const FORMATS: [Format; 5] = [
    Format::symmetric(3, 2),
    Format::symmetric(3, 4),
    Format::symmetric(3, 5),
    Format::symmetric(4, 8),
    Format::symmetric(4, 9),
];

pub(super) struct MaximalSimplicity;

impl Study for MaximalSimplicity {
    fn name(&self) -> &'static str {
        "maximal-simplicity"
    }

    fn about(&self) -> &'static str {
        "Appendix I, section 10: SIMPLIMAX finds no form lighter than the closed ones"
    }

    fn parameters(&self) -> Vec<Parameter> {
        vec![Parameter::replicates(100, 2), Parameter::count("starts", 20, 8)]
    }

    fn cases(&self) -> Vec<String> {
        FORMATS.iter().map(ToString::to_string).collect()
    }

    fn replicate(
        &self,
        case: usize,
        parameters: &Parameters,
        random: &mut Random,
    ) -> Result<Record> {
        let (array, starts) =
            (FORMATS[case].draw(Distribution::Uniform, random)?, parameters.count("starts")?);
        let weight = simplify(&array)?.weight;
        let reaches = |weight| {
            Simplimax::new(Target::Weight(weight))
                .symmetric(PAIR)
                .balanced()
                .starts(starts)
                .run(&array)
                .map(|rotated| rotated.exact)
        };
        Ok(Record::default()
            .with("weight", weight as f64)
            .with("equal", reaches(weight)?)
            .with("lighter", reaches(weight - 1)?))
    }

    fn conclude(&self, cases: &[Case], findings: &mut Findings) {
        for case in cases {
            findings.mean(case, "weight", None, 2);
            findings.share(
                case,
                "taken to one less",
                case.count("lighter"),
                Published::Count(0, 100),
            );
        }
        findings.claim(
            "no array is taken below the weight of its closed form",
            cases.iter().all(|case| case.count("lighter").count == 0),
        );
        findings.claim(
            "the same search does reach that weight",
            cases.iter().any(|case| case.count("equal").count > 0),
        );
    }
}
