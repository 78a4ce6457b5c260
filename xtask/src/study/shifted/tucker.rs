//! Noise-free 50x30x8 arrays with a dense core. Without shifts, any mixture of their profiles would fit.

use anyhow::Result;
use polyad::array::random::{normal_array, normal_matrix};
use polyad::search::Random;
use polyad::{Array, Mode, Shifted};

use super::PERFECT;
use super::sources::{Sources, agreement};
use crate::study::findings::Published;
use crate::study::{Case, Findings, Parameter, Parameters, Record, Study};

pub(super) struct Tucker;

impl Study for Tucker {
    fn name(&self) -> &'static str {
        "shifted-tucker"
    }

    fn about(&self) -> &'static str {
        "Section 5.2: the conjecture that S-T3 and S-T2 are identified in the shifted mode"
    }

    fn parameters(&self) -> Vec<Parameter> {
        vec![Parameter::replicates(10, 1)]
    }

    fn cases(&self) -> Vec<String> {
        ["S-T3", "S-T2"].map(String::from).to_vec()
    }

    fn replicate(&self, case: usize, _: &Parameters, random: &mut Random) -> Result<Record> {
        let (sources, slab_rank) =
            (Sources::new(random, [50, 30], 3, 2, 4.0), [Some(2), None][case]);
        let core = normal_array(random, &[3, slab_rank.unwrap_or(30), 2])?;
        let amounts = slab_rank.map(|rank| normal_matrix(random, 30, rank));
        let core = amounts
            .map_or(Ok(core.clone()), |amounts| core.mode_product(Mode::B, amounts.as_ref()))?;
        let mixtures = core.mode_product(Mode::C, normal_matrix(random, 8, 2).as_ref())?;
        let cell = |i: &[usize]| {
            (0..3)
                .filter_map(|r| Some(sources.seen(r, i[0], i[1]) * mixtures.get(&[r, i[1], i[2]])?))
                .sum()
        };
        let fit = Shifted::tucker(&[Some(3), slab_rank, Some(2)])
            .fit(&Array::from_fn(&[50, 30, 8], cell)?)?;
        let (perfect, congruence) = (
            fit.summary().explained_percent > PERFECT,
            agreement(&sources.profiles(), &fit.model().profiles().unshifted())?,
        );
        Ok(Record::default()
            .with("perfect", perfect)
            .with("congruence of perfect fits", if perfect { congruence } else { f64::NAN }))
    }

    fn conclude(&self, cases: &[Case], findings: &mut Findings) {
        for case in cases {
            findings.share(case, "perfect fits", case.count("perfect"), Published::Nothing);
            findings.mean(case, "congruence of perfect fits", None, 3);
            findings.claim(
                format!("perfect fits of {} recover the profiles to 0.999", case.name),
                case.least("congruence of perfect fits") > 0.999,
            );
        }
    }
}
