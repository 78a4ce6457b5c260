//! The models, with the options that only some of them have.

use polyad_array::{Array, ArrayView, Mode, Roles};
use polyad_fit::{
    Constraint, Cp, Indscal, IndscalRoute, Parafac2, Pca, Rotation, Search, Shifted, Summary,
    Tucker, symmetric_modes,
};
use serde::{Deserialize, Serialize};

use crate::{AnalysisError, Modes, Parameters, ShiftedFamily, ShiftedOptions};

/// A model with the options that only it has.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "model", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Method {
    /// CP, also called PARAFAC; see [`Cp`].
    Cp {
        /// The number of components.
        rank: usize,
    },
    /// Principal components or, with constraints, curve resolution; see [`Pca`].
    Pca {
        /// The number of components.
        rank: usize,
        /// How to rotate them.
        rotation: Option<Rotation>,
    },
    /// The Tucker family; see [`Tucker`].
    Tucker(TuckerOptions),
    /// CP for symmetric slices; see [`Indscal`].
    Indscal(IndscalOptions),
    /// CP with profiles that vary from slab to slab; see [`Parafac2`].
    Parafac2 {
        /// The number of components.
        rank: usize,
        /// Which mode varies, and over which.
        #[serde(default)]
        roles: Roles,
    },
    /// Sources whose profiles shift; see [`Shifted`].
    Shifted(ShiftedOptions),
}

/// The options of a Tucker model. A constraint on [`Modes::All`] holds for the reduced modes and, if it is
/// non-negativity, for the core too.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TuckerOptions {
    /// Per mode, its number of components, or `None` to leave it whole.
    pub rank: Vec<Option<usize>>,
    /// Whether to compute the truncated HOSVD instead of the least-squares fit.
    pub hosvd: bool,
    /// Whether the core must not be negative.
    pub non_negative_core: bool,
    /// The core is zero wherever this is.
    pub core_pattern: Option<Array>,
    /// The rotations of the solution, in order.
    pub rotations: Vec<Rotation>,
}

/// The options of INDSCAL.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct IndscalOptions {
    /// The number of dimensions.
    pub rank: usize,
    /// How it is fitted.
    pub route: IndscalRoute,
    /// The mode of the subjects, if the shape does not tell.
    pub subjects: Option<Mode>,
    /// Whether the data are dissimilarities, to be converted to scalar products before all else.
    pub dissimilarities: bool,
}

impl Method {
    /// Returns the least-squares Tucker model that reduces every mode.
    pub fn tucker(ranks: &[usize]) -> Self {
        Self::Tucker(TuckerOptions {
            rank: ranks.iter().copied().map(Some).collect(),
            ..TuckerOptions::default()
        })
    }

    /// Returns the model's name on the command line.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Cp { .. } => "cp",
            Self::Pca { .. } => "pca",
            Self::Tucker(_) => "tucker",
            Self::Indscal(_) => "indscal",
            Self::Parafac2 { .. } => "parafac2",
            Self::Shifted(options) => match options.family {
                ShiftedFamily::Sfa(_) => "sfa",
                ShiftedFamily::Cp(_) => "shifted-cp",
                ShiftedFamily::Tucker(_) => "shifted-tucker",
                ShiftedFamily::Spatial(_) => "spatial",
            },
        }
    }

    pub(crate) fn default_search(&self) -> Search {
        if let Self::Shifted(_) = self { Shifted::default_search() } else { Search::default() }
    }

    /// If the data are dissimilarities, returns the mode of their subjects.
    pub(crate) fn subjects_to_convert(
        &self,
        array: &ArrayView<'_>,
    ) -> Result<Option<Mode>, AnalysisError> {
        let Self::Indscal(IndscalOptions { dissimilarities: true, subjects, .. }) = *self else {
            return Ok(None);
        };
        let pair = symmetric_modes(array, subjects)?;
        Ok(Mode::all(3).find(|mode| !pair.contains(mode)))
    }

    /// Lists the constraints mode by mode, for an array that has `count` modes.
    pub(crate) fn spell_out(
        &self,
        constraints: &[(Modes, Constraint)],
        count: usize,
    ) -> Result<Vec<(Mode, Constraint)>, AnalysisError> {
        let is_whole = |mode: Mode| matches!(self, Self::Tucker(options) if options.rank.get(mode.index()) == Some(&None));
        let mut listed = Vec::new();
        for (modes, constraint) in constraints {
            let meant = modes
                .of(count)?
                .into_iter()
                .filter(|&mode| *modes != Modes::All || !is_whole(mode));
            listed.extend(meant.map(|mode| (mode, constraint.clone())));
        }
        Ok(listed)
    }

    pub(crate) fn fit(
        &self,
        (array, weights): (&ArrayView<'_>, Option<&ArrayView<'_>>),
        constraints: &[(Modes, Constraint)],
        search: Search,
        warm: Option<&Parameters>,
    ) -> Result<(Parameters, Summary), AnalysisError> {
        let listed = self.spell_out(constraints, array.modes())?.into_iter();
        macro_rules! fit {
            ($builder:expr, $kind:path) => {{
                let builder = match warm {
                    Some($kind(start)) => $builder.warm_start(start.clone()),
                    _ => $builder,
                };
                let constrained =
                    listed.fold(builder, |builder, (mode, c)| builder.constrain(mode, c));
                let (model, summary) =
                    constrained.search(search).fit_weighted(array, weights)?.into_parts();
                Ok(($kind(model), summary))
            }};
        }
        match self {
            Self::Cp { rank } => fit!(Cp::new(*rank), Parameters::Cp),
            Self::Pca { rank, rotation } => {
                fit!(rotation.iter().cloned().fold(Pca::new(*rank), Pca::rotate), Parameters::Cp)
            }
            Self::Tucker(options) => fit!(options.builder(constraints), Parameters::Tucker),
            Self::Indscal(IndscalOptions { rank, route, subjects, .. }) => {
                let indscal = Indscal::new(*rank).route(*route);
                fit!(subjects.iter().copied().fold(indscal, Indscal::subjects), Parameters::Cp)
            }
            Self::Shifted(options) => fit!(options.builder(array.modes())?, Parameters::Shifted),
            Self::Parafac2 { rank, roles } => {
                fit!(Parafac2::new(*rank).roles(roles.varying, roles.slabs), Parameters::Parafac2)
            }
        }
    }
}

impl TuckerOptions {
    pub(crate) fn has_non_negative_core(&self, constraints: &[(Modes, Constraint)]) -> bool {
        self.non_negative_core || constraints.contains(&(Modes::All, Constraint::NonNegative))
    }

    fn builder(&self, constraints: &[(Modes, Constraint)]) -> Tucker {
        let mut tucker =
            self.rotations.iter().cloned().fold(Tucker::reducing(&self.rank), Tucker::rotate);
        tucker = self.core_pattern.iter().cloned().fold(tucker, Tucker::core_pattern);
        if self.has_non_negative_core(constraints) {
            tucker = tucker.non_negative_core();
        }
        if self.hosvd { tucker.hosvd() } else { tucker }
    }
}
