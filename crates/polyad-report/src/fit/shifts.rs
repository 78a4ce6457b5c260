//! The shifts of each slab, and the data with and without them.

use maud::Markup;
use polyad_analysis::{Analysis, AnalysisError, Parameters};
use polyad_array::{ArrayView, Labelled, Table};

use super::levels_of;
use super::loadings::{MAX_SLABS, columns, spread};
use crate::plot::{Series, curves, ramp};

pub(super) fn plots(
    analysis: &Analysis,
    data: &Labelled<'_>,
    tables: &[Table],
) -> Result<Vec<Markup>, AnalysisError> {
    let model = &analysis.model;
    let (Parameters::Shifted(fitted), Some(aligned)) = (&model.parameters, &analysis.aligned)
    else {
        return Ok(Vec::new());
    };
    let (layout, prepared) = (fitted.layout(), model.prepared(data)?);
    let slabs = levels_of(model, layout.slabs);
    let sizes = aligned.values().iter().map(|x| x.abs()).enumerate();
    let strongest = sizes.fold((0, 0.0), |best, cell| if cell.1 > best.1 { cell } else { best }).0;
    let peak: Vec<_> = aligned.cell_at(strongest).0.iter().map(|level| level.index).collect();

    let mut plots = Vec::new();
    for (place, &mode) in layout.shifted.iter().enumerate() {
        let along = levels_of(model, mode);
        let trace = |array: &ArrayView<'_>, slab: usize| {
            let mut at = peak.clone();
            at[layout.slabs.index()] = slab;
            at.remove(mode.index());
            let colour = ramp(0.3 + 0.7 * slab as f64 / slabs.labels.len() as f64);
            Ok::<_, AnalysisError>(Series {
                name: None,
                colour,
                values: array.fibre(mode, &at)?,
                band: Vec::new(),
            })
        };
        for (when, array) in [("Before", &prepared), ("After", aligned)] {
            let series = spread(slabs.labels.len(), MAX_SLABS)
                .map(|slab| trace(array, slab))
                .collect::<Result<Vec<_>, _>>()?;
            plots.push(curves(
                &format!("{when} alignment, {} slabs", series.len()),
                &along,
                "signal",
                &series,
            ));
        }
        let suffix = if place == 0 { String::new() } else { format!("_{mode}") };
        let named =
            |stem: &str| tables.iter().find(|table| table.name() == format!("{stem}{suffix}"));
        let moves = named("displacements")
            .map(|table| (table, format!("displacement along {}", along.title)));
        if let Some((table, quantity)) =
            moves.or_else(|| Some((named("shifts")?, "shift, in levels".to_owned())))
        {
            plots.extend(columns(&format!("Shifts by {}", slabs.title), &quantity, table));
        }
    }
    Ok(plots)
}
