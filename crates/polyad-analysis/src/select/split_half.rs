//! Whether two halves of the samples give the same components (Harshman and De Sarbo 1984).

use polyad_array::random::uniform;
use polyad_array::shift::lagged_congruences;
use polyad_array::{Alignment, Mat, Mode, missing_as_zero};
use polyad_search::random_stream;

use crate::task::Task;
use crate::{AnalysisError, Method, Parameters};

/// Apart from the streams of the starts.
const STREAM: u64 = 1 << 42;

/// Returns the least congruence of matched components, multiplied over the modes that the halves share. There is none
/// for a model whose components can rotate, or if a half has no more samples than components.
pub(super) fn similarity(task: &Task<'_>) -> Result<Option<f64>, AnalysisError> {
    let samples = task.samples()?;
    let count = task.array.shape()[samples.within(task.array.modes())?];
    let rotates = matches!(task.spec.method, Method::Pca { .. });
    if rotates || task.spec.method.components().is_none_or(|rank| count / 2 <= rank) {
        return Ok(None);
    }
    // Neighbours go to different halves, so that a sorted design is covered by both.
    let random = &mut random_stream(task.spec.seed, STREAM);
    let coins: Vec<_> =
        (0..count.div_ceil(2)).map(|_| usize::from(uniform(random, 0.0, 1.0) < 0.5)).collect();
    let half = |side: usize| {
        let levels: Vec<_> =
            (0..count).filter(|level| (level + coins[level / 2]) % 2 == side).collect();
        let weights = task.weights.map(|weights| weights.select(samples, &levels)).transpose()?;
        Ok::<_, AnalysisError>(shared(
            &task.on(task.array.select(samples, &levels)?, weights.as_ref()).fit()?.0,
            samples,
        ))
    };
    let (first, second) = rayon::join(|| half(0), || half(1));
    let mut product: Option<Mat<f64>> = None;
    for ((own, reach), (other, _)) in first?.iter().zip(&second?) {
        let table = lagged_congruences(own.as_ref(), other.as_ref(), *reach)?;
        product = Some(product.map_or(table.clone(), |so_far| {
            Mat::from_fn(table.nrows(), table.ncols(), |r, s| so_far[(r, s)] * table[(r, s)])
        }));
    }
    Ok(product
        .map(|table| Alignment::of(table.as_ref()))
        .transpose()?
        .map(|alignment| alignment.score()))
}

/// Returns the loadings that do not belong to samples, each with how far its origin is free to move.
fn shared(parameters: &Parameters, samples: Mode) -> Vec<(Mat<f64>, usize)> {
    match parameters {
        Parameters::Cp(model) => model
            .modes()
            .filter(|&mode| mode != samples)
            .map(|mode| (missing_as_zero(model.factor(mode)), 0))
            .collect(),
        Parameters::Parafac2(model) => vec![(missing_as_zero(model.loadings()), 0)],
        // An image has no single direction in which to lag.
        Parameters::Shifted(model) if model.layout().shifted.len() == 1 => {
            let profiles =
                (missing_as_zero(model.profiles().unshifted().as_ref()), model.profiles().reach());
            model.loadings().map(|(_, own)| (missing_as_zero(own), 0)).chain([profiles]).collect()
        }
        _ => Vec::new(),
    }
}
