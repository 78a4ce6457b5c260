//! The least weight that SIMPLIMAX reaches.

use polyad_array::{Array, Mode};
use polyad_linalg::exact_rank;

use super::Simplify;
use super::form::Form;
use super::simple::{Method, Simple, weight_of};
use super::simplimax::{Target, parameter_count};
use crate::TheoryError;
use crate::complete::{Concise, pair_first};

/// The search tries several weights with many starts each, which is affordable up to about 8x8x8.
const MOST_PARAMETERS: usize = 200;

pub(super) fn least_weight(
    settings: &Simplify,
    array: &Array,
    pair: Option<[Mode; 2]>,
) -> Result<Simple, TheoryError> {
    if array.modes() != 3 || !settings.fixed.is_empty() {
        return search(settings, array, pair);
    }
    let order = pair_first(pair);
    let concise = Concise::new(&array.permute(&order)?, pair.is_some())?;
    let found = search(settings, &concise.core, pair.map(|_| [Mode::A, Mode::B]))?;
    let by = [0, 1, 2].map(|mode| found.transformations[mode].1.clone());
    let form = Form { method: Method::Simplimax, array: found.array, by, minimal: false };
    let simple = form.embedded(&concise)?.unpermuted(order)?.checked(array, pair)?;
    Ok(simple.ok_or(polyad_linalg::LinalgError::Singular)?)
}

/// A generic array can lose as many entries as the transformations have parameters. The search starts there, goes
/// up until it succeeds, and then down until it fails.
fn search(
    settings: &Simplify,
    array: &Array,
    pair: Option<[Mode; 2]>,
) -> Result<Simple, TheoryError> {
    let parameters = parameter_count(array.shape(), &settings.fixed, pair);
    if parameters > MOST_PARAMETERS {
        let shape = polyad_array::Shape::from(array.shape());
        return Err(TheoryError::TooLarge(format!(
            "{shape} has no closed form, and is beyond the search for the least weight; name a \
             weight, or simplify the core of a Tucker model"
        )));
    }
    // A slab that is tiny in every basis can be zeroed within the tolerance, but not by any transformation.
    let ranks = |array: &Array| {
        Mode::all(array.modes())
            .map(|mode| Ok(exact_rank(array.unfold(mode)?.as_ref())?))
            .collect::<Result<Vec<_>, TheoryError>>()
    };
    let attempt = |weight: usize| {
        let rotated = settings.simplimax(Target::Weight(weight), pair).balanced().run(array)?;
        Ok::<_, TheoryError>(
            (rotated.exact && ranks(&rotated.simple.array)? == ranks(array)?)
                .then_some(rotated.simple),
        )
    };
    let removable = parameters * if pair.is_some() { 2 } else { 1 };
    let longest = array.shape().iter().copied().max().unwrap_or(1);
    let mut weight =
        array.values().len().saturating_sub(removable).max(longest).min(weight_of(array));
    let (mut failed, mut step) = (0, 1);
    let mut best = loop {
        match attempt(weight)? {
            Some(simple) => break simple,
            None if weight >= array.values().len() => {
                return Err(polyad_linalg::LinalgError::Singular.into());
            }
            None => {
                (failed, weight, step) =
                    (weight, (weight + step).min(array.values().len()), 2 * step)
            }
        }
    };
    while best.weight > failed + 1
        && let Some(lighter) = attempt(best.weight - 1)?
    {
        best = lighter;
    }
    Ok(best)
}
