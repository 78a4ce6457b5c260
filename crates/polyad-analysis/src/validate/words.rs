//! A validation in sentences.

use super::split_half::REPLICATED;
use super::{Outlier, Resampled, Spread, Validation};
use crate::verdict::listed;

/// Returns the largest relative error of any loadings, as a percentage, and its place.
fn widest(spreads: &[Spread]) -> Option<String> {
    let loadings = spreads.iter().filter(|own| !own.name.starts_with("shifts"));
    let all = loadings.flat_map(|own| {
        own.by_component.iter().zip(1..).map(move |(size, r)| (size, r, &own.name))
    });
    let (size, r, name): (_, usize, _) = all.max_by(|a, b| a.0.total_cmp(b.0))?;
    Some(format!("{:.1} % of their size, in component {r} of mode {name}", 100.0 * size))
}

pub(super) fn findings(validation: &Validation) -> Vec<String> {
    let outliers = &validation.influence.outliers;
    let those = |test: fn(&Outlier) -> bool| {
        let label = |own: &Outlier| {
            own.level.label.clone().unwrap_or_else(|| (own.level.index + 1).to_string())
        };
        listed(outliers.iter().filter(|own| test(own)).map(label))
    };
    let mut findings =
        Vec::from_iter(outliers.is_empty().then(|| "No sample stands out.".to_owned()));
    findings.extend(
        those(|own| own.high_residual)
            .map(|which| format!("The model misses {which}, whose residuals stand out.")),
    );
    findings.extend(
        those(|own| own.high_leverage)
            .map(|which| format!("The model leans on {which}, whose leverage is high.")),
    );
    findings.extend(
        (!outliers.is_empty()).then(|| {
            "Look at those samples, and fit again without any that are faulty.".to_owned()
        }),
    );

    if let Some(halves) = &validation.split_half {
        let weak: Vec<_> = halves
            .agreements
            .iter()
            .filter(|own| own.median < REPLICATED)
            .map(|own| &*own.name)
            .collect();
        let least = halves.agreements.iter().map(|own| own.median).fold(1.0, f64::min);
        findings.push(if halves.replicated {
            format!(
                "Halves of the samples give the same loadings: they agree to {least:.3} or better."
            )
        } else {
            format!(
                "Halves of the samples do not replicate {}: they agree to only {least:.2}.",
                weak.join(", ")
            )
        });
    }
    let of_jackknife = validation.jackknife.iter().filter_map(|own| widest(&own.errors));
    findings
        .extend(of_jackknife.map(|widest| {
            format!("By the jack-knife, the errors of the loadings reach {widest}.")
        }));
    if let Some(bootstrap) = &validation.bootstrap {
        let percent = polyad_array::Axis::tidy(100.0 * bootstrap.level);
        findings.extend(widest(&bootstrap.half_widths).map(|widest| {
            format!("The loadings' {percent} % bootstrap intervals reach ±{widest}.")
        }));
        if bootstrap.resampled == Resampled::Residuals {
            findings.push(
                "Those come from the residuals, not from drawing samples, so they reflect \
             the noise alone."
                    .to_owned(),
            );
        }
    }
    let of_jackknife = validation.jackknife.iter().map(|own| own.unconverged);
    let unconverged: usize =
        of_jackknife.chain(validation.bootstrap.iter().map(|own| own.unconverged)).sum();
    findings.extend((unconverged > 0).then(|| {
        format!(
            "{unconverged} of the refits failed, diverged or did not settle, so the errors may be larger."
        )
    }));
    findings
}
