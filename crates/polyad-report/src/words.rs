//! A fit in words, for the page and the terminal alike.

use polyad_analysis::{
    Analysis, Method, Model, Modes, Operation, Parameters, Report, Step, core_label,
};
use polyad_array::{Axis, Mode, Shape};
use polyad_fit::Rotation;
use polyad_theory::uniqueness::ShiftConditions;

/// The most elements of a core that are listed.
const ELEMENTS_SHOWN: usize = 8;

/// Returns the facts of a fit, each with its name.
pub fn facts(analysis: &Analysis) -> Vec<(&'static str, String)> {
    let Analysis { model, report, .. } = analysis;
    let fit = &report.fit;
    let mut facts = vec![
        ("model", format!("{}, rank {}", report.model, report.rank)),
        ("data", shape_with_names(&report.shape, &model.axes)),
    ];
    let cells: usize = report.shape.iter().product();
    let missing = cells - fit.observed_cells;
    let missing_percent = 100.0 * missing as f64 / cells as f64;
    facts.extend(
        (missing > 0).then(|| ("missing", format!("{missing} cells ({missing_percent:.1} %)"))),
    );
    facts.extend(listed("prepared", preprocessing(model)));
    facts.extend(listed("constraints", constraints(model)));
    facts.extend([
        ("explained", format!("{:.4} %", fit.explained_percent)),
        (
            "loss",
            if fit.sum_of_squares == 0.0 {
                "too small for a double".to_owned()
            } else {
                loss(fit.loss)
            },
        ),
    ]);
    facts.extend(listed("rotation", rotations(&model.options.method)));
    facts.extend(shift_facts(model, report));
    facts.extend(fit.penalty.map(|penalty| ("penalty", loss(penalty))));
    facts.extend(fit.equivalence.as_ref().map(|equivalence| {
        let answer = if equivalence.equivalent { "yes" } else { "no" };
        (
            "equivalent",
            format!("{answer}: the coordinates of CP agree to {:.6}", equivalence.congruence),
        )
    }));
    let coupling = |deviation| {
        ("coupling", format!("cosines of profiles vary by {deviation:.6} between slabs"))
    };
    facts.extend(fit.cross_product_deviation.map(coupling));
    if fit.iterations > 0 {
        facts.push(("stopped", format!("{} after {} iterations", fit.termination, fit.iterations)));
        let starts = match fit.starts.at_best {
            0 => format!("this optimum was found by disturbing the best of {}", fit.starts.run),
            count if !report.converged => {
                format!("{count} of {} ended at this loss", fit.starts.run)
            }
            count => format!("{count} of {} reached this optimum", fit.starts.run),
        };
        facts.push(("starts", starts));
    }
    facts
}

/// Shows a user's text without letting it steer the terminal.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}

/// Returns a shape, with the names of the modes if all have one.
pub fn shape_with_names(shape: &[usize], axes: &[Axis]) -> String {
    let names: Option<Vec<_>> =
        axes.iter().map(|axis| axis.name.as_deref().map(printable)).collect();
    format!(
        "{}{}",
        Shape::from(shape),
        names.map_or(String::new(), |names| format!(" ({})", names.join(" x ")))
    )
}

fn listed(name: &str, items: Vec<String>) -> Option<(&str, String)> {
    (!items.is_empty()).then(|| (name, items.join("; ")))
}

fn cleaning(model: &Model) -> Vec<String> {
    let (cleaning, (raw, _), shape) =
        (&model.options.cleaning, model.raw_layout(), model.parameters.shape());
    let done = [
        (!cleaning.missing.is_empty(), "some values made missing"),
        (cleaning.blank.is_some(), "blank subtracted"),
        (cleaning.scatter.is_some(), "scatter cut"),
    ];
    let trimmed =
        Mode::all(shape.len()).zip(shape.iter().zip(&raw)).filter(|(_, (kept, all))| kept < all);
    let trimmed =
        trimmed.map(|(mode, (kept, all))| format!("{kept} of {all} levels of {mode} kept"));
    done.into_iter()
        .filter(|(is_done, _)| *is_done)
        .map(|(_, words)| words.to_owned())
        .chain(trimmed)
        .collect()
}

fn preprocessing(model: &Model) -> Vec<String> {
    let describe = |step: &Step| match step.operation {
        Operation::Center => format!("centred across {}", step.mode),
        Operation::Normalize => "samples normalised".to_owned(),
        _ => format!("scaled within {}", step.mode),
    };
    let converted =
        model.preprocessing.converts_dissimilarities().then(|| "scalar products".to_owned());
    cleaning(model)
        .into_iter()
        .chain(converted)
        .chain(model.preprocessing.steps().iter().map(describe))
        .collect()
}

fn rotations(method: &Method) -> Vec<String> {
    let describe = |rotation: &Rotation| match rotation {
        Rotation::Orthomax { gamma, .. } => {
            if *gamma == 0.0 { "quartimax" } else { "varimax" }.to_owned()
        }
        Rotation::Procrustes { mode, .. } => format!("{mode} towards its target"),
        _ => "as given".to_owned(),
    };
    match method {
        Method::Pca { rotation, .. } => rotation.iter().map(describe).collect(),
        Method::Tucker(options) => options.rotations.iter().map(describe).collect(),
        _ => Vec::new(),
    }
}

fn shift_facts(model: &Model, report: &Report) -> Vec<(&'static str, String)> {
    let (Parameters::Shifted(fitted), Some(limits), Some(shifted)) =
        (&model.parameters, &report.fit.shifts, &report.shifted)
    else {
        return Vec::new();
    };
    let (layout, title) = (fitted.layout(), |mode: &Mode| model.axes[mode.index()].title(*mode));
    let along = layout.shifted.iter().map(title).collect::<Vec<_>>().join(" and ");
    let mut facts = vec![
        ("shifts", format!("along {along}, by {}, bound ±{} levels", title(&layout.slabs), limits.bound)),
        ("direction", "a positive shift moves a peak to a lower level; a positive displacement, to a higher value".to_owned()),
    ];
    let compared = shifted.unshifted_explained_percent.zip(shifted.gain_percent);
    facts.extend(compared.map(|(plain, gain)| {
        (
            "unshifted",
            format!(
                "{plain:.2} % explained without constraints, so the shifts gain {gain:.2} points"
            ),
        )
    }));
    let ShiftConditions {
        independent_profiles: a,
        independent_when_shifted: b,
        not_cyclic: c,
        diverse_slabs: d,
        ..
    } = shifted.conditions;
    facts.push(("uniqueness", format!("margins {a:.3} (independent), {b:.3} (when shifted), {c:.3} (not cyclic), {d:.3} (diverse)")));
    facts
}

fn constraints(model: &Model) -> Vec<String> {
    let names = |modes: &Modes| match modes {
        Modes::All => "all modes".to_owned(),
        Modes::Listed(modes) => {
            modes.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
        }
    };
    model
        .options
        .constraints
        .iter()
        .map(|(modes, c)| format!("{} {}", names(modes), c.name()))
        .collect()
}

/// Prints four significant digits, and a dash for a missing value.
pub fn figure(value: f64) -> String {
    if value.is_nan() {
        "-".to_owned()
    } else if (1e-3..1e6).contains(&value.abs()) {
        format!("{value:.*}", (3.0 - value.abs().log10().floor()).max(0.0) as usize)
    } else if value == 0.0 {
        "0".to_owned()
    } else {
        format!("{value:.3e}")
    }
}

/// Prints nine significant digits, which is about what the default tolerance settles.
pub fn loss(value: f64) -> String {
    if value.is_infinite() {
        "too large for a double".to_owned()
    } else if (1e-3..1e9).contains(&value) {
        format!("{value:.*}", (8.0 - value.log10().floor()) as usize)
    } else {
        format!("{value:.8e}")
    }
}

/// Returns the shares of the sum of squares, header first: per component, or for the largest elements of a core.
pub fn shares(Analysis { model, report, .. }: &Analysis) -> Vec<[String; 2]> {
    // Adding zero keeps a rounded -0.001 from printing as -0.00.
    let row = |name: String, share: f64| {
        [name, format!("{:.2} %", (share * 100.0).round() / 100.0 + 0.0)]
    };
    let mut shares: Vec<_> = report.fit.shares_percent.iter().copied().enumerate().collect();
    let mut rows = Vec::new();
    if let Parameters::Tucker(tucker) = &model.parameters {
        shares.sort_by(|a, b| b.1.total_cmp(&a.1));
        let others = shares.split_off(ELEMENTS_SHOWN.min(shares.len()));
        let name = |offset: usize| {
            let levels = tucker.core().cell_at(offset).0.into_iter();
            printable(
                &levels
                    .map(|level| core_label(tucker, &model.axes, level.mode, level.index))
                    .collect::<Vec<_>>()
                    .join(" "),
            )
        };
        rows.push(["core element", "share"].map(String::from));
        rows.extend(shares.iter().map(|&(offset, share)| row(name(offset), share)));
        rows.extend((!others.is_empty()).then(|| {
            row(format!("{} others", others.len()), others.iter().map(|(_, share)| share).sum())
        }));
    } else {
        rows.push(["component", "share"].map(String::from));
        rows.extend(shares.iter().map(|&(r, share)| row((r + 1).to_string(), share)));
    }
    rows.push(row("overlap".to_owned(), report.fit.overlap_percent));
    rows
}

/// Returns the `most` best optima that the starts found, header first, and a line for the rest.
pub fn optima(report: &Report, most: usize) -> (Vec<[String; 4]>, Option<String>) {
    let all = &report.fit.optima;
    let mut rows = vec![["optimum", "explained", "starts", "stopped"].map(String::from)];
    rows.extend(all.iter().take(most).zip(1_usize..).map(|(optimum, number)| {
        let about = if optimum.refined { "" } else { "about " };
        let explained = format!("{about}{:.4} %", optimum.explained_percent);
        [number.to_string(), explained, optimum.starts.to_string(), optimum.termination.to_string()]
    }));
    (rows, (all.len() > most).then(|| format!("and {} more", all.len() - most)))
}
