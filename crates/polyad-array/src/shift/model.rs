//! The shifted models, as one form.

use polyad_linalg::{Mat, MatRef, khatri_rao, product};
use serde::{Deserialize, Serialize};

use super::Profiles;
use crate::loadings::check_loadings;
use crate::{Array, ArrayError, ArrayView, Matrix, Mode, Order, cell_count};

/// The parts that an array's modes play.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    /// The modes along which sources shift: one, or two.
    pub shifted: Vec<Mode>,
    /// The mode whose levels, the slabs, each have their own shifts.
    pub slabs: Mode,
    /// Whether two shifted modes are the directions of one image, and not two separate profiles.
    pub images: bool,
}

impl Layout {
    /// Returns the remaining modes of an array that has `count`.
    ///
    /// # Errors
    ///
    /// If a mode does not exist or has two parts, or two separate profiles leave a mode over.
    pub fn others(&self, count: usize) -> Result<Vec<Mode>, ArrayError> {
        self.shifted
            .iter()
            .chain([&self.slabs])
            .try_for_each(|mode| mode.within(count).map(drop))?;
        let others: Vec<_> = Mode::all(count)
            .filter(|mode| *mode != self.slabs && !self.shifted.contains(mode))
            .collect();
        let complaint = if others.len() + self.shifted.len() + 1 != count {
            "a shifted mode cannot also be the one to shift by (B unless named), nor be named twice"
        } else if !(1 + usize::from(self.images)..=2).contains(&self.shifted.len()) {
            "one or two modes can be shifted, and images need two"
        } else if self.is_double() && !others.is_empty() {
            "a model with two shifted profiles has three modes"
        } else {
            return Ok(others);
        };
        Err(ArrayError::InvalidSetting(complaint.to_owned()))
    }

    /// Returns whether there are two separate shifted profiles.
    pub fn is_double(&self) -> bool {
        self.shifted.len() == 2 && !self.images
    }

    /// Returns the modes of each set of profiles.
    pub fn sides(&self) -> impl Iterator<Item = &[Mode]> {
        self.shifted.chunks(if self.images { 2 } else { 1 })
    }

    /// Returns the modes from fastest to slowest when slabs lie one below the other.
    fn stacking(&self, count: usize) -> Result<Vec<Mode>, ArrayError> {
        let others = self.others(count)?;
        let (rows, columns) = self.shifted.split_at(if self.images { 2 } else { 1 });
        Ok([rows, &[self.slabs], columns, &others].concat())
    }

    /// Returns the slabs one below the other, as a Fortran-ordered matrix.
    ///
    /// # Errors
    ///
    /// As for [`others`](Self::others).
    pub fn stack(&self, array: &ArrayView<'_>) -> Result<Array, ArrayError> {
        let modes = self.stacking(array.modes())?;
        let rows: usize = modes[..2 + usize::from(self.images)]
            .iter()
            .map(|mode| array.shape()[mode.index()])
            .product();
        let values = array.permute(&modes)?.in_order(Order::Fortran).into_owned().into_values();
        Array::new(values, &[rows, array.values().len() / rows], Order::Fortran)
    }

    fn unstack(&self, stacked: Array, shape: &[usize]) -> Result<Array, ArrayError> {
        let modes = self.stacking(shape.len())?;
        let lengths: Vec<_> = modes.iter().map(|mode| shape[mode.index()]).collect();
        let mut back: Vec<_> = Mode::all(modes.len()).collect();
        back.sort_by_key(|place| modes[place.index()]);
        Ok(Array::new(stacked.into_values(), &lengths, Order::Fortran)?
            .permute(&back)?
            .in_order(Order::C)
            .into_owned())
    }
}

/// How a slab's weights make the matrix `Mⱼ` that links its profiles to the columns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mixing {
    /// The weights are its diagonal: SFA and shifted Parafac.
    Diagonal,
    /// The weights are all its entries, column after column: S-T2.
    Free,
    /// It is the sum of these slices of a core, each times its weight: S-T3.
    Core(Vec<Matrix>),
}

/// Slab `j` is `Uⱼ Mⱼ Vⱼᵀ`. `Uⱼ` holds its windows on the first profiles. `Vⱼ` holds those on the second, or
/// else the Khatri-Rao product of the other modes' loadings. This is the working form of a fit: unlike a
/// [`ShiftedModel`] it is not checked, and its methods take sizes that agree for granted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sources {
    /// One set of profiles, or two.
    pub profiles: Vec<Profiles>,
    /// The loadings of the modes that play no part in the shifts.
    pub loadings: Vec<Matrix>,
    /// A row of weights per slab.
    pub weights: Matrix,
    /// What the weights mean.
    pub mixing: Mixing,
}

impl Sources {
    /// Returns the numbers of rows and of columns of `Mⱼ`.
    pub fn ranks(&self) -> [usize; 2] {
        let first = self.profiles[0].rank();
        [
            first,
            self.profiles
                .get(1)
                .map(Profiles::rank)
                .or(self.loadings.first().map(|c| c.0.ncols()))
                .unwrap_or(first),
        ]
    }

    /// Returns the entries `(row, column, value)` that weight `index` adds to `Mⱼ` per unit.
    pub fn entries_of(&self, index: usize) -> Vec<(usize, usize, f64)> {
        let [rows, columns] = self.ranks();
        match &self.mixing {
            Mixing::Diagonal => vec![(index, index, 1.0)],
            Mixing::Free => vec![(index % rows, index / rows, 1.0)],
            Mixing::Core(slices) => (0..rows * columns)
                .map(|at| (at % rows, at / rows, slices[index].0[(at % rows, at / rows)]))
                .collect(),
        }
    }

    /// Replaces the slabs by `count` that are unshifted and have every weight at `weight`.
    pub fn clear_slabs(&mut self, count: usize, weight: f64) {
        self.weights.0 = Mat::full(count, self.weights.0.ncols(), weight);
        for own in &mut self.profiles {
            own.placements.0 = Mat::zeros(own.placements.0.nrows(), count);
        }
    }

    /// Returns `Mⱼ`.
    pub fn link(&self, slab: usize) -> Mat<f64> {
        let ([rows, columns], weights) = (self.ranks(), self.weights.0.row(slab));
        Mat::from_fn(rows, columns, |p, r| match &self.mixing {
            Mixing::Diagonal if p != r => 0.0,
            Mixing::Diagonal => weights[p],
            Mixing::Free => weights[r * rows + p],
            Mixing::Core(slices) => slices
                .iter()
                .zip(weights.iter())
                .map(|(slice, weight)| weight * slice.0[(p, r)])
                .sum(),
        })
    }

    /// Returns the Khatri-Rao product of the loadings, the first fastest.
    ///
    /// # Errors
    ///
    /// If their numbers of columns differ.
    pub fn columns(&self) -> Result<Mat<f64>, ArrayError> {
        Ok(self.loadings.iter().try_fold(Mat::ones(1, self.ranks()[1]), |faster, own| {
            khatri_rao(own.0.as_ref(), faster.as_ref())
        })?)
    }

    /// Returns the slabs one below the other: of all sources or of one, and with or without the shifts.
    ///
    /// # Errors
    ///
    /// If the sizes disagree.
    pub fn stacked(&self, only: Option<usize>, shifted: bool) -> Result<Array, ArrayError> {
        let (first, shared) = (&self.profiles[0], self.columns()?);
        let window = |profiles: &Profiles, j: usize| {
            if shifted { profiles.of_slab(j) } else { profiles.unshifted() }
        };
        let (rows, width) = (
            first.cells() * first.slabs(),
            self.profiles.get(1).map_or(shared.nrows(), Profiles::cells),
        );
        let mut stacked = Array::zeros(&[rows, width], Order::Fortran)?;
        let mut matrix =
            polyad_linalg::MatMut::from_column_major_slice_mut(stacked.values_mut(), rows, width);
        let (from, count) = only.map_or((0, first.rank()), |r| (r, 1));
        for j in 0..first.slabs() {
            let own = self.profiles.get(1).map(|second| window(second, j));
            let scores =
                product(window(first, j).subcols(from, count), self.link(j).subrows(from, count))?;
            let slab = product(scores.as_ref(), own.as_ref().unwrap_or(&shared).transpose())?;
            polyad_linalg::ReborrowMut::rb_mut(&mut matrix)
                .subrows_mut(j * first.cells(), first.cells())
                .copy_from(slab);
        }
        Ok(stacked)
    }
}

/// A shifted factor model of an array: [`Sources`] that have been checked against a [`Layout`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Parts")]
pub struct ShiftedModel {
    layout: Layout,
    sources: Sources,
}

#[derive(Deserialize)]
struct Parts {
    layout: Layout,
    sources: Sources,
}

impl TryFrom<Parts> for ShiftedModel {
    type Error = ArrayError;

    fn try_from(parts: Parts) -> Result<Self, ArrayError> {
        Self::new(parts.layout, parts.sources)
    }
}

impl ShiftedModel {
    /// Checks that the parts agree.
    ///
    /// # Errors
    ///
    /// If they do not, or a value is not finite other than in a row of loadings or weights that is all NaN.
    pub fn new(layout: Layout, sources: Sources) -> Result<Self, ArrayError> {
        let others = layout.others(layout.shifted.len() + 1 + sources.loadings.len())?;
        let directions: Vec<_> =
            sources.profiles.iter().map(|profiles| profiles.window.len()).collect();
        ArrayError::require_shape(
            "the directions of the profiles",
            &layout.sides().map(<[Mode]>::len).collect::<Vec<_>>(),
            &directions,
        )?;
        let ([rows, columns], weights) = (sources.ranks(), sources.weights.0.as_ref());
        for profiles in &sources.profiles {
            profiles.check()?;
            ArrayError::require_shape(
                "the number of slabs",
                &[weights.nrows()],
                &[profiles.slabs()],
            )?;
        }
        for (&mode, Matrix(loadings)) in others.iter().zip(&sources.loadings) {
            ArrayError::require_shape(
                "the number of columns of the loadings",
                &[columns],
                &[loadings.ncols()],
            )?;
            check_loadings(mode, loadings.as_ref())?;
        }
        check_loadings(layout.slabs, weights)?;
        let (count, sound) = match &sources.mixing {
            Mixing::Diagonal => (rows, rows == columns),
            Mixing::Free => (rows * columns, true),
            Mixing::Core(slices) => (
                slices.len(),
                slices
                    .iter()
                    .all(|slice| slice.0.shape() == (rows, columns) && slice.0.is_all_finite()),
            ),
        };
        if !sound || count == 0 || count != weights.ncols() {
            return Err(ArrayError::InvalidSetting(
                "the weights and the core do not match the profiles".to_owned(),
            ));
        }
        let model = Self { layout, sources };
        cell_count(&model.shape())?;
        Ok(model)
    }

    /// Returns the parts that the modes play.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Returns the parameters.
    pub fn sources(&self) -> &Sources {
        &self.sources
    }

    /// Returns the profiles along the first shifted mode, or the images.
    pub fn profiles(&self) -> &Profiles {
        &self.sources.profiles[0]
    }

    /// Returns the shifts along the first shifted mode, with a row per slab and a column per source. A
    /// positive shift means that the source appears at a lower index.
    pub fn shifts(&self) -> Mat<f64> {
        self.profiles().placement_table(0)
    }

    /// Returns a row of weights per slab.
    pub fn weights(&self) -> MatRef<'_, f64> {
        self.sources.weights.0.as_ref()
    }

    /// Returns the modes that play no part in the shifts, with their loadings.
    pub fn loadings(&self) -> impl Iterator<Item = (Mode, MatRef<'_, f64>)> {
        let others = Mode::all(Mode::LIMIT)
            .filter(|mode| *mode != self.layout.slabs && !self.layout.shifted.contains(mode));
        others.zip(self.sources.loadings.iter().map(|loadings| loadings.0.as_ref()))
    }

    /// Returns the shape of the model's array.
    pub fn shape(&self) -> Vec<usize> {
        let mut shape = vec![
            self.weights().nrows();
            self.layout.shifted.len() + 1 + self.sources.loadings.len()
        ];
        let windows = self.sources.profiles.iter().flat_map(|profiles| &profiles.window);
        self.layout
            .shifted
            .iter()
            .zip(windows)
            .for_each(|(mode, &levels)| shape[mode.index()] = levels);
        self.loadings().for_each(|(mode, loadings)| shape[mode.index()] = loadings.nrows());
        shape
    }

    /// Returns the model's array, in C order.
    ///
    /// # Errors
    ///
    /// If there is no memory for it.
    pub fn to_array(&self) -> Result<Array, ArrayError> {
        self.layout.unstack(self.sources.stacked(None, true)?, &self.shape())
    }

    /// Returns `data` with the shifts taken out: the residuals, plus every source at its origin.
    ///
    /// # Errors
    ///
    /// If `data` has another shape.
    pub fn aligned(&self, data: &ArrayView<'_>) -> Result<Array, ArrayError> {
        ArrayError::require_shape("the data", &self.shape(), data.shape())?;
        let (mut cells, fitted, unshifted) = (
            self.layout.stack(data)?,
            self.sources.stacked(None, true)?,
            self.sources.stacked(None, false)?,
        );
        let moves = unshifted.values().iter().zip(fitted.values());
        cells
            .values_mut()
            .iter_mut()
            .zip(moves)
            .for_each(|(x, (unshifted, fitted))| *x += unshifted - fitted);
        self.layout.unstack(cells, data.shape())
    }

    /// Returns each source's sum over the cells of each slab, with a row per slab.
    ///
    /// # Errors
    ///
    /// If there is no memory for it.
    pub fn areas(&self) -> Result<Mat<f64>, ArrayError> {
        let (shared, mut areas) = (
            crate::missing_as_zero(self.sources.columns()?.as_ref()),
            Mat::zeros(self.weights().nrows(), self.profiles().rank()),
        );
        for j in 0..areas.nrows() {
            let (windows, own) = (
                self.profiles().of_slab(j),
                self.sources.profiles.get(1).map(|second| second.of_slab(j)),
            );
            let across = product(
                own.as_ref().unwrap_or(&shared).as_ref(),
                self.sources.link(j).transpose(),
            )?;
            (0..areas.ncols())
                .for_each(|r| areas[(j, r)] = windows.col(r).sum() * across.col(r).sum());
        }
        Ok(areas)
    }
}
