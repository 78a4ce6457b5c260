//! A fitted model of any kind, with what is needed to use it again.

use std::borrow::Cow;

use polyad_array::shift::ShiftedModel;
use polyad_array::{
    Array, ArrayError, Axis, CpModel, Mat, MatRef, Mode, Parafac2Model, Table, TuckerModel,
};
use serde::{Deserialize, Serialize};

use crate::{
    AnalysisError, Method, Operation, Preprocessing, Rank, RawData, Spec, Training, TuckerOptions,
    shifted,
};

/// The numbers of a fitted model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Parameters {
    /// A loading matrix per mode, as in CP, PCA and INDSCAL.
    Cp(CpModel),
    /// A core and loadings.
    Tucker(TuckerModel),
    /// Profiles per slab, amounts and shared loadings.
    Parafac2(Parafac2Model),
    /// Long profiles, their shifts, weights and loadings.
    Shifted(ShiftedModel),
}

impl Parameters {
    /// Returns the shape of the model's array.
    pub fn shape(&self) -> Vec<usize> {
        match self {
            Self::Cp(model) => model.shape().to_vec(),
            Self::Tucker(model) => model.shape(),
            Self::Parafac2(model) => model.shape(),
            Self::Shifted(model) => model.shape(),
        }
    }

    /// Returns the size of the model.
    pub fn rank(&self) -> Rank {
        match self {
            Self::Cp(model) => Rank::Components(model.rank()),
            Self::Tucker(model) => Rank::PerMode(model.core().shape().to_vec()),
            Self::Shifted(model) => shifted::rank(model),
            Self::Parafac2(model) => Rank::Components(model.loadings().ncols()),
        }
    }

    /// Returns the shape of what [`simplify_model`](crate::simplify_model) transforms: a core, or the loadings of mode B.
    pub fn rotatable_shape(&self) -> Vec<usize> {
        match self.rank() {
            Rank::PerMode(core) => core,
            Rank::Components(rank) => {
                self.shape().get(1).into_iter().copied().chain([rank]).collect()
            }
        }
    }

    /// Returns the model's array.
    ///
    /// # Errors
    ///
    /// If there is no memory for it.
    pub fn to_array(&self) -> Result<Array, ArrayError> {
        match self {
            Self::Cp(model) => model.to_array(),
            Self::Tucker(model) => model.to_array(),
            Self::Parafac2(model) => model.to_array(),
            Self::Shifted(model) => model.to_array(),
        }
    }

    /// Returns the numbers as named tables, labelled from `axes`.
    ///
    /// # Errors
    ///
    /// If the axes do not match the model.
    pub fn tables(&self, axes: &[Axis]) -> Result<Vec<Table>, ArrayError> {
        Axis::check_all(axes, &self.shape())?;
        let loadings = |(mode, factor): (Mode, MatRef<'_, f64>)| {
            Table::loadings(mode, &axes[mode.index()], factor)
        };
        Ok(match self {
            Self::Cp(model) => {
                model.modes().map(|mode| loadings((mode, model.factor(mode)))).collect()
            }
            Self::Tucker(model) => {
                model.factors().map(loadings).chain([core_table(model, axes, Mode::A)?]).collect()
            }
            Self::Shifted(model) => shifted::tables(model, axes)?,
            Self::Parafac2(model) => {
                let [varying, slabs, shared] = model.roles().modes()?;
                let mut tables =
                    vec![loadings((slabs, model.amounts())), loadings((shared, model.loadings()))];
                tables.push(profile_table(
                    model,
                    varying,
                    &axes[varying.index()],
                    &axes[slabs.index()],
                ));
                tables.sort_by(|a, b| a.name().cmp(b.name()));
                tables
            }
        })
    }
}

/// Names one level of a core: a component such as `B2`, or a level of a whole mode such as `C:week 3`.
pub fn core_label(model: &TuckerModel, axes: &[Axis], mode: Mode, level: usize) -> String {
    match axes.get(mode.index()).filter(|_| model.factor(mode).is_none()) {
        Some(axis) => format!("{mode}:{}", axis.label(level)),
        None => format!("{mode}{}", level.saturating_add(1)),
    }
}

/// The core with a row per level of one mode.
pub(crate) fn core_table(
    model: &TuckerModel,
    axes: &[Axis],
    rows: Mode,
) -> Result<Table, ArrayError> {
    let shape = model.core().shape();
    let column_label = |mut column: usize| {
        let label = |mode: Mode| {
            let level = column % shape[mode.index()];
            column /= shape[mode.index()];
            core_label(model, axes, mode, level)
        };
        Mode::all(shape.len())
            .cycle()
            .skip(rows.index() + 1)
            .take(shape.len() - 1)
            .map(label)
            .collect::<Vec<_>>()
            .join(" ")
    };
    let row_label = |level| core_label(model, axes, rows, level);
    Ok(Table::new("core", model.core().unfold(rows)?.as_ref(), "core", row_label, column_label))
}

/// The profiles of all slabs side by side.
fn profile_table(model: &Parafac2Model, mode: Mode, levels: &Axis, slabs: &Axis) -> Table {
    let (profiles, rank): (Vec<_>, _) = (model.profiles().collect(), model.loadings().ncols());
    let values = Mat::from_fn(profiles[0].nrows(), profiles.len() * rank, |i, j| {
        profiles[j / rank][(i, j % rank)]
    });
    let column_label = |j: usize| format!("{}: component {}", slabs.label(j / rank), j % rank + 1);
    Table::new(mode, values.as_ref(), levels.title(mode), |level| levels.label(level), column_label)
}

/// A fitted model with its options, preprocessing and labels: what `model.json` holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Model {
    /// The options that it was fitted with.
    pub options: Spec,
    /// The data before cleaning, if there was any to do.
    pub raw: Option<RawData>,
    /// How they were then centred and scaled.
    pub preprocessing: Preprocessing,
    /// The names and labels of the modes.
    pub axes: Vec<Axis>,
    /// The mode of the samples.
    pub samples: Mode,
    /// What new samples are judged against.
    pub training: Training,
    /// The fitted numbers.
    pub parameters: Parameters,
}

impl Model {
    /// Takes over a CP or Tucker solution from another program, as an unconstrained model of unprepared data.
    ///
    /// # Errors
    ///
    /// If it is of another kind.
    pub fn adopt(parameters: Parameters) -> Result<Self, AnalysisError> {
        let shape = parameters.shape();
        let method = match &parameters {
            Parameters::Cp(own) if shape.len() == 2 => {
                Method::Pca { rank: own.rank(), rotation: None }
            }
            Parameters::Cp(own) => Method::Cp { rank: own.rank() },
            Parameters::Tucker(own) => {
                let rank =
                    Mode::all(shape.len()).map(|mode| Some(own.factor(mode)?.ncols())).collect();
                Method::Tucker(TuckerOptions { rank, ..TuckerOptions::default() })
            }
            _ => {
                return Err(AnalysisError::InvalidSetting(
                    "only CP and Tucker solutions can be taken over".to_owned(),
                ));
            }
        };
        let (axes, (raw, preprocessing, training)) =
            (vec![Axis::default(); shape.len()], Default::default());
        Ok(Self {
            options: Spec::new(method),
            raw,
            preprocessing,
            axes,
            samples: Mode::A,
            training,
            parameters,
        })
    }

    /// Checks that the parts agree, as they may not in a damaged file.
    ///
    /// # Errors
    ///
    /// If the axes, the options or the preprocessing do not match the parameters.
    pub fn check(&self) -> Result<(), AnalysisError> {
        let shape = self.parameters.shape();
        Axis::check_all(&self.axes, &shape)?;
        self.samples.within(shape.len())?;
        if let Some(raw) = &self.raw {
            ArrayError::require_shape(
                "the number of raw modes",
                &[shape.len()],
                &[raw.shape.len()],
            )?;
            Axis::check_all(&raw.axes, &raw.shape)?;
        }
        for step in self.preprocessing.steps() {
            let levels = shape[step.mode.within(shape.len())?];
            if step.operation != Operation::Center {
                ArrayError::require_shape(
                    "the divisors of the preprocessing",
                    &[levels],
                    step.values.shape(),
                )?;
            }
        }
        let agree = match (&self.options.method, &self.parameters) {
            (Method::Cp { .. } | Method::Pca { .. } | Method::Indscal(_), Parameters::Cp(_)) => {
                true
            }
            (Method::Tucker(_), Parameters::Tucker(_)) => true,
            (Method::Parafac2 { roles, .. }, Parameters::Parafac2(own)) => {
                own.roles() == *roles && roles.slabs == self.samples
            }
            (Method::Shifted(options), Parameters::Shifted(own)) => {
                options.describes(own.layout()) && own.layout().slabs == self.samples
            }
            _ => false,
        };
        (agree && self.options.method.has_rank(&self.parameters.rank())).then_some(()).ok_or_else(
            || AnalysisError::Mismatch("the options are those of another model".to_owned()),
        )
    }

    /// Returns the parameters with any normalising of the samples undone in their scores.
    ///
    /// # Errors
    ///
    /// As for [`check`](Self::check).
    pub fn reported(&self) -> Result<Cow<'_, Parameters>, AnalysisError> {
        self.check()?;
        self.parameters.unnormalized(&self.preprocessing)
    }

    /// Returns the [`reported`](Self::reported) parameters as named tables.
    ///
    /// # Errors
    ///
    /// As for [`check`](Self::check).
    pub fn tables(&self) -> Result<Vec<Table>, AnalysisError> {
        Ok(self.reported()?.tables(&self.axes)?)
    }

    /// Returns the model's array, in the units in which it was fitted.
    ///
    /// # Errors
    ///
    /// If there is no memory for it, or it overflows.
    pub fn fitted(&self) -> Result<Array, AnalysisError> {
        let fitted = self.parameters.to_array()?;
        fitted.magnitude().map_err(|_| polyad_fit::FitError::Overflow)?;
        Ok(fitted)
    }

    /// Returns the model's array with the preprocessing undone.
    ///
    /// # Errors
    ///
    /// If there is no memory for it, or the preprocessing does not match the parameters.
    pub fn fitted_in_original_units(&self) -> Result<Array, AnalysisError> {
        let mut fitted = self.fitted()?;
        self.preprocessing.undo(&mut fitted)?;
        Ok(fitted)
    }
}
