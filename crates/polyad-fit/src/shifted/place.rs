//! New slabs on the sources of a fitted model.

use polyad_array::shift::{Mixing, ShiftedModel};
use polyad_array::{ArrayError, ArrayView};
use polyad_search::{Observation, Run, Stopping, random_stream};

use super::Shifted;
use super::cells::Slabs;
use super::descent::{Descent, Form};
use super::setup::adopt;
use crate::FitError;
use crate::engine::Data;

/// Each search starts from what the last one found, and few slabs need a third.
const SEARCHES: usize = 4;

impl Shifted {
    /// Finds the shifts and weights of the slabs of `array` under `model`, which this builder fitted to other slabs.
    /// Its profiles, loadings and core come back as they are.
    ///
    /// # Errors
    ///
    /// If the array differs from the model's in another mode than that of the slabs, or as for [`fit`](Self::fit).
    pub fn place(
        &self,
        model: &ShiftedModel,
        array: &ArrayView<'_>,
        weights: Option<&ArrayView<'_>>,
    ) -> Result<ShiftedModel, FitError> {
        let (layout, slabs) = (model.layout(), model.layout().slabs);
        let (others, mut shape) = (self.layout.others(array.modes())?, model.shape());
        let (form, blank) = (
            self.form(&shape, &others)?,
            self.clone().warm_start(model.clone()).blank(&shape, &others, 0.0)?,
        );
        shape[slabs.index()] = array.shape()[slabs.within(array.modes())?];
        ArrayError::require_shape("the new slabs", &shape, array.shape())?;
        let (cells, weights) =
            (layout.stack(array)?, weights.map(|own| layout.stack(own)).transpose()?);
        let data = Data::new(&cells, weights.as_ref())?;
        let (mut sources, bound) =
            adopt(model, &self.layout, &blank, self.max_shift, data.unit, self.pure)?;
        sources.clear_slabs(shape[slabs.index()], f64::from(self.pure));

        // Until the sources are in place, missing cells are better guessed from their neighbours than from them.
        let (window, random) =
            (sources.profiles[0].window[0], &mut random_stream(self.search.seed, 0));
        let (bridged, exact) = (Slabs::bridged(&data, window), Slabs::exact(&data, window));
        let form = Form { bound, ..form };
        for slabs in [&bridged, &exact].into_iter().take(1 + usize::from(data.uneven.is_some())) {
            let mut descent = Descent::new(slabs, form.clone(), sources);
            for _ in 0..SEARCHES {
                descent.search_new_slabs(random)?;
                let mut run =
                    Run::new(Stopping::relative(1e-12).max_iterations(50), &self.search.control);
                while run.termination().is_none() {
                    descent.refresh()?;
                    descent.update_slabs()?;
                    run.step(Observation {
                        noise: Data::EXACT * data.total,
                        ..Observation::of(descent.loss()?)
                    });
                }
            }
            sources = descent.sources;
        }
        let mut placed = model.sources().clone();
        placed.weights.0 = &sources.weights.0
            * if self.pure || matches!(placed.mixing, Mixing::Core(_)) { 1.0 } else { data.unit };
        placed
            .profiles
            .iter_mut()
            .zip(sources.profiles)
            .for_each(|(own, found)| own.placements = found.placements);
        Ok(ShiftedModel::new(layout.clone(), placed)?)
    }
}
