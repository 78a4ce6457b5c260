//! Lining one labelled array up with the axes of another.

use std::collections::HashMap;

use crate::{Array, ArrayError, Axis, Labelled, Mode};

/// Returns what two spellings of one label have in common: the number, or the text in lower case.
pub fn label_key(label: &str) -> String {
    label.parse().map_or_else(|_| label.to_lowercase(), |number: f64| number.to_string())
}

/// Returns the place of each of `wanted` among `own`, by its spelling or else by its key.
fn places(own: &[String], wanted: &[String], mode: Mode) -> Result<Vec<usize>, ArrayError> {
    let exact: HashMap<_, _> = own.iter().zip(0..).collect();
    let loose: HashMap<_, _> = own.iter().map(|label| label_key(label)).zip(0..).collect();
    let find = |label: &String| {
        let place = exact.get(label).or_else(|| loose.get(&label_key(label)));
        place.copied().ok_or_else(|| ArrayError::NoSuchLabel { mode, label: label.clone() })
    };
    wanted.iter().map(find).collect()
}

impl Labelled<'_> {
    /// Returns the array with its first modes arranged like `axes`. Modes are matched by name where all
    /// the names agree, and levels by [`label_key`]. Levels stay as they are where either side has no
    /// labels, or where this side only counts them from 1 and the other has words.
    ///
    /// # Errors
    ///
    /// If a label of `axes` is not found.
    pub fn ordered_like(self, axes: &[Axis]) -> Result<Array, ArrayError> {
        let name = |axis: &Axis| axis.name.as_deref().map(label_key);
        let by_name = |wanted: &Axis| {
            self.axes().iter().position(|own| own.name.is_some() && name(own) == name(wanted))
        };
        let order: Option<Vec<_>> =
            axes.iter().map(|wanted| by_name(wanted).map(Mode::new)).collect();
        let permuted = order.and_then(|order| Some((self.array().permute(&order).ok()?, order)));
        let own_axes = self.axes().to_vec();
        let (mut array, order) =
            permuted.unwrap_or_else(|| (self.into_array(), Mode::all(own_axes.len()).collect()));
        for (mode, (from, wanted)) in Mode::all(axes.len()).zip(order.iter().zip(axes)) {
            let (Some(own), Some(wanted)) = (&own_axes[from.index()].labels, &wanted.labels) else {
                continue;
            };
            let counts = (1..).zip(own).all(|(n, label): (usize, _)| *label == n.to_string());
            let words = wanted.iter().all(|label| label.parse::<f64>().is_err());
            if own != wanted && !(counts && words) {
                array = array.select(mode, &places(own, wanted, mode)?)?;
            }
        }
        Ok(array)
    }

    /// Returns an array over `axes` that holds these cells where their labels put them, and is missing
    /// elsewhere.
    ///
    /// # Errors
    ///
    /// If the numbers of modes differ, an axis on either side has no labels, or one of these labels is not
    /// on its axis.
    pub fn placed_in(&self, axes: &[Axis]) -> Result<Array, ArrayError> {
        ArrayError::require_shape("the number of modes", &[axes.len()], &[self.axes().len()])?;
        let (mut shape, mut sources) = (Vec::new(), Vec::new());
        for (mode, (own, wide)) in Mode::all(axes.len()).zip(self.axes().iter().zip(axes)) {
            let (Some(own), Some(wide)) = (&own.labels, &wide.labels) else {
                return Err(ArrayError::InvalidSetting(format!("mode {mode} has no labels")));
            };
            shape.push(wide.len());
            sources.push(
                places(wide, own, mode)?.into_iter().zip(0..).collect::<HashMap<usize, usize>>(),
            );
        }
        Array::from_fn(&shape, |index| {
            let source: Option<Vec<_>> =
                index.iter().zip(&sources).map(|(i, of)| of.get(i).copied()).collect();
            source.and_then(|source| self.array().get(&source)).unwrap_or(f64::NAN)
        })
    }
}
