//! Simplifying a fitted model, which leaves its array as it is.

use polyad_array::{Array, CpModel, Mat, MatRef, Mode, TuckerModel, missing_as_zero};
use polyad_linalg::{cosines, exact_inverse, independence};
use polyad_theory::TheoryError;
use polyad_theory::simplicity::{Goal, Simple, Simplify, Target};

use crate::{AnalysisError, Method, Model, Parameters};

/// Loadings whose unit columns have a singular value below this are collinear. Two columns are at cosine 0.91.
const COLLINEAR: f64 = 0.3;

/// A model in a simpler basis.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Simplified {
    /// The model, with its loadings counter-rotated.
    pub model: Model,
    /// The transformation of its core, or of its loadings.
    pub simple: Simple,
    /// What the simplicity has cost.
    pub notes: Vec<String>,
}

/// Returns the settings for a matrix of loadings: only its columns are mixed and, unless told, one entry per row stays.
pub fn for_loadings(settings: &Simplify, rows: usize) -> Simplify {
    let goal = if settings.goal == Goal::Simplest {
        Goal::Target(Target::Weight(rows))
    } else {
        settings.goal.clone()
    };
    Simplify { goal, fixed: vec![Mode::A], ..settings.clone() }
}

/// Simplifies the core of a Tucker model, or rotates the mode B of a PCA obliquely. Modes that are whole or
/// constrained stay as they are.
///
/// # Errors
///
/// If the model is of another kind, or as for [`Simplify::run`].
pub fn simplify_model(model: &Model, settings: &Simplify) -> Result<Simplified, AnalysisError> {
    let constraints =
        model.options.method.spell_out(&model.options.constraints, model.axes.len())?;
    let (parameters, simple) = match (&model.options.method, &model.parameters) {
        (_, Parameters::Tucker(tucker)) => {
            let stays = |mode: &Mode| {
                tucker.factor(*mode).is_none() || constraints.iter().any(|(own, _)| own == mode)
            };
            let fixed = Mode::all(model.axes.len())
                .filter(stays)
                .chain(settings.fixed.iter().copied())
                .collect();
            simplify_core(tucker, &Simplify { fixed, ..settings.clone() })?
        }
        (Method::Pca { .. }, Parameters::Cp(pca)) if constraints.is_empty() => {
            rotate_components(pca, settings)?
        }
        _ => {
            return Err(AnalysisError::InvalidSetting(
                "only a Tucker model or an unconstrained PCA can be simplified".into(),
            ));
        }
    };
    let loadings: Vec<_> = match &parameters {
        Parameters::Tucker(tucker) => {
            tucker.factors().filter(|(mode, _)| simple.transformation(*mode).is_some()).collect()
        }
        Parameters::Cp(pca) => vec![(Mode::A, pca.factor(Mode::A))],
        _ => Vec::new(),
    };
    let notes = loadings
        .into_iter()
        .filter_map(|(mode, factor)| collinearity(mode, factor).transpose())
        .collect::<Result<_, _>>()?;
    Ok(Simplified { model: Model { parameters, ..model.clone() }, simple, notes })
}

fn collinearity(mode: Mode, factor: MatRef<'_, f64>) -> Result<Option<String>, TheoryError> {
    let known = missing_as_zero(factor);
    let (least, between) =
        (independence(known.as_ref())?, cosines(known.as_ref(), known.as_ref())?);
    let closest = (0..factor.ncols())
        .flat_map(|s| (0..s).map(move |r| (r, s)))
        .map(|pair| between[pair].abs())
        .fold(0.0, f64::max);
    Ok((least < COLLINEAR).then(|| {
        format!(
            "The loadings of mode {mode} have become collinear (least singular value {least:.3}, cosines up to {closest:.3}), so \
             they are hard to interpret. Try a greater weight."
        )
    }))
}

/// The loadings get unit columns, which keeps the zeros of the core.
fn simplify_core(
    tucker: &TuckerModel,
    settings: &Simplify,
) -> Result<(Parameters, Simple), TheoryError> {
    let simple = settings.run(tucker.core())?;
    let (mut core, mut loadings) = (simple.array.clone(), tucker.clone().into_parts().1);
    for (mode, by) in &simple.transformations {
        let Some(factor) = &mut loadings[mode.index()] else { continue };
        *factor = &*factor * exact_inverse(by.transpose())?;
        let lengths: Vec<_> =
            missing_as_zero(factor.as_ref()).col_iter().map(|column| column.norm_l2()).collect();
        *factor = Mat::from_fn(factor.nrows(), factor.ncols(), |i, r| factor[(i, r)] / lengths[r]);
        core = core.mode_product(
            *mode,
            Mat::from_fn(lengths.len(), lengths.len(), |r, s| lengths[r] * f64::from(r == s))
                .as_ref(),
        )?;
    }
    Ok((Parameters::Tucker(TuckerModel::new(core, loadings)?), simple))
}

/// The loadings that are made simple are those on unit scores, as is usual in factor analysis.
fn rotate_components(
    pca: &CpModel,
    settings: &Simplify,
) -> Result<(Parameters, Simple), TheoryError> {
    let sized = pca.canonical_from(Mode::B, &[polyad_array::Freedom::ScaleInPlace; 2])?;
    let (scores, loadings) = (sized.factor(Mode::A), sized.factor(Mode::B));
    let known = Array::from_matrix(missing_as_zero(loadings).as_ref())?;
    let simple = for_loadings(settings, loadings.nrows()).run(&known)?;
    let by = &simple.transformations[0].1;
    let rotated = CpModel::new(&[scores * exact_inverse(by.transpose())?, loadings * by])?;
    Ok((Parameters::Cp(rotated), simple))
}
