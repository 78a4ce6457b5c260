//! The algorithm of ten Berge, Knol and Kiers (1988), on 3x3x3 arrays with two components.

use anyhow::Result;
use polyad::array::random::uniform;
use polyad::linalg::{gram, orthonormal_basis, polar_factor};
use polyad::search::Random;
use polyad::stationary::Objective;
use polyad::{Array, Constraint, CpModel, Mat, Mode};

use super::PAIR;
use crate::study::findings::{AGREEMENT, Published};
use crate::study::{Case, Findings, Parameter, Parameters, Record, Study};

/// Repeats `X ← polar factor of Σₖ Sₖ X diag(XᵀSₖX)`, and returns the end with the sum of squares that it explains.
fn climb(slices: &[Mat<f64>], mut x: Mat<f64>, tolerance: f64) -> Result<(Mat<f64>, f64)> {
    let mut before = 0.0;
    loop {
        let (mut pull, mut fit) = (Mat::<f64>::zeros(3, 2), 0.0);
        for (image, r) in slices.iter().flat_map(|slice| [0, 1].map(|r| (slice * x.col(r), r))) {
            let salience = x.col(r).transpose() * &image;
            let mut column = pull.col_mut(r);
            column += image * salience;
            fit += salience * salience;
        }
        if fit - before <= tolerance * fit {
            return Ok((x, fit));
        }
        (x, before) = (polar_factor(pull.as_ref())?, fit);
    }
}

pub(super) struct Application;

impl Study for Application {
    fn name(&self) -> &'static str {
        "application1"
    }

    fn about(&self) -> &'static str {
        "Appendix II, section 6: local optima and saddles of orthonormal INDSCAL"
    }

    fn parameters(&self) -> Vec<Parameter> {
        vec![
            Parameter::replicates(150, 10),
            Parameter::count("starts", 10, 10),
            Parameter::number("tolerance", 1e-6),
        ]
    }

    fn cases(&self) -> Vec<String> {
        ["positive definite", "semidefinite"].map(String::from).to_vec()
    }

    fn replicate(
        &self,
        case: usize,
        parameters: &Parameters,
        random: &mut Random,
    ) -> Result<Record> {
        let mut draw =
            |rows, columns| Mat::from_fn(rows, columns, |_, _| uniform(random, -1.0, 1.0));
        let slices = [(); 3].map(|()| gram(draw(3 - case, 3).as_ref()));
        let array = Array::from_fn(&[3; 3], |i| slices[i[2]][(i[0], i[1])])?;
        let objective = Objective::indscal(&array, PAIR).constrain(Mode::A, Constraint::Orthogonal);
        let (mut fits, mut indefinite) = (Vec::new(), Vec::new());
        for _ in 0..parameters.count("starts")? {
            let (x, fit) = climb(
                &slices,
                orthonormal_basis(draw(3, 2).as_ref())?,
                parameters.number("tolerance")?,
            )?;
            let least = objective
                .derivatives(&CpModel::new(&[x.clone(), x, Mat::ones(3, 2)])?)?
                .eigenvalues()?[0];
            indefinite.push(f64::from(least < 0.0));
            fits.push(fit);
        }
        let best = fits.iter().copied().fold(0.0, f64::max);
        let record =
            Record::default().with("local optima", fits.iter().any(|fit| best - fit > 1e-4 * best));
        Ok(record
            .with("indefinite ends, %", 100.0 * indefinite.iter().sum::<f64>() / fits.len() as f64))
    }

    fn conclude(&self, cases: &[Case], findings: &mut Findings) {
        let (mut agree, mut rare) = (true, true);
        for (case, count) in cases.iter().zip([12, 17]) {
            agree &= findings
                .share(
                    case,
                    "arrays with local optima",
                    case.count("local optima"),
                    Published::Count(count, 150),
                )
                .abs()
                <= AGREEMENT;
            rare &= findings.mean(case, "indefinite ends, %", Some(0.0), 1) < 1.0;
        }
        findings.claim("local optima are as frequent as printed", agree);
        findings.claim("under 1 % of the starts halt where the Hessian is indefinite", rare);
    }
}
