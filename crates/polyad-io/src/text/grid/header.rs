//! Headers that are all numbers, and so look like data.

use super::body::numbers_of;
use super::{Body, is_monotone, numbers_in};
use crate::ReadOptions;
use crate::text::number::is_missing;
use crate::text::sheet::Row;

/// Returns how many of the rows of numbers, which `own` lists, are headers.
pub(super) fn header_rows(body: &Body<'_>, own: &[usize], options: &ReadOptions) -> usize {
    let headed =
        body.above().last().is_some_and(|above| body.is_full(above) && numbers_of(above).is_none());
    if let Some(sides) = options.labelled {
        return usize::from(
            sides.columns
                && !headed
                && (!sides.rows || body.above().iter().rev().take(4).all(|row| !body.is_full(row))),
        );
    }
    let is_inner = |&at: &usize| {
        let topmost = at < 2 || !body.is_full(&body.rows[at - 2]);
        at > 0
            && topmost
            && are_nested(&across(body, &body.rows[at - 1]), &across(body, &body.rows[at]))
    };
    own.iter()
        .take(2)
        .position(is_inner)
        .map_or_else(|| usize::from(is_header(body, own, headed)), |inner| inner + 1)
}

fn across<'r>(body: &Body<'_>, row: &'r Row) -> Vec<&'r str> {
    row.fields().take(body.columns.end).skip(body.columns.start + 1).collect()
}

/// Recognises two levels of headings, as pandas writes them: `a, a, b, b` over `1, 2, 1, 2`.
fn are_nested(outer: &[&str], inner: &[&str]) -> bool {
    let period = outer.iter().take_while(|label| Some(*label) == outer.first()).count();
    (2..outer.len()).contains(&period)
        && outer.len() == inner.len()
        && inner[0] != inner[1]
        && outer.chunk_by(|a, b| a == b).all(|run| run.len() == period)
        && inner.chunks(period).all(|run| run == &inner[..period])
}

/// Returns whether numbers rise or fall throughout, perhaps several times over.
pub(super) fn is_axis(numbers: &[f64]) -> bool {
    let period =
        numbers.iter().skip(1).position(|x| *x == numbers[0]).map_or(numbers.len(), |at| at + 1);
    period > 1
        && is_monotone(&numbers[..period])
        && numbers[period..] == numbers[..numbers.len() - period]
}

fn is_header(body: &Body<'_>, own: &[usize], headed: bool) -> bool {
    let (row, start) = (&body.rows[own[0]], body.columns.start);
    let (corner, below) = (row.field(start), || own[1..].iter().map(|&at| &body.rows[at]));
    let labels = numbers_in(across(body, row).into_iter().filter(|field| !field.is_empty()))
        .unwrap_or_default();
    if !body.is_numbered() {
        return corner.is_empty() || (!headed && is_axis(&labels));
    }
    // MATLAB users pad the corner with a zero or a NaN; pandas counts the columns from it.
    let padded = (corner == "0" || is_missing(corner)) && labels.len() > 2 && is_axis(&labels);
    let beside_axis =
        numbers_in(below().map(|row| row.field(start))).is_some_and(|down| is_monotone(&down));
    let counts = corner == "0" && (1..).zip(&labels).all(|(n, x)| f64::from(n) == *x);
    // Whole, evenly spaced numbers are no measurements if the rows below have fractions.
    let is_whole = |row: &Row| {
        numbers_in(row.fields().filter(|field| !is_missing(field)))
            .filter(|all| all.iter().all(|x| x.fract() == 0.0))
    };
    let even = is_whole(row).is_some_and(|all| {
        all.len() > 2 && is_axis(&all) && all.windows(3).all(|x| x[2] - x[1] == x[1] - x[0])
    });
    !headed
        && ((padded && (counts || beside_axis))
            || (even && 2 * below().filter_map(is_whole).count() < own.len() - 1))
}
