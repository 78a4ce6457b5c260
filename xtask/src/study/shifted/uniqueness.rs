//! Independent fits of one noise-free matrix, with and without its shifts.

use anyhow::Result;
use polyad::array::random::normal_matrix;
use polyad::linalg::{least_squares, polar_factor};
use polyad::search::Random;
use polyad::{Mat, Mode, Shifted};

use super::PERFECT;
use super::sources::{Sources, agreement};
use crate::study::{Case, Findings, Parameter, Parameters, Record, Study};

/// Returns the least agreement between any two of some solutions, which is infinite if there are no two.
fn least_agreement(solutions: &[Mat<f64>]) -> Result<f64> {
    let mut pairs = solutions
        .iter()
        .enumerate()
        .flat_map(|(n, later)| solutions[..n].iter().map(move |earlier| (earlier, later)));
    pairs.try_fold(f64::INFINITY, |least, (earlier, later)| {
        Ok(agreement(earlier, later)?.min(least))
    })
}

pub(super) struct Uniqueness;

impl Study for Uniqueness {
    fn name(&self) -> &'static str {
        "sfa-uniqueness"
    }

    fn about(&self) -> &'static str {
        "Section 4.2.1: perfect fits of two-way shifted factors agree, and those of PCA do not"
    }

    fn parameters(&self) -> Vec<Parameter> {
        vec![Parameter::replicates(20, 1), Parameter::count("fits", 4, 2)]
    }

    fn cases(&self) -> Vec<String> {
        vec!["60x75, three factors".to_owned()]
    }

    fn replicate(&self, _: usize, parameters: &Parameters, random: &mut Random) -> Result<Record> {
        let mut sources = Sources::new(random, [60, 75], 3, 3, 5.0);
        let shifted = sources.matrix()?;
        sources.shifts.fill(0.0);
        let plain = sources.matrix()?.unfold(Mode::A)?;
        let (fits, mut sfa, mut pca) = (parameters.count("fits")?, Vec::new(), Vec::new());
        for seed in 0..fits {
            let fit = Shifted::new(3).seed(seed as u64).fit(&shifted)?;
            sfa.extend(
                (fit.summary().explained_percent > PERFECT)
                    .then(|| fit.model().profiles().unshifted()),
            );
            // From any weights, one round of alternating least squares fits a matrix of rank 3 perfectly.
            // PCA then makes the profiles orthonormal.
            let weights = normal_matrix(random, 75, 3);
            let profiles =
                polar_factor(least_squares(weights.as_ref(), plain.transpose())?.transpose())?;
            let residual = &plain - &profiles * least_squares(profiles.as_ref(), plain.as_ref())?;
            pca.extend(
                (100.0 * (1.0 - residual.squared_norm_l2() / plain.squared_norm_l2()) > PERFECT)
                    .then_some(profiles),
            );
        }
        let record =
            Record::default().with("perfect SFA fits, %", 100.0 * sfa.len() as f64 / fits as f64);
        Ok(record
            .with("agreement of SFA fits", least_agreement(&sfa)?)
            .with("agreement of PCA fits", least_agreement(&pca)?))
    }

    fn conclude(&self, cases: &[Case], findings: &mut Findings) {
        let case = &cases[0];
        findings.mean(case, "perfect SFA fits, %", None, 0);
        findings.mean(case, "agreement of SFA fits", None, 3);
        findings.mean(case, "agreement of PCA fits", None, 2);
        findings.claim(
            "all perfect SFA fits of a matrix agree to a congruence of 0.999",
            case.least("agreement of SFA fits") > 0.999,
        );
        findings.claim(
            "equally good PCA fits of the unshifted matrix never do",
            case.greatest("agreement of PCA fits") < 0.999,
        );
    }
}
