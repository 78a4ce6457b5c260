//! The tables of a model as plots.

use maud::Markup;
use polyad_analysis::{AnalysisError, Method, Model, Parameters};
use polyad_array::{Matrix, Table};

use crate::page;
use crate::plot::{COLOURS, Levels, Point, Series, curves, dots, heatmap, map};

pub(super) const MAX_COMPONENTS: usize = 3 * COLOURS.len();
const MAX_LANDSCAPES: usize = 12;
const MAX_MAPPED: usize = 200;
/// The most slabs whose profiles share a plot.
pub(super) const MAX_SLABS: usize = 24;

fn is_loadings(table: &Table) -> bool {
    table.name().bytes().all(|letter| letter.is_ascii_uppercase())
}

/// The two symmetric modes of INDSCAL are drawn once.
fn distinct_loadings(tables: &[Table]) -> impl Iterator<Item = &Table> {
    let is_new = |&(index, table): &(usize, &Table)| {
        is_loadings(table)
            && tables[..index]
                .iter()
                .all(|earlier| Matrix::from(earlier.values()) != table.values().into())
    };
    tables.iter().enumerate().filter(is_new).map(|(_, table)| table)
}

fn rows_of(table: &Table) -> Levels {
    Levels::new(table.row_title(), table.row_labels())
}

fn column(table: &Table, index: usize) -> Vec<f64> {
    table.values().col(index).iter().copied().collect()
}

/// The profiles of PARAFAC2 have a column per slab and component.
pub(super) fn components(model: &Model, table: &Table) -> usize {
    match &model.parameters {
        Parameters::Parafac2(fitted) => fitted.loadings().ncols(),
        _ if is_loadings(table) => table.values().ncols(),
        _ => 0,
    }
}

/// Returns at most `most` of `count` levels, evenly spread.
pub(super) fn spread(count: usize, most: usize) -> impl Iterator<Item = usize> + Clone {
    (0..count).step_by(count.div_ceil(most).max(1))
}

/// Numbers alone do not make a spectrum, since samples are numbered too: neighbours must be alike as well.
pub(super) fn is_spectrum(levels: &Levels, series: &[Series]) -> bool {
    let roughness = |one: &Series| {
        let size = one.values.iter().fold(f64::MIN_POSITIVE, |size, x| size.max(x.abs()));
        let seen: Vec<_> = one.values.iter().map(|x| x / size).filter(|x| x.is_finite()).collect();
        let mean = seen.iter().sum::<f64>() / seen.len() as f64;
        let steps: f64 = seen.windows(2).map(|pair| (pair[1] - pair[0]).powi(2)).sum();
        steps / seen.iter().map(|x| (x - mean).powi(2)).sum::<f64>()
    };
    // Independent values have a roughness of 2.
    let counted = levels.positions.first() == Some(&1.0)
        && levels.positions.last() == Some(&(levels.positions.len() as f64));
    let smooth = series
        .iter()
        .map(roughness)
        .filter(|&roughness| roughness < if counted { 0.5 } else { 1.2 })
        .count();
    levels.numeric
        && levels.positions.len() >= if counted { 12 } else { 5 }
        && 2 * smooth >= series.len()
}

pub(super) fn by_level(
    caption: &str,
    levels: &Levels,
    quantity: &str,
    series: &[Series],
    as_curves: bool,
) -> Markup {
    if as_curves {
        curves(caption, levels, quantity, series)
    } else {
        dots(caption, levels, quantity, series)
    }
}

fn series_of(table: &Table) -> Vec<Series> {
    let labels = table.column_labels().iter().take(MAX_COMPONENTS).enumerate();
    labels.map(|(r, label)| Series::numbered(r, Some(label.clone()), column(table, r))).collect()
}

fn holds_spectra(table: &Table) -> bool {
    is_spectrum(&rows_of(table), &series_of(table))
}

/// A plot for each set of columns that the colours can tell apart.
pub(crate) fn columns(caption: &str, quantity: &str, table: &Table) -> Vec<Markup> {
    columns_within(caption, quantity, table, None)
}

/// The same, with the lower and the upper ends of intervals.
pub(crate) fn columns_within(
    caption: &str,
    quantity: &str,
    table: &Table,
    ends: Option<[&Table; 2]>,
) -> Vec<Markup> {
    let (levels, as_curves, mut series) = (rows_of(table), holds_spectra(table), series_of(table));
    for (r, one) in series.iter_mut().enumerate() {
        one.band = (0..one.values.len())
            .filter_map(|i| Some(ends?.map(|end| end.values()[(i, r)])))
            .collect();
    }
    series
        .chunks(COLOURS.len())
        .map(|series| by_level(caption, &levels, quantity, series, as_curves))
        .collect()
}

pub(super) fn plots(model: &Model, tables: &[Table]) -> Vec<Markup> {
    let plot = |table: &Table| {
        let (levels, rank) = (rows_of(table), components(model, table));
        let caption = if table.row_title() == table.name() {
            format!("Mode {}", table.name())
        } else {
            format!("Mode {}: {}", table.name(), levels.title)
        };
        if rank == table.values().ncols() {
            return columns(&caption, "loading", table);
        }
        let profile = |slab: usize, r: usize| {
            Series::numbered(
                r,
                (slab == 0).then(|| format!("component {}", r + 1)),
                column(table, slab * rank + r),
            )
        };
        let shown: Vec<_> = (0..rank.min(MAX_COMPONENTS)).collect();
        let overlay = |group: &[usize]| {
            let slabs = spread(table.values().ncols() / rank, MAX_SLABS / group.len());
            let series: Vec<_> =
                slabs.flat_map(|slab| group.iter().map(move |&r| profile(slab, r))).collect();
            curves(
                &format!("{caption}, in {} slabs", series.len() / group.len()),
                &levels,
                "profile",
                &series,
            )
        };
        shown.chunks(COLOURS.len()).map(overlay).collect()
    };
    distinct_loadings(tables).flat_map(plot).collect()
}

/// The rows of a table by their first two columns.
pub(crate) fn points(table: &Table, group: usize) -> Vec<Point<'_>> {
    let at = |i: usize| {
        [0, 1].map(|r| if r < table.values().ncols() { table.values()[(i, r)] } else { 0.0 })
    };
    table
        .row_labels()
        .iter()
        .enumerate()
        .map(|(i, label)| Point { at: at(i), label, group })
        .collect()
}

pub(crate) fn joint_plots(model: &Model) -> Result<Vec<Markup>, AnalysisError> {
    let samples = model.axes[model.samples.index()].title(model.samples);
    let plot = |([first, second], number): (&[Table; 2], usize)| {
        let caption = format!(
            "{} and {} in component {number} of {samples}",
            first.row_title(),
            second.row_title()
        );
        let both: Vec<_> = points(first, 0).into_iter().chain(points(second, 1)).collect();
        map(&caption, ["dimension 1", "dimension 2"], &both)
    };
    let is_small = |pair: &&[Table; 2]| {
        pair.iter().all(|table| table.values().nrows() <= MAX_MAPPED && !holds_spectra(table))
    };
    Ok(model.joint_plots()?.iter().filter(is_small).zip(1..=MAX_LANDSCAPES).map(plot).collect())
}

/// For the models whose components span a space, rather than stand for a source each.
pub(super) fn maps(model: &Model, tables: &[Table]) -> Vec<Markup> {
    let spatial =
        matches!(model.options.method, Method::Pca { .. } | Method::Tucker(_) | Method::Indscal(_));
    let suits = |table: &&Table| {
        spatial
            && table.values().ncols() > 1
            && table.values().nrows() <= MAX_MAPPED
            && !holds_spectra(table)
    };
    let plot = |table: &Table| {
        let titles = [0, 1].map(|r| table.column_labels()[r].as_str());
        map(&format!("Map of {}", rows_of(table).title), titles, &points(table, 0))
    };
    distinct_loadings(tables).filter(suits).map(plot).collect()
}

/// For CP with two modes of spectra, as in fluorescence.
pub(super) fn landscapes(model: &Model, tables: &[Table]) -> Vec<Markup> {
    let spectra: Vec<_> = tables.iter().filter(|table| holds_spectra(table)).collect();
    let (Method::Cp { rank }, [.., across, up], 3..) =
        (&model.options.method, &spectra[..], tables.len())
    else {
        return Vec::new();
    };
    let plot = |r: usize| {
        let [x, y] = [across, up].map(|table| {
            let values = column(table, r);
            let peak = values
                .iter()
                .fold(f64::MIN_POSITIVE, |peak, &x| if x.abs() > peak.abs() { x } else { peak });
            values.iter().map(|x| x / peak).collect::<Vec<_>>()
        });
        heatmap(&format!("Component {}", r + 1), &rows_of(across), &rows_of(up), |i, j| x[i] * y[j])
    };
    (0..MAX_LANDSCAPES.min(*rank)).map(plot).collect()
}

/// A small core is written out as well.
pub(super) fn core(tables: &[Table]) -> Vec<Markup> {
    let Some(core) = tables.iter().find(|table| table.name() == "core") else { return Vec::new() };
    let (values, [across, up]) = (
        core.values(),
        [core.column_labels(), core.row_labels()].map(|labels| Levels::new("", labels)),
    );
    let mut parts = vec![heatmap("Core", &across, &up, |j, i| values[(i, j)])];
    if values.nrows() <= 6 && values.ncols() <= 36 {
        let size = polyad_array::missing_as_zero(values).norm_max().max(f64::MIN_POSITIVE);
        let number = |x: f64| {
            if x.is_nan() {
                "-".to_owned()
            } else if (1e-2..1e6).contains(&size) {
                format!("{x:.*}", (3.0 - size.log10().floor()).max(0.0) as usize)
            } else {
                format!("{x:.3e}")
            }
        };
        let mut rows = vec![[&[String::new()], core.row_labels()].concat()];
        rows.extend(core.column_labels().iter().zip(values.col_iter()).map(|(label, column)| {
            std::iter::once(label.clone()).chain(column.iter().copied().map(number)).collect()
        }));
        parts.push(page::table(&rows, 1));
    }
    parts
}
