//! Many small least-squares problems, given by their normal equations.

mod lanes;

use faer::Mat;
use pulp::{Arch, Simd, WithSimd};

use self::lanes::Lanes;
use crate::error::{LinalgError, require_shapes};

const NAME: &str = "solving normal equations";

/// Where the variables may lie.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bounds<'a> {
    /// No variable may be negative.
    pub non_negative: bool,
    /// The variables that must be zero, laid out like the solutions.
    pub zeros: Option<&'a [bool]>,
}

/// Minimises `xᵀGx - 2xᵀm` for each row `x` of a matrix, a row per SIMD lane and without allocating.
/// Right-hand sides and solutions are column-major slices with a column per variable.
///
/// Every solve starts from a current point `x₀` and adds the term `ε Σ G[r,r] (x[r] - x₀[r])²`, with
/// `ε = 1e-13`. So a singular `G` needs no special case: what the data leave undetermined stays where
/// it is, the objective never rises, and a point that no solve moves is an exact minimum. A variable
/// with `G[r,r] = 0` is set to zero.
#[derive(Clone, Debug)]
pub struct NormalSolver {
    size: usize,
    /// One aligned column, which [`Lanes`] divides.
    memory: Mat<f64>,
}

impl NormalSolver {
    /// Makes room for problems in `size` variables, with `G = 0`.
    pub fn new(size: usize) -> Self {
        Self { size, memory: Mat::zeros(lanes::memory_needed(size), 1) }
    }

    /// Sets and factors a `G` for [`solve_shared`](Self::solve_shared). It must be symmetric and positive
    /// semidefinite.
    ///
    /// # Errors
    ///
    /// If it has the wrong size or its diagonal is not finite.
    pub fn share_gram(&mut self, gram: &[f64]) -> Result<(), LinalgError> {
        self.dispatch(Task::Share(gram), &[], &mut [])
    }

    /// Moves each of `rows` to its free minimum, for the `G` last shared.
    ///
    /// # Errors
    ///
    /// If the sizes differ, or are no multiple of the number of variables.
    pub fn solve_shared(&mut self, rhs: &[f64], rows: &mut [f64]) -> Result<(), LinalgError> {
        self.dispatch(Task::Shared, rhs, rows)
    }

    /// Moves each of `rows` to its minimum within `bounds`, where row `i` has the Gram matrix
    /// `gram_of(i)`. Non-negativity is exact, by an active set that starts from the positive entries.
    ///
    /// # Errors
    ///
    /// If a size is wrong, or the diagonal of a Gram matrix is not finite.
    ///
    /// # References
    ///
    /// Bro & de Jong (1997), *J. Chemometrics* 11(5), 393–401.
    pub fn solve_each<'g>(
        &mut self,
        gram_of: impl Fn(usize) -> &'g [f64],
        bounds: Bounds<'_>,
        rhs: &[f64],
        rows: &mut [f64],
    ) -> Result<(), LinalgError> {
        let flags = bounds.zeros.map_or(rows.len(), <[bool]>::len);
        require_shapes(flags == rows.len(), NAME, (flags, 1), (rows.len(), 1))?;
        self.dispatch(Task::Each(&gram_of, bounds), rhs, rows)
    }

    fn dispatch(
        &mut self,
        task: Task<'_, '_>,
        rhs: &[f64],
        rows: &mut [f64],
    ) -> Result<(), LinalgError> {
        let count = rows.len().checked_div(self.size).unwrap_or(0);
        let agree = rhs.len() == rows.len() && count * self.size == rows.len();
        require_shapes(agree, NAME, (rhs.len(), 1), (rows.len(), 1))?;
        Arch::new().dispatch(Job { solver: self, task, rhs, rows, count })
    }
}

enum Task<'a, 'g> {
    Share(&'a [f64]),
    Shared,
    Each(&'a dyn Fn(usize) -> &'g [f64], Bounds<'a>),
}

struct Job<'a, 'g> {
    solver: &'a mut NormalSolver,
    task: Task<'a, 'g>,
    rhs: &'a [f64],
    rows: &'a mut [f64],
    count: usize,
}

impl WithSimd for Job<'_, '_> {
    type Output = Result<(), LinalgError>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let Self { solver, task, rhs, rows, count } = self;
        let size = solver.size;
        let check = |gram: &[f64]| {
            require_shapes(gram.len() == size * size, NAME, (size, size), (gram.len(), 1))?;
            let finite = gram.iter().step_by(size + 1).all(|diagonal| diagonal.is_finite());
            if finite { Ok(()) } else { Err(LinalgError::NotFinite(NAME)) }
        };
        let mut lanes = Lanes::new(simd, size, solver.memory.col_as_slice_mut(0));
        let packs = (0..count).step_by(S::F64_LANES);
        match task {
            Task::Share(gram) => {
                check(gram)?;
                lanes.share_gram(gram);
            }
            Task::Shared => {
                for first in packs {
                    lanes.read(rhs, rows, count, first);
                    lanes.solve_factored();
                    lanes.write(rows, count, first);
                }
            }
            Task::Each(gram_of, bounds) => {
                let mut loaded = [None; lanes::WIDEST];
                for first in packs {
                    for (lane, row) in (first..count).take(S::F64_LANES).enumerate() {
                        let gram = gram_of(row);
                        if !loaded[lane].replace(gram).is_some_and(|old| std::ptr::eq(old, gram)) {
                            check(gram)?;
                            lanes.load_gram(lane, gram);
                        }
                    }
                    lanes.allow(bounds.zeros, count, first);
                    lanes.read(rhs, rows, count, first);
                    if bounds.non_negative {
                        lanes.solve_non_negative();
                    } else {
                        lanes.solve_allowed();
                    }
                    lanes.write(rows, count, first);
                }
            }
        }
        Ok(())
    }
}
