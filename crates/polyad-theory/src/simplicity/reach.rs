//! Whether a core with zeros is a model, or something that any array can be turned into (Tendeiro 2010, section 3.2.1).

use polyad_array::ArrayView;
use serde::Serialize;

use super::simplimax::{Simplimax, Target, parameter_count};
use crate::complete::{normalized, pair_first, symmetric_pair};
use crate::space::Space;
use crate::{Format, Frequency, Sampling, TheoryError};

/// How often random arrays can be transformed to a pattern of zeros.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Reach {
    /// The format of the arrays.
    #[serde(flatten)]
    pub format: Format,
    /// The arrays that SIMPLIMAX took to the pattern. It can miss, but claims nothing falsely.
    pub reached: Frequency,
    /// Whether all were: then the zeros constrain nothing.
    pub tautology: bool,
    /// Whether it is proven that almost none can be, since there are more zeros than the transformations have
    /// parameters. No arrays are tried then.
    pub proven: bool,
}

/// Tries to transform random arrays to one that is zero wherever `pattern` is. With `symmetric`, the arrays have
/// symmetric slices, which are kept so.
///
/// # Errors
///
/// If the pattern does not have three modes, is too large, or should be symmetric and is not.
pub fn reach(
    pattern: &ArrayView<'_>,
    symmetric: bool,
    sampling: &Sampling,
) -> Result<Reach, TheoryError> {
    let pattern = normalized(pattern)?.0.map(|x| f64::from(x != 0.0));
    let asymmetric =
        || TheoryError::InvalidSetting("the pattern's slices are not symmetric".into());
    let order =
        pair_first(symmetric.then(|| symmetric_pair(&pattern).ok_or_else(asymmetric)).transpose()?);
    let (pattern, pair) = (
        pattern.permute(&order)?,
        symmetric.then_some([polyad_array::Mode::A, polyad_array::Mode::B]),
    );
    let format = Format { shape: [0, 1, 2].map(|mode| pattern.shape()[mode]), symmetric };
    format.check()?;
    let free_entries = Space::of(&format.shape, symmetric).unfold(&pattern)?;
    let zeros =
        polyad_linalg::vectorize(free_entries.as_ref()).iter().filter(|&&x| x == 0.0).count();
    if zeros > parameter_count(&format.shape, &[], pair) {
        let never = Frequency { interval: [0.0; 2], ..Frequency::new(0, sampling.draws) };
        return Ok(Reach { format, reached: never, tautology: false, proven: true });
    }
    let simplimax = pair.into_iter().fold(
        Simplimax::new(Target::Pattern(pattern)).balanced().starts(300),
        Simplimax::symmetric,
    );
    let exact = sampling.map(format, |array| Ok(simplimax.run(array)?.exact))?;
    let reached = Frequency::new(exact.iter().filter(|&&exact| exact).count(), exact.len());
    Ok(Reach { format, reached, tautology: reached.count == reached.trials, proven: false })
}
