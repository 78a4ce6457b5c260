//! Whether other loadings give the same array, beyond order, sign and scale (Tendeiro 2010, section 3.3).
//!
//! ```
//! use polyad_array::{CpModel, mat};
//! use polyad_theory::uniqueness::{Condition, Unique, uniqueness};
//!
//! // The first two components have proportional columns in mode C, so they can be mixed.
//! let free = mat![[1.0, 0.0, 1.0], [0.0, 1.0, 2.0], [0.0, 0.0, 1.0]];
//! let model = CpModel::new(&[free.clone(), free, mat![[1.0, 2.0, 1.0], [1.0, 2.0, 3.0]]])?;
//!
//! let found = uniqueness(&model)?;
//! assert_eq!((found.answer, found.condition), (Unique::Partly, Some(Condition::ProportionalColumns)));
//! assert_eq!(found.unique_components, [2]);
//! assert!(found.alternative.is_some_and(|other| other != model));
//! # Ok::<(), polyad_theory::TheoryError>(())
//! ```

mod alternative;
mod conditions;
mod k_rank;
mod reduce;
mod shifted;

use polyad_array::CpModel;
use serde::Serialize;

pub use self::conditions::Condition;
use self::conditions::Evidence;
use self::k_rank::Effort;
pub use self::k_rank::{KRank, k_rank};
pub use self::reduce::{reduce, reduce_to_identity};
pub use self::shifted::{ShiftConditions, shift_conditions};
use crate::TheoryError;

/// Whether other loadings give the same fitted array, beyond order, sign and scale.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Unique {
    /// None do.
    Yes,
    /// They do.
    No,
    /// They do, but some components are the same in all of them.
    Partly,
    /// No condition decides.
    Unknown,
}

/// The answer for a CP model, with its grounds. Components count from 0.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Uniqueness {
    /// The answer.
    pub answer: Unique,
    /// The condition that decided it.
    pub condition: Option<Condition>,
    /// For a yes, how far the condition is from failing, from 0 to 1: the least singular value of the unit
    /// columns that it needs to be independent.
    pub margin: Option<f64>,
    /// The k-rank of each mode's loadings.
    pub k_ranks: Vec<KRank>,
    /// The components that are proven to be the same in every solution.
    pub unique_components: Vec<usize>,
    /// The components that are known to differ between solutions.
    pub ambiguous_components: Vec<usize>,
    /// Another solution with the same array, if one could be built.
    #[serde(skip)]
    pub alternative: Option<CpModel>,
}

/// Decides whether `model` is the only decomposition of its array into that many components.
///
/// It tries the sufficient conditions from the oldest, then the necessary ones, and at last looks for another
/// solution numerically. Columns count as dependent if their least singular value is below 1e-7.
///
/// # Errors
///
/// If the model has a single mode, or a loading that is not finite.
pub fn uniqueness(model: &CpModel) -> Result<Uniqueness, TheoryError> {
    let mut evidence = Evidence::new(model, Effort::Quick)?;
    let mut found = decide(model, &evidence)?;
    if found.answer == Unique::Unknown && evidence.k_ranks.iter().any(|k| !k.is_exact()) {
        evidence = Evidence::new(model, Effort::Thorough)?;
        found = decide(model, &evidence)?;
    }
    #[cfg(feature = "probes")]
    if found.alternative.is_none()
        && found.answer != Unique::Yes
        && let Some((other, differing)) = alternative::search(model)?
    {
        found.condition.get_or_insert(Condition::AlternativeFound);
        (found.answer, found.alternative, found.ambiguous_components) =
            (Unique::No, Some(other), differing);
    }
    Ok(found)
}

fn decide(model: &CpModel, evidence: &Evidence) -> Result<Uniqueness, TheoryError> {
    let all = || (0..model.rank()).collect::<Vec<_>>();
    let unknown = Uniqueness {
        answer: Unique::Unknown,
        condition: None,
        margin: None,
        k_ranks: evidence.k_ranks.clone(),
        unique_components: Vec::new(),
        ambiguous_components: Vec::new(),
        alternative: None,
    };
    let no = |condition, ambiguous_components, alternative| Uniqueness {
        answer: Unique::No,
        condition: Some(condition),
        ambiguous_components,
        alternative,
        ..unknown.clone()
    };
    if let Some(empty) = model.weights().iter().position(|&size| size == 0.0) {
        return Ok(no(Condition::EmptyComponent, all(), alternative::split(model, empty)?));
    }
    for condition in Condition::SUFFICIENT {
        if let margin @ Some(_) = evidence.margin(condition)? {
            return Ok(Uniqueness {
                answer: Unique::Yes,
                condition: Some(condition),
                margin,
                unique_components: all(),
                ..unknown
            });
        }
    }
    let pairs = evidence.mixable_pairs();
    if let Some(&first) = pairs.first() {
        let (mixed, alone): (Vec<_>, Vec<_>) =
            all().into_iter().partition(|r| pairs.iter().any(|pair| pair.components.contains(r)));
        let found =
            no(Condition::ProportionalColumns, mixed, Some(alternative::shear(model, first)));
        // With two modes of full rank, the groups of proportional columns are themselves unique (ten Berge 2004).
        let partly = evidence.full_rank_modes().count() >= 2 && !alone.is_empty();
        return Ok(if partly {
            Uniqueness { answer: Unique::Partly, unique_components: alone, ..found }
        } else {
            found
        });
    }
    if let Some((mode, null)) = evidence.deficient_khatri_rao()? {
        let involved = all().into_iter().filter(|&r| null[r].abs() > 1e-6).collect();
        return Ok(no(
            Condition::DeficientKhatriRao,
            involved,
            Some(alternative::along_null_vector(model, mode, &null)),
        ));
    }
    let necessary = model.shape().len() == 3 && model.rank() <= 3;
    Ok(if necessary { no(Condition::KruskalFails, Vec::new(), None) } else { unknown })
}
