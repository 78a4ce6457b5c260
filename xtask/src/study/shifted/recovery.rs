//! Three sources in a 40x16x10 array. Recovery is the worst congruence of the spectra, which all three models share.

use anyhow::Result;
use polyad::search::Random;
use polyad::{Cp, Mode, Parafac2, Shifted};

use super::sources::{Sources, draws, plain_agreement, with_noise};
use crate::study::findings::Published;
use crate::study::{Case, Findings, Parameter, Parameters, Record, Study};

const MODELS: [&str; 3] = ["CP", "PARAFAC2", "S-Parafac"];

/// The largest shift, and the noise as a share of the signal.
fn conditions() -> impl Iterator<Item = (f64, f64)> {
    [0.0, 2.0, 6.0].into_iter().flat_map(|bound| [0.05, 0.3].map(|noise| (bound, noise)))
}

pub(super) struct Recovery;

impl Study for Recovery {
    fn name(&self) -> &'static str {
        "shift-recovery"
    }

    fn about(&self) -> &'static str {
        "Sections 1.2 and 5.1: recovery by CP, PARAFAC2 and S-Parafac against noise and shift size"
    }

    fn parameters(&self) -> Vec<Parameter> {
        vec![Parameter::replicates(10, 1)]
    }

    fn cases(&self) -> Vec<String> {
        conditions().map(|(bound, noise)| format!("shifts to {bound}, noise {noise}")).collect()
    }

    fn replicate(&self, case: usize, _: &Parameters, random: &mut Random) -> Result<Record> {
        let (bound, noise) = conditions().nth(case).unwrap_or_default();
        let (sources, spectra) =
            (Sources::new(random, [40, 16], 3, 1, bound), draws(random, 10, 3, [-0.5, 1.0]));
        let array = with_noise(&sources.array(&spectra)?, noise, random);
        let (cp, parafac2, shifted) =
            (Cp::new(3).fit(&array)?, Parafac2::new(3).fit(&array)?, Shifted::new(3).fit(&array)?);
        let found = [cp.model().factor(Mode::C), parafac2.model().loadings()]
            .into_iter()
            .chain(shifted.model().loadings().map(|(_, own)| own));
        MODELS.into_iter().zip(found).try_fold(Record::default(), |record, (model, own)| {
            Ok(record.with(model, plain_agreement(&spectra, own)?))
        })
    }

    fn conclude(&self, cases: &[Case], findings: &mut Findings) {
        for case in cases {
            for model in MODELS {
                findings.share(
                    case,
                    &format!("recovered to 0.95 by {model}"),
                    case.count_where(model, |own| own > 0.95),
                    Published::Nothing,
                );
            }
        }
        let (median, [.., large_and_clean, _]) =
            (|case: &Case, model| case.quantile(model, 0.5), cases)
        else {
            return;
        };
        findings.claim(
            "without shifts and at low noise, CP recovers the spectra",
            median(&cases[0], "CP") > 0.95,
        );
        findings.claim(
            "large shifts defeat CP even at low noise",
            median(large_and_clean, "CP") < 0.95,
        );
        findings.claim(
            "S-Parafac recovers them at low noise whatever the shifts",
            cases.iter().step_by(2).all(|case| median(case, "S-Parafac") > 0.95),
        );
        findings.claim(
            "under large shifts it beats both other models",
            cases[4..].iter().all(|case| {
                median(case, "S-Parafac") > median(case, "CP").max(median(case, "PARAFAC2"))
            }),
        );
    }
}
