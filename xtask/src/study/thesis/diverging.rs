//! Diverging components and their remedies. The arrays are positive, so that every remedy applies.

use anyhow::Result;
use polyad::search::Random;
use polyad::theory::degeneracy::{Schur, groups};
use polyad::theory::rank::rank;
use polyad::theory::{Distribution, Format};
use polyad::{Constraint, Cp, Mode, Termination};

use crate::study::findings::Published;
use crate::study::{Case, Findings, Parameter, Parameters, Record, Study};

pub(super) struct Diverging;

impl Study for Diverging {
    fn name(&self) -> &'static str {
        "diverging"
    }

    fn about(&self) -> &'static str {
        "Chapter 4: p x p x 2 arrays of rank p + 1 have no best CP fit of rank p"
    }

    fn parameters(&self) -> Vec<Parameter> {
        vec![Parameter::replicates(100, 3)]
    }

    fn cases(&self) -> Vec<String> {
        (2..=4).map(|p| format!("{p}x{p}x2")).collect()
    }

    fn replicate(&self, case: usize, _: &Parameters, random: &mut Random) -> Result<Record> {
        let p = case + 2;
        let array = loop {
            let array =
                Format::general([p, p, 2]).draw(Distribution::Uniform, random)?.map(f64::abs);
            if rank(&array)?.at_most == p + 1 {
                break array;
            }
        };
        let (free, schur) = (Cp::new(p).fit(&array)?, Schur::fit(&array, p)?);
        let settles = |cp: Cp| {
            cp.fit(&array).map(|fit| {
                fit.summary().termination != Termination::Diverging
                    && fit.summary().cancelling.is_empty()
            })
        };
        let non_negative =
            Mode::all(3).fold(Cp::new(p), |cp, mode| cp.constrain(mode, Constraint::NonNegative));
        Ok(Record::default()
            .with("CP cancels", !groups(free.model())?.is_empty())
            .with("the Schur solution has a repeated ratio", !schur.diverging.is_empty())
            .with(
                "sound with an orthogonal mode",
                settles(Cp::new(p).constrain(Mode::A, Constraint::Orthogonal))?,
            )
            .with("sound when non-negative", settles(non_negative)?)
            .with("points below Schur", schur.explained_percent - free.summary().explained_percent))
    }

    fn conclude(&self, cases: &[Case], findings: &mut Findings) {
        let claims = [
            ("CP cancels", "CP ends with cancelling components on every array"),
            ("the Schur solution has a repeated ratio", "its limit is never a CP model"),
            ("sound with an orthogonal mode", "an orthogonal mode always prevents that"),
            ("sound when non-negative", "so does non-negativity"),
        ];
        for (quantity, claim) in claims {
            cases.iter().for_each(|case| {
                _ = findings.share(case, quantity, case.count(quantity), Published::Nothing)
            });
            findings.claim(claim, cases.iter().all(|case| case.count(quantity).share == 1.0));
        }
        let approaches = |case: &Case| {
            case.least("points below Schur") > -1e-9 && case.greatest("points below Schur") < 0.05
        };
        findings.claim(
            "CP comes within 0.05 percentage points of the Schur solution, and never passes it",
            cases.iter().all(approaches),
        );
    }
}
