//! Noise-free matrices whose weights are all 1, so that without the shifts they would have rank 1.
//!
//! A constant can then be moved from one profile to another at no loss. Their slopes are free of that ambiguity.

use anyhow::Result;
use polyad::Shifted;
use polyad::search::Random;

use super::PERFECT;
use super::sources::{Sources, agreement};
use crate::study::findings::Published;
use crate::study::{Case, Findings, Parameter, Parameters, Record, Study};

pub(super) struct Pure;

impl Study for Pure {
    fn name(&self) -> &'static str {
        "sfa-pure-shift"
    }

    fn about(&self) -> &'static str {
        "Section 4.2.2: shifts alone resolve the factors, with weights fixed or free"
    }

    fn parameters(&self) -> Vec<Parameter> {
        vec![Parameter::replicates(20, 1)]
    }

    fn cases(&self) -> Vec<String> {
        ["weights fixed", "weights free"].map(String::from).to_vec()
    }

    fn replicate(&self, case: usize, _: &Parameters, random: &mut Random) -> Result<Record> {
        let mut sources = Sources::new(random, [60, 75], 3, 3, 5.0);
        sources.weights.fill(1.0);
        let fit = if case == 0 { Shifted::new(3).pure() } else { Shifted::new(3) }
            .fit(&sources.matrix()?)?;
        if fit.summary().explained_percent <= PERFECT {
            return Ok(Record::default().with("perfect", false));
        }
        let profiles = [sources.profiles(), fit.model().profiles().unshifted()];
        let slopes = profiles.each_ref().map(|x| x.get(1.., ..) - x.get(..x.nrows() - 1, ..));
        let record = Record::default()
            .with("perfect", true)
            .with("congruence", agreement(&profiles[0], &profiles[1])?);
        Ok(record.with("congruence of slopes", agreement(&slopes[0], &slopes[1])?))
    }

    fn conclude(&self, cases: &[Case], findings: &mut Findings) {
        for case in cases {
            findings.share(case, "perfect fits", case.count("perfect"), Published::Nothing);
            for (quantity, caveat) in
                [("congruence", ""), ("congruence of slopes", " but for constants")]
            {
                findings.mean(case, quantity, Some(1.0), 2);
                findings.claim(
                    format!(
                        "with {}, perfect fits recover the profiles{caveat}, to 0.999",
                        case.name
                    ),
                    case.least(quantity) > 0.999,
                );
            }
        }
    }
}
