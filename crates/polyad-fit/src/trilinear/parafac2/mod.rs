//! PARAFAC2.

mod direct;
mod landscape;
mod split;
mod stack;

use polyad_array::{Array, ArrayError, ArrayView, Freedom, Mode, Parafac2Model, Roles};
use polyad_linalg::{Mat, MatRef};
use polyad_search::Search;

use self::landscape::{Starts, root_of};
use self::stack::Stack;
use super::CpProblem;
use crate::constraint::Rules;
use crate::engine::{Data, Plan, Target};
use crate::settings::{builder_methods, check_modes, check_rank};
use crate::{Constraint, Fit, FitError};

/// PARAFAC2: slab `k` is `Xₖ ≈ Bₖ diag(cₖ) Vᵀ`, where the profiles `Bₖ` may differ from slab to slab as long
/// as `BₖᵀBₖ` stays the same.
///
/// The amounts `cₖ` are never negative, since a slab's profiles can take any sign. A row of a slab that
/// has no observed cell is not part of it, so slabs may differ in length. With a non-negative or unimodal
/// varying mode, the common cross-product is reached by multipliers and not exactly; the summary says how
/// closely.
///
/// # References
///
/// Kiers, ten Berge & Bro (1999), *J. Chemometrics* 13(3–4), 275–294. Roald and others (2022), *SIAM J.
/// Math. Data Sci.* 4(3), 1191–1222.
#[derive(Clone, Debug)]
pub struct Parafac2 {
    rank: usize,
    roles: Roles,
    warm: Option<Parafac2Model>,
    cosines: Option<Mat<f64>>,
    constraints: Vec<(Mode, Constraint)>,
    search: Search,
}

impl Parafac2 {
    /// Returns the model with `rank` components, whose profiles run along mode A and vary over mode B.
    pub fn new(rank: usize) -> Self {
        let (roles, warm, cosines, constraints, search) = Default::default();
        Self { rank, roles, warm, cosines, constraints, search }
    }

    /// Sets the mode along which the profiles run, and the mode whose levels are the slabs.
    #[must_use]
    pub fn roles(self, varying: Mode, slabs: Mode) -> Self {
        Self { roles: Roles { varying, slabs }, ..self }
    }

    /// Descends from `model` alone.
    #[must_use]
    pub fn warm_start(self, model: Parafac2Model) -> Self {
        Self { warm: Some(model), ..self }
    }

    /// Holds the shared loadings and the cross-product of `model`, so that only the slabs' own profiles and amounts
    /// are fitted. Add the constraints of the varying mode that it was fitted with.
    #[must_use]
    pub fn holding(model: &Parafac2Model) -> Self {
        let (roles, loadings) = (model.roles(), model.loadings());
        let shared = roles.modes().into_iter().map(|[.., shared]| shared);
        Self {
            roles,
            cosines: Some(model.cross_product().0),
            constraints: shared.map(|mode| (mode, Constraint::Fixed(loadings.into()))).collect(),
            ..Self::new(loadings.ncols())
        }
    }

    builder_methods!(Parafac2Model);

    /// Fits matrices that have the same columns and any numbers of rows. They take the places that the
    /// [`roles`](Self::roles) give them in an array, whose short slabs end in missing rows.
    ///
    /// # Errors
    ///
    /// As for [`fit`](Self::fit), and if the numbers of columns differ.
    pub fn fit_slabs(&self, slabs: &[MatRef<'_, f64>]) -> Result<Fit<Parafac2Model>, FitError> {
        let [varying, slab, shared] = self.roles.modes()?.map(Mode::index);
        let mut shape = [slabs.len(); 3];
        shape[varying] = slabs.iter().map(MatRef::nrows).max().unwrap_or(1);
        shape[shared] = slabs.first().map_or(1, MatRef::ncols);
        for (k, matrix) in slabs.iter().enumerate() {
            let what = format_args!("the number of columns of slab {}", k + 1);
            ArrayError::require_shape(what, &[shape[shared]], &[matrix.ncols()])?;
        }
        self.fit(&Array::from_fn(&shape, |i| {
            let matrix = slabs[i[slab]];
            if i[varying] < matrix.nrows() { matrix[(i[varying], i[shared])] } else { f64::NAN }
        })?)
    }

    fn fit_with(
        &self,
        array: &ArrayView<'_>,
        weights: Option<&ArrayView<'_>>,
    ) -> Result<Fit<Parafac2Model>, FitError> {
        check_rank(self.rank)?;
        check_modes("PARAFAC2", array.modes(), 3..=3)?;
        let modes = self.roles.modes()?;
        let all = self.rules(array.shape(), modes)?;
        // Checking the array as it came lets an error name its own cells.
        let given = Data::new(array, weights)?;
        given.check_fixed(&all)?;
        let [varying, slabs, shared] = modes.map(|mode| all[mode.index()].clone());
        let stack = Stack::new(array, weights, modes, self.rank)?;

        // One below the other, the slabs are a two-way model whose first mode has a further constraint.
        let data = Data::new(&stack.cells, stack.weights.as_ref())?;
        let stacked_rules =
            [Rules { smoothing: slabs.smoothing, ..Rules::default() }, shared.clone()];
        let mut problem = CpProblem::new(&data, &stacked_rules, self.rank, &self.search)?;
        problem.freedom[0] = Freedom::scaling(!varying.has_sign(), !slabs.has_places());
        let plan = Plan {
            rules: &stacked_rules,
            ranks: vec![None, data.uneven.is_none().then_some(self.rank)],
            tied: None,
        };
        let rules = [varying, shared, slabs];
        let held = self.cosines.as_ref().map(root_of).transpose()?;
        let run_on = |rough: &Target<'_>| {
            let control = &self.search.control;
            let mut starts =
                Starts::new(&problem.exact, rough, &stack.slabs, &rules, self.rank, control)?;
            held.iter().for_each(|common| starts.hold_common(common));
            let Some(warm) = &self.warm else { return self.search.run(&starts) };
            ArrayError::require_shape("the start", array.shape(), &warm.shape())?;
            ArrayError::require_shape(
                "the rank of the start",
                &[self.rank],
                &[warm.loadings().ncols()],
            )?;
            if warm.roles() != self.roles {
                return Err(FitError::InvalidSetting(
                    "the modes of the start play other parts".to_owned(),
                ));
            }
            starts.resume(warm, &stack.scores_of(warm), data.unit, &self.search)
        };
        let found = if self.warm.is_some() {
            run_on(&problem.exact)?
        } else {
            Target::search(&data, &plan, &self.search, run_on)?
        };
        let (stacked, mut summary) =
            problem.report(found.try_map(|solution| solution.into_stacked())?)?.into_parts();
        let model = stack.unstack(&stacked, self.roles)?;
        summary.unobserved_levels = given
            .unobserved
            .into_iter()
            .filter(|l| l.mode != modes[2] || !rules[1].fills_gaps())
            .collect();
        summary.cross_product_deviation = Some(model.cross_product().1);
        Ok(Fit { model, summary })
    }

    fn rules(
        &self,
        shape: &[usize],
        [varying, slabs, _]: [Mode; 3],
    ) -> Result<Vec<Rules>, FitError> {
        use Constraint::{Fixed, NonNegative, Orthogonal, Smooth, Subspace, Unimodal};
        let split = self
            .constraints
            .iter()
            .any(|(mode, c)| *mode == varying && matches!(c, NonNegative | Unimodal));
        for (mode, constraint) in &self.constraints {
            let always = match constraint {
                NonNegative | Unimodal => false,
                Orthogonal => *mode == slabs,
                Fixed(_) | Subspace(_) => *mode == varying || *mode == slabs,
                _ => *mode == varying,
            };
            let when_split = if *mode == slabs {
                *constraint != NonNegative
            } else {
                matches!(constraint, Orthogonal | Smooth(_))
            };
            if always {
                return Err(FitError::unsupported("PARAFAC2", *mode, constraint));
            } else if split && when_split {
                return Err(FitError::unsupported(
                    "PARAFAC2 with non-negative or unimodal profiles",
                    *mode,
                    constraint,
                ));
            }
        }
        let constraints = [&self.constraints[..], &[(slabs, NonNegative)]].concat();
        Rules::per_mode(&constraints, 3, |mode| [shape[mode], self.rank])
    }
}
