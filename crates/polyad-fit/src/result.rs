//! What a fit returns.

use std::fmt;

use polyad_array::{ArrayError, CancellingGroup, Level};
use polyad_search::{Found, Termination};
use serde::Serialize;

use crate::constraint::Rules;
use crate::engine::Data;

/// A fitted model, and how it was found.
#[derive(Clone, Debug, PartialEq)]
pub struct Fit<M> {
    pub(crate) model: M,
    pub(crate) summary: Summary,
}

impl<M> Fit<M> {
    /// Returns the best model found, in canonical form.
    pub fn model(&self) -> &M {
        &self.model
    }

    /// Returns how well it fits and how the search went.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// Takes the fit apart.
    pub fn into_parts(self) -> (M, Summary) {
        (self.model, self.summary)
    }
}

/// How many starts ran, and how many agree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Starts {
    /// The starts that ran.
    pub run: usize,
    /// Those that ended at the best optimum.
    pub at_best: usize,
}

/// A place where starts ended. Losses within 1e-5 of each other count as one place.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Optimum {
    /// The loss there.
    pub loss: f64,
    /// The percentage of the sum of squares that it explains.
    pub explained_percent: f64,
    /// How many starts ended there.
    pub starts: usize,
    /// Why the best of them stopped.
    pub termination: Termination,
    /// Whether it was refined on the full array. If not, it was too poor to matter and its loss is an
    /// estimate.
    pub refined: bool,
}

/// How well a model fits, and how the search for it went. Components count from 0.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The weighted residual sum of squares over the observed cells; infinite if that overflows.
    pub loss: f64,
    /// The data's sum of squares, taken likewise.
    pub sum_of_squares: f64,
    /// `100 (1 - loss / sum_of_squares)`, which is right even where those overflow.
    pub explained_percent: f64,
    /// The cells that are neither missing nor of weight 0.
    pub observed_cells: usize,
    /// Why the best run stopped.
    pub termination: Termination,
    /// The iterations of the best run.
    pub iterations: usize,
    /// How many starts ran, and how many agree.
    pub starts: Starts,
    /// The distinct optima, best first.
    pub optima: Vec<Optimum>,
    /// Each component's own sum of squares, as a percentage of the data's. In a Tucker model, that of
    /// each element of the core, in C order.
    pub shares_percent: Vec<f64>,
    /// The explained percentage minus the shares. It is what components have in common, and negative
    /// where they cancel.
    pub overlap_percent: f64,
    /// Components that are zero, because the constraints leave them no room or the others fit exactly.
    pub empty_components: Vec<usize>,
    /// Components that lie almost wholly on missing cells, where nothing checks their loadings.
    pub hidden_components: Vec<usize>,
    /// Levels without an observed cell. The data say nothing about them, so their loadings are missing.
    pub unobserved_levels: Vec<Level>,
    /// Levels whose loadings the data do not fix. In CP and INDSCAL they have fewer observed cells than components; in a
    /// shifted mode they have none, and no shift brings them into view.
    pub sparse_levels: Vec<Level>,
    /// Groups of components that nearly cancel: the mark of a degenerate solution.
    pub cancelling: Vec<CancellingGroup>,
    /// With a smooth mode, the penalty that was minimised along with `loss`. The optima's losses include it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub penalty: Option<f64>,
    /// For INDSCAL by way of CP, how well that CP solution's two loading matrices agree.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub equivalence: Option<Equivalence>,
    /// For PARAFAC2, how far the profiles are from having one cross-product: the root mean square
    /// difference of their cosines from the common ones, weighted by the amounts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cross_product_deviation: Option<f64>,
    /// For a shifted model, the shifts that should not be taken at face value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shifts: Option<ShiftLimits>,
}

/// The bound on the shifts, and the shifts in doubt, each as a slab and a source.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ShiftLimits {
    /// How many levels a source could shift either way.
    pub bound: f64,
    /// The shifts that are on the bound, and may lie beyond it.
    pub on_bound: Vec<[usize; 2]>,
    /// The shifts of a source with under 3 % of its usual weight in that slab.
    pub faint: Vec<[usize; 2]>,
}

/// Whether CP, fitted to symmetric slices, gave the same loadings in both symmetric modes.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Equivalence {
    /// Whether they are the same up to scale, with every congruence above 1 - 1e-6.
    pub equivalent: bool,
    /// The least absolute cosine between a component's two columns.
    pub congruence: f64,
    /// The loss of the CP solution, before it was made symmetric.
    pub cp_loss: f64,
}

impl Summary {
    /// `parts` holds each component's sum of squares. Like the losses, it is in the units of `data`.
    pub(crate) fn new<P>(
        data: &Data<'_>,
        rules: &[Rules],
        found: &Found<P>,
        parts: &[f64],
    ) -> Self {
        let percent = |part: f64| 100.0 * part / data.total;
        let describe = |optimum: &polyad_search::Optimum| Optimum {
            loss: data.original_loss(optimum.loss),
            explained_percent: percent(data.total - optimum.loss),
            starts: optimum.starts,
            termination: optimum.termination,
            refined: optimum.refined,
        };
        let optima: Vec<_> = found.optima.iter().map(describe).collect();
        let explained_percent = percent(data.total - found.best.loss);
        let shares_percent: Vec<_> = parts.iter().copied().map(percent).collect();
        Self {
            loss: data.original_loss(found.best.loss),
            sum_of_squares: data.original_loss(data.total),
            explained_percent,
            observed_cells: data.observed_cells(),
            termination: found.best.termination,
            iterations: found.best.iterations,
            starts: Starts {
                run: optima.iter().map(|optimum| optimum.starts).sum(),
                at_best: optima.first().map_or(0, |optimum| optimum.starts),
            },
            optima,
            overlap_percent: explained_percent - shares_percent.iter().sum::<f64>(),
            shares_percent,
            empty_components: (0..parts.len()).filter(|&r| parts[r] == 0.0).collect(),
            hidden_components: Vec::new(),
            unobserved_levels: data.undetermined(rules),
            sparse_levels: Vec::new(),
            cancelling: Vec::new(),
            penalty: None,
            equivalence: None,
            cross_product_deviation: None,
            shifts: None,
        }
    }

    /// Reports `loss`, in the units of `data`, in place of what the search minimised.
    pub(crate) fn set_loss(&mut self, data: &Data<'_>, loss: f64) {
        self.loss = data.original_loss(loss);
        self.explained_percent = 100.0 * (1.0 - loss / data.total);
        self.overlap_percent = self.explained_percent - self.shares_percent.iter().sum::<f64>();
    }

    /// If a mode is smooth, parts what was `minimised` into the residual `loss` and the penalty.
    pub(crate) fn separate_penalty(
        &mut self,
        data: &Data<'_>,
        rules: &[Rules],
        minimised: f64,
        loss: impl FnOnce() -> Result<f64, ArrayError>,
    ) -> Result<(), ArrayError> {
        if rules.iter().any(|rules| rules.smoothing.is_some()) {
            let loss = loss()?;
            self.set_loss(data, loss);
            self.penalty = Some(data.original_loss((minimised - loss).max(0.0)));
        }
        Ok(())
    }

    /// Takes over the result of a run that went on from this one's best point, and keeps the record of the starts.
    pub fn continue_with(&mut self, later: Self) {
        let earlier = std::mem::replace(self, later);
        self.optima.truncate(1);
        self.optima.iter_mut().for_each(|best| best.starts = earlier.starts.at_best);
        self.optima.extend(earlier.optima.into_iter().skip(1));
        self.iterations += earlier.iterations;
        self.starts = earlier.starts;
    }

    /// Returns whether the best run converged.
    pub fn converged(&self) -> bool {
        self.termination == Termination::Converged
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { explained_percent, termination, starts: Starts { run, at_best }, .. } = self;
        write!(f, "{explained_percent:.4} % explained, {termination}, {at_best} of {run} starts")
    }
}
