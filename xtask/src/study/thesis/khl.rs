//! From orthonormal starts, alternating least squares halts at once on the KHL array.

use anyhow::Result;
use polyad::CpModel;
use polyad::array::random::normal;
use polyad::fit::TinyCp;
use polyad::search::Random;
use polyad::stationary::{Objective, Point};

use super::{STOPPING, of_slices};
use crate::study::findings::Published;
use crate::study::{Case, Findings, Parameter, Parameters, Record, Study};

pub(super) struct Khl;

impl Study for Khl {
    fn name(&self) -> &'static str {
        "khl"
    }

    fn about(&self) -> &'static str {
        "Appendix II, section 5: saddles of the KHL array at rank 2"
    }

    fn parameters(&self) -> Vec<Parameter> {
        vec![Parameter::replicates(200, 10)]
    }

    fn cases(&self) -> Vec<String> {
        ["orthonormal starts", "normal starts"].map(String::from).to_vec()
    }

    fn replicate(&self, case: usize, _: &Parameters, random: &mut Random) -> Result<Record> {
        let array = of_slices(&[[[1.0, 0.0], [0.0, -1.0]], [[0.0, 1.0], [1.0, 0.0]]])?;
        let mut start: CpModel = TinyCp::orthonormal_start(random, array.shape(), 2)?;
        if case == 1 {
            start.parameters_mut().fill_with(|| normal(random));
        }
        let (end, objective) =
            (TinyCp::new(STOPPING).run(&array, &[start])?.remove(0), Objective::cp(&array));
        let (saddle, eigenvalues) = (
            objective.classify(&end.point)?.point == Point::Saddle,
            objective.derivatives(&end.point)?.eigenvalues()?,
        );
        let pattern = matches!(eigenvalues[..], [low, a, b, high] if a.abs() + b.abs() + (low + high).abs() < 1e-6 && high > 1e-3);
        Ok(Record::default().with("loss", end.loss).with("saddle", saddle).with("pattern", pattern))
    }

    fn conclude(&self, cases: &[Case], findings: &mut Findings) {
        let [orthonormal, normal] = cases else { return };
        findings.mean(orthonormal, "loss", Some(2.0), 3);
        findings.share(
            orthonormal,
            "saddles",
            orthonormal.count("saddle"),
            Published::Count(200, 200),
        );
        findings.mean(normal, "loss", None, 3);
        findings.share(normal, "saddles", normal.count("saddle"), Published::Nothing);
        let at_two = orthonormal.count_where("loss", |loss| (loss - 2.0).abs() < 1e-9);
        findings.claim(
            "every orthonormal start halts at a saddle of loss 2",
            at_two.share == 1.0 && orthonormal.count("saddle").share == 1.0,
        );
        findings.claim(
            "the eigenvalues there are -λ, 0, 0 and λ",
            orthonormal.count("pattern").share == 1.0,
        );
        findings.claim(
            "other starts approach the infimum 1 and stay above it",
            normal.least("loss") > 1.0 && normal.quantile("loss", 0.9) < 1.01,
        );
    }
}
