//! A shifted model as tables.

use polyad_array::shift::{Layout, Mixing, Profiles, ShiftedModel};
use polyad_array::{ArrayError, Axis, Mat, Mode, Table};

use crate::Rank;

pub(crate) fn rank(model: &ShiftedModel) -> Rank {
    let (layout, [rows, columns]) = (model.layout(), model.sources().ranks());
    let slices = match &model.sources().mixing {
        Mixing::Diagonal => return Rank::Components(rows),
        Mixing::Free => model.weights().nrows(),
        Mixing::Core(slices) => slices.len(),
    };
    let of = |mode: Mode| {
        if mode == layout.slabs {
            slices
        } else if mode == layout.shifted[0] {
            rows
        } else {
            columns
        }
    };
    Rank::PerMode(Mode::all(3).map(of).collect())
}

/// Returns the first label of an axis and its step, if its labels are evenly spaced numbers.
pub(super) fn even_scale(axis: &Axis) -> Option<(f64, f64)> {
    let values = axis.values()?;
    let (first, step) =
        (values[0], (values[values.len() - 1] - values[0]) / (values.len() - 1) as f64);
    // Labels are often rounded, so a quarter of a step is let pass.
    values
        .iter()
        .zip(0..)
        .all(|(value, i)| (value - first - step * f64::from(i)).abs() < 0.25 * step.abs())
        .then_some((first, step))
}

/// Labels a level that may lie beyond the ends of an axis of `levels`.
fn long_label(axis: &Axis, levels: usize) -> impl Fn(isize) -> String {
    let scale = even_scale(axis);
    move |level| match (usize::try_from(level).ok().filter(|&level| level < levels), scale) {
        (Some(level), _) => axis.label(level),
        (None, Some((first, step))) => Axis::tidy(first + step * level as f64),
        (None, None) if axis.labels.is_none() => (level + 1).to_string(),
        (None, None) if level < 0 => format!("{} before", -level),
        (None, None) => format!("{} after", level + 1 - levels as isize),
    }
}

/// Returns whether a slab is unobserved or holds no source, and so has no shifts.
pub(super) fn is_blank(model: &ShiftedModel, slab: usize) -> bool {
    !model.weights().row(slab).iter().any(|weight| weight.abs() > 0.0)
}

/// Tells the tables of a second shifted mode from those of the first.
pub(crate) fn suffix(layout: &Layout, mode: Mode) -> String {
    if mode == layout.shifted[0] { String::new() } else { format!("_{mode}") }
}

fn component(r: usize) -> String {
    format!("component {}", r + 1)
}

pub(crate) fn tables(model: &ShiftedModel, axes: &[Axis]) -> Result<Vec<Table>, ArrayError> {
    let (layout, sources) = (model.layout(), model.sources());
    let slabs = &axes[layout.slabs.index()];
    let per_slab = |name: String, values: &Mat<f64>, column: &dyn Fn(usize) -> String| {
        Table::new(name, values.as_ref(), slabs.title(layout.slabs), |j| slabs.label(j), column)
    };
    let where_seen = |mut table: Mat<f64>| {
        (0..table.nrows())
            .filter(|&j| is_blank(model, j))
            .for_each(|j| table.row_mut(j).fill(f64::NAN));
        table
    };
    let mut tables: Vec<_> = model
        .loadings()
        .map(|(mode, own)| Table::loadings(mode, &axes[mode.index()], own))
        .collect();
    for (modes, profiles) in layout.sides().zip(&sources.profiles) {
        let suffix = |mode| suffix(layout, mode);
        tables.extend(profile_tables(
            profiles,
            modes,
            axes,
            format!("coverage{}", suffix(modes[0])),
        ));
        for (direction, &mode) in modes.iter().enumerate() {
            let shifts = where_seen(profiles.peak_shifts(direction));
            tables.push(per_slab(format!("shifts{}", suffix(mode)), &shifts, &component));
            if let Some((_, step)) = even_scale(&axes[mode.index()]) {
                let displacements = Mat::from_fn(shifts.nrows(), shifts.ncols(), |j, r| {
                    0.0 - step * shifts[(j, r)]
                });
                tables.push(per_slab(
                    format!("displacements{}", suffix(mode)),
                    &displacements,
                    &component,
                ));
            }
        }
        for (name, index) in profiles.warp.parameters().iter().zip(modes.len()..) {
            tables.push(per_slab(
                format!("{name}{}", suffix(modes[0])),
                &where_seen(profiles.placement_table(index)),
                &component,
            ));
        }
    }
    let [rows, columns] = sources.ranks();
    let across = layout
        .shifted
        .get(1)
        .copied()
        .or(model.loadings().map(|(mode, _)| mode).next())
        .unwrap_or(Mode::C);
    let pair =
        |at: usize| format!("{}{} {across}{}", layout.shifted[0], at % rows + 1, at / rows + 1);
    let (name, weights) = (layout.slabs.to_string(), &sources.weights.0);
    tables.push(if sources.mixing == Mixing::Free {
        per_slab(name, weights, &pair)
    } else {
        per_slab(name, weights, &component)
    });
    if let Mixing::Core(slices) = &sources.mixing {
        let core =
            Mat::from_fn(slices.len(), rows * columns, |q, at| slices[q].0[(at % rows, at / rows)]);
        tables.push(Table::new(
            "core",
            core.as_ref(),
            "core",
            |q| format!("{}{}", layout.slabs, q + 1),
            pair,
        ));
    }
    tables.push(per_slab("areas".to_owned(), &model.areas()?, &component));
    tables.sort_by(|a, b| a.name().cmp(b.name()));
    Ok(tables)
}

/// The long profiles, and how many slabs see each of their levels.
fn profile_tables(
    profiles: &Profiles,
    modes: &[Mode],
    axes: &[Axis],
    coverage: String,
) -> [Table; 2] {
    let (reach, (values, seen)) = (profiles.reach(), profiles.long());
    let labellers: Vec<_> = modes
        .iter()
        .zip(&profiles.window)
        .map(|(mode, &levels)| (long_label(&axes[mode.index()], levels), levels + 2 * reach))
        .collect();
    let label = |mut cell: usize| {
        let mut parts = Vec::new();
        for (label, length) in &labellers {
            parts.push(label((cell % length) as isize - reach as isize));
            cell /= length;
        }
        parts.join(" ")
    };
    let title =
        modes.iter().map(|&mode| axes[mode.index()].title(mode)).collect::<Vec<_>>().join(" ");
    let name: String = modes.iter().map(Mode::to_string).collect();
    [(name, values), (coverage, seen)]
        .map(|(name, values)| Table::new(name, values.as_ref(), &title, label, component))
}
