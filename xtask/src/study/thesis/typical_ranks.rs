//! The thesis gives the typical ranks. Their probabilities are those of Bergqvist and Forrester (2011) for two
//! slices, and closed forms that match simulation for the Gaussian orthogonal ensemble.

use std::f64::consts::{PI, SQRT_2};

use anyhow::Result;
use polyad::search::Random;
use polyad::theory::rank::{Certainty, rank};
use polyad::theory::{Distribution, Format};

use crate::study::findings::{AGREEMENT, Published};
use crate::study::{Case, Findings, Parameter, Parameters, Record, Study};

/// The format, its lower typical rank, and the probability of that.
const CASES: [(Format, usize, f64); 7] = [
    (Format::general([2, 2, 2]), 2, PI / 4.0),
    (Format::general([3, 3, 2]), 3, 0.5),
    (Format::general([4, 4, 2]), 4, 27.0 * PI * PI / 1024.0),
    (Format::general([5, 5, 2]), 5, 1.0 / 9.0),
    (Format::symmetric(2, 2), 2, 1.0 / SQRT_2),
    (Format::symmetric(3, 4), 4, (SQRT_2 - 1.0) / 2.0),
    (Format::symmetric(3, 5), 5, 0.5 + SQRT_2 / PI),
];

pub(super) struct TypicalRanks;

impl Study for TypicalRanks {
    fn name(&self) -> &'static str {
        "typical-ranks"
    }

    fn about(&self) -> &'static str {
        "Section 6.5: how often arrays have the lower of their two typical ranks"
    }

    fn parameters(&self) -> Vec<Parameter> {
        vec![Parameter::replicates(10_000, 100)]
    }

    fn cases(&self) -> Vec<String> {
        CASES.iter().map(|(format, _, _)| format.to_string()).collect()
    }

    fn replicate(&self, case: usize, _: &Parameters, random: &mut Random) -> Result<Record> {
        let format = CASES[case].0;
        let found = rank(&format.draw(
            if format.symmetric { Distribution::Goe } else { Distribution::Normal },
            random,
        )?)?;
        Ok(Record::default()
            .with("rank", found.at_most as f64)
            .with("proven", found.certainty == Certainty::Proven))
    }

    fn conclude(&self, cases: &[Case], findings: &mut Findings) {
        let (mut agree, mut two) = (true, true);
        for (case, (_, lower, probability)) in cases.iter().zip(CASES) {
            let [low, high] =
                [lower, lower + 1].map(|rank| case.count_where("rank", |own| own == rank as f64));
            agree &= findings
                .share(case, &format!("rank {lower}"), low, Published::Probability(probability))
                .abs()
                <= AGREEMENT;
            two &= low.count + high.count == case.count("proven").count
                && case.count("proven").share == 1.0;
        }
        findings.claim("every array has that rank or one more, by a proof", two);
        findings.claim("the frequencies agree with the probabilities", agree);
    }
}
