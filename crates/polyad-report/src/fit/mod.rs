//! The page of a fit: the verdict, then the model, what it leaves, and how to get it again.

pub(crate) mod loadings;
mod shifts;

use maud::{Markup, html};
use polyad_analysis::{Analysis, AnalysisError, Model};
use polyad_array::{ArrayView, Labelled, Mode};

use self::loadings::{MAX_COMPONENTS, by_level, is_spectrum};
use crate::page::{page, provenance, section, table};
use crate::plot::{Levels, Series, heatmap};
use crate::words;

const OPTIMA_SHOWN: usize = 20;

const MAPS: &str = "The first two components. Levels that lie close behave alike in them.";
pub(crate) const JOINT: &str = "Two levels that lie in the same direction from the origin go together in samples that \
                                score high on that component, and oppose in those that score low.";
const SHIFTS: &str = "The data are drawn in their strongest channel, later slabs darker.";
const LANDSCAPES: &str = "Each component over two modes, scaled to a peak of 1.";
const CORE: &str = "The weight of each combination of components.";
const RESIDUALS: &str = "Root mean squares over the observed cells, after preprocessing. A level that \
                         stands out is fitted badly; a pattern is structure that the model missed. \
                         Any grey cell is missing.";
const OPTIMA: &str =
    "Where the starts ended. If few reached the best, more starts may find a better one.";

/// Returns the page of an analysis of `data`. `command` is the command line that made it, if one did.
///
/// # Errors
///
/// If the data are not those of the analysis.
pub fn of_fit(
    analysis: &Analysis,
    data: &Labelled<'_>,
    weights: Option<&ArrayView<'_>>,
    command: Option<&str>,
) -> Result<String, AnalysisError> {
    // Cells of weight 0, such as scatter, would swamp the plots of the residuals.
    let mut seen = data.array().view();
    weights.iter().try_for_each(|weights| seen.mask(weights))?;
    let data = &Labelled::new(seen, data.axes().to_vec())?;
    let Analysis { model, report, .. } = analysis;
    let (tables, verdict) = (model.tables()?, &report.verdict);
    let (optima, more_optima) = words::optima(report, OPTIMA_SHOWN);
    let cut = tables.iter().any(|table| loadings::components(model, table) > MAX_COMPONENTS);
    let limit = format!("The first {MAX_COMPONENTS} components are drawn; the CSV files hold all.");
    let sections = [
        ("Loadings", if cut { &*limit } else { "" }, loadings::plots(model, &tables)),
        ("Maps", MAPS, loadings::maps(model, &tables)),
        ("Joint plots", JOINT, loadings::joint_plots(model)?),
        ("Shifts", SHIFTS, shifts::plots(analysis, data, &tables)?),
        ("Landscapes", LANDSCAPES, loadings::landscapes(model, &tables)),
        ("Core", CORE, loadings::core(&tables)),
        ("Residuals", RESIDUALS, residuals(model, data)?),
    ];
    let facts = words::facts(analysis);
    let body = html! {
        div.verdict.doubtful[verdict.is_doubtful()] {
            p { b { (verdict.summary) } }
            @for note in &verdict.notes { p { (note) } }
        }
        div.row {
            dl { @for (name, fact) in facts { dt { (name) } dd { (fact) } } }
            (table(&words::shares(analysis), 1))
        }
        @for (heading, note, parts) in &sections { (section(heading, note, parts)) }
        @if optima.len() > 1 {
            (section("Optima", OPTIMA, &[table(&optima, 1)]))
            @if let Some(more) = more_optima { p { (more) } }
        }
        (provenance(command, model.options.seed))
    };
    Ok(page(
        &format!(
            "{} of rank {}, fitted to {}",
            report.model,
            report.rank,
            words::shape_with_names(&report.shape, &model.axes)
        ),
        &body,
    ))
}

fn levels_of(model: &Model, mode: Mode) -> Levels {
    let axis = &model.axes[mode.index()];
    let labels: Vec<_> =
        (0..model.parameters.shape()[mode.index()]).map(|level| axis.label(level)).collect();
    Levels::new(&axis.title(mode), &labels)
}

fn residuals(model: &Model, data: &Labelled<'_>) -> Result<Vec<Markup>, AnalysisError> {
    let misfit = model.misfit(data)?;
    let modes: Vec<_> = Mode::all(model.axes.len()).map(|mode| levels_of(model, mode)).collect();
    let plot = |(levels, values): (&Levels, Vec<f64>)| {
        let series = [Series::numbered(0, None, values)];
        by_level(
            &format!("Residuals by {}", levels.title),
            levels,
            "residual",
            &series,
            is_spectrum(levels, &series),
        )
    };
    let mut plots: Vec<_> = modes.iter().zip(misfit.by_level).map(plot).collect();
    if let [.., rows, columns] = &modes[..] {
        plots.push(heatmap(
            &format!("Residuals by {} and {}", rows.title, columns.title),
            rows,
            columns,
            |i, j| misfit.map[(i, j)],
        ));
    }
    Ok(plots)
}
