//! Which closed forms an array has.

use polyad_array::{Array, Mode};

use super::form::Form;
use super::{chains, complement, cubic, pencil};
use crate::TheoryError;
use crate::complete::{Concise, longest_first};
use crate::space::Space;

/// Returns the closed forms of an array that is not zero. There can be several, since the lightest form need not
/// have the lightest complement. If it is `symmetric`, that is in modes A and B.
pub(super) fn candidates(array: &Array, symmetric: bool) -> Result<Vec<Form>, TheoryError> {
    let concise = Concise::new(array, symmetric)?;
    let forms =
        match if symmetric { of_symmetric(&concise.core) } else { of_general(&concise.core) } {
            // The constructions break down, by a singular matrix, on arrays that are not generic.
            Err(TheoryError::Linalg(_)) => Vec::new(),
            forms => forms?,
        };
    forms.into_iter().map(|form| form.embedded(&concise)).collect()
}

fn of_symmetric(core: &Array) -> Result<Vec<Form>, TheoryError> {
    let (space, count) = (Space::of(core.shape(), true), core.shape()[2]);
    match (space.rows, count) {
        (_, 1) => pencil::one_symmetric_slice(core),
        (_, 2) => pencil::two_slices(core, true),
        (3, 3) => cubic::forms(core),
        _ if 2 * count > space.dimension() => complement::forms(core, space),
        _ => Ok(Vec::new()),
    }
}

fn of_general(core: &Array) -> Result<Vec<Form>, TheoryError> {
    type Construction = fn(&Array) -> Result<Vec<Form>, TheoryError>;
    let modes @ [long, middle, short] = longest_first(core);
    let (order, construction): ([Mode; 3], Construction) =
        match modes.map(|mode| core.shape()[mode.index()]) {
            [p, q, 2] if p == q => (modes, |array| pencil::two_slices(array, false)),
            [p, q, 2] if p < 2 * q => (modes, chains::forms),
            // Only the longest mode can have a complement that is shorter than itself.
            [p, q, r] if 2 * p > q * r => ([middle, short, long], |array| {
                complement::forms(array, Space::of(array.shape(), false))
            }),
            _ => return Ok(Vec::new()),
        };
    construction(&core.permute(&order)?)?.into_iter().map(|form| form.unpermuted(order)).collect()
}
