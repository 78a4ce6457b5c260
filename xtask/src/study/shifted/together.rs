//! Two factors with the same shifts can be mixed like those of PCA, while a third stays determined.

use anyhow::Result;
use polyad::Shifted;
use polyad::array::shift::align_profiles;
use polyad::search::Random;
use polyad::theory::uniqueness::shift_conditions;

use super::PERFECT;
use super::sources::Sources;
use crate::study::findings::Published;
use crate::study::{Case, Findings, Parameter, Parameters, Record, Study};

pub(super) struct Together;

impl Study for Together {
    fn name(&self) -> &'static str {
        "sfa-together"
    }

    fn about(&self) -> &'static str {
        "Section 4.1: factors that shift together are not resolved"
    }

    fn parameters(&self) -> Vec<Parameter> {
        vec![Parameter::replicates(20, 1)]
    }

    fn cases(&self) -> Vec<String> {
        ["independent shifts", "two of three shift together"].map(String::from).to_vec()
    }

    fn replicate(&self, case: usize, _: &Parameters, random: &mut Random) -> Result<Record> {
        let mut sources = Sources::new(random, [60, 75], 3, 3, 5.0);
        if case == 1 {
            let common = sources.shifts.col(0).to_owned();
            sources.shifts.col_mut(1).copy_from(common);
        }
        let fit = Shifted::new(3).fit(&sources.matrix()?)?;
        if fit.summary().explained_percent <= PERFECT {
            return Ok(Record::default().with("perfect", false));
        }
        let found = align_profiles(
            sources.profiles().as_ref(),
            fit.model().profiles().unshifted().as_ref(),
            10,
        )?
        .congruences;
        let record = Record::default()
            .with("perfect", true)
            .with("warned", !shift_conditions(fit.model())?.together.is_empty());
        Ok(record.with("pair", found[0].min(found[1])).with("third", found[2]))
    }

    fn conclude(&self, cases: &[Case], findings: &mut Findings) {
        let [independent, together] = cases else { return };
        for case in cases {
            findings.share(case, "perfect fits", case.count("perfect"), Published::Nothing);
            findings.share(
                case,
                "with the pair recovered to 0.999",
                case.count_where("pair", |own| own > 0.999),
                Published::Nothing,
            );
            findings.share(case, "with a warning", case.count("warned"), Published::Nothing);
        }
        findings.claim(
            "with independent shifts, perfect fits recover all three factors",
            independent.least("pair").min(independent.least("third")) > 0.999,
        );
        findings.claim(
            "most perfect fits do not recover two that shift together",
            together.quantile("pair", 0.5) < 0.999,
        );
        findings.claim("they do recover the third", together.least("third") > 0.999);
    }
}
