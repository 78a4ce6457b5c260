//! Two slices of size `P x Q` with `Q < P < 2Q` become `[I; 0] | [0; I]` (ten Berge and Kiers 1999).

use polyad_array::random::normal_matrix;
use polyad_array::{Array, Mat, Mode};
use polyad_linalg::{Svd, condition_number, exact_inverse};
use polyad_search::random_stream;

use super::form::Form;
use super::simple::Method;
use crate::TheoryError;
use crate::complete::slices;

/// The most unknowns of one chain. Long before that, the transformations are too ill-conditioned to be of use.
const MOST_UNKNOWNS: usize = 1600;

/// Any null vectors will do; the best conditioned of this many draws is kept.
const DRAWS: usize = 8;

/// With `d = P - Q`, the form asks for `X₂ tⱼ = X₁ tⱼ₊d`. That links the columns of `T` into `d` chains, each of which
/// is a null vector of a block bidiagonal matrix.
pub(super) fn forms(array: &Array) -> Result<Vec<Form>, TheoryError> {
    let (x, p, q) = (slices(array, Mode::C)?, array.shape()[0], array.shape()[1]);
    let (gap, random) = (p - q, &mut random_stream(0, 0));
    if q * q.div_ceil(gap) > MOST_UNKNOWNS {
        return Ok(Vec::new());
    }
    let null_space = |links: usize| {
        let mut system = Mat::zeros(p * (links - 1), q * links);
        for link in 1..links {
            system.submatrix_mut(p * (link - 1), q * (link - 1), p, q).copy_from(&x[1]);
            system.submatrix_mut(p * (link - 1), q * link, p, q).copy_from(-&x[0]);
        }
        Svd::full(system.as_ref()).map(|svd| svd.v.get(.., system.nrows()..).to_owned())
    };
    let spaces = [null_space(q / gap)?, null_space(q.div_ceil(gap))?];
    let draw = |_| {
        let mut right = Mat::zeros(q, q);
        for first in 0..gap {
            let space = &spaces[usize::from(first < q % gap)];
            let chain = space * normal_matrix(random, space.ncols(), 1);
            for (link, j) in (first..q).step_by(gap).enumerate() {
                right.subcols_mut(j, 1).copy_from(chain.subrows(q * link, q));
            }
        }
        let images = [&x[0] * &right, &x[1] * &right];
        let targets =
            Mat::from_fn(
                p,
                p,
                |i, j| if j < q { images[0][(i, j)] } else { images[1][(i, j - gap)] },
            );
        Ok((
            condition_number(targets.as_ref())? * condition_number(right.as_ref())?,
            targets,
            right,
        ))
    };
    let draws = (0..DRAWS).map(draw).collect::<Result<Vec<_>, TheoryError>>()?;
    let Some((_, targets, right)) = draws.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)) else {
        return Ok(Vec::new());
    };
    Ok(vec![Form {
        method: Method::Chains,
        array: Array::from_fn(array.shape(), |i| f64::from(i[0] == i[1] + gap * i[2]))?,
        by: [exact_inverse(targets.transpose())?, right, Mat::identity(2, 2)],
        minimal: true,
    }])
}
