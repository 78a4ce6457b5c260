//! Other loadings with the same array. The modes that need not change come back bit for bit.

use polyad_array::{ArrayError, CpModel, Mode};
use polyad_linalg::kernel::{add_scaled, dot, norm, scale};

use super::conditions::MixablePair;

/// Returns a column at length 1 with zeros where it is missing, and the length that it had.
fn direction(model: &CpModel, mode: Mode, component: usize) -> (Vec<f64>, f64) {
    let known = |x: &f64| if x.is_nan() { 0.0 } else { *x };
    let mut column: Vec<_> = model.factor(mode).col(component).iter().map(known).collect();
    let length = norm(&column);
    column.iter_mut().for_each(|x| *x /= length);
    (column, length)
}

fn add_to(model: &mut CpModel, mode: Mode, component: usize, amount: f64, direction: &[f64]) {
    model
        .columns_mut(mode)
        .skip(component)
        .take(1)
        .for_each(|column| add_scaled(column, amount, direction));
}

/// Shares the largest component with an empty one.
pub(super) fn split(model: &CpModel, empty: usize) -> Result<Option<CpModel>, ArrayError> {
    let sizes = model.weights();
    let largest = (0..sizes.len()).fold(0, |best, r| if sizes[r] > sizes[best] { r } else { best });
    let mut other = model.select(
        &(0..sizes.len()).map(|r| Some(if r == empty { largest } else { r })).collect::<Vec<_>>(),
    )?;
    let halves =
        other.columns_mut(Mode::A).enumerate().filter(|(r, _)| [empty, largest].contains(r));
    halves.for_each(|(_, column)| scale(column, 0.5));
    Ok((sizes[largest] > 0.0).then_some(other))
}

/// Adds some of one component to the other in the first mode, and takes it back in the second. The amount is
/// small enough to keep positive loadings positive, if that leaves a visible change.
pub(super) fn shear(
    model: &CpModel,
    MixablePair { components: [r, s], modes: [first, second] }: MixablePair,
) -> CpModel {
    let others = model.modes().filter(|mode| ![first, second].contains(mode));
    let sign: f64 = others
        .map(|mode| dot(&direction(model, mode, r).0, &direction(model, mode, s).0).signum())
        .product();
    let ratio = sign * model.weights()[r] / model.weights()[s];
    let ((taken, _), (giver, giver_length)) =
        (direction(model, second, r), direction(model, second, s));
    let room = giver
        .iter()
        .zip(&taken)
        .filter(|(_, x)| ratio * **x > 0.0)
        .map(|(has, x)| has / (ratio * x))
        .fold(f64::INFINITY, f64::min);
    let usual = ratio.abs().recip().min(1.0);
    let amount = 0.5 * if room > 1e-2 * usual { room.min(usual) } else { usual };
    let mut other = model.clone();
    add_to(
        &mut other,
        first,
        r,
        amount * direction(model, first, r).1,
        &direction(model, first, s).0,
    );
    add_to(&mut other, second, s, -amount * ratio * giver_length, &taken);
    other
}

/// Adds one vector to the columns of `mode`, in amounts that cancel in the array.
pub(super) fn along_null_vector(model: &CpModel, mode: Mode, null: &[f64]) -> CpModel {
    let (sizes, mut other) = (model.weights(), model.clone());
    let most = (0..null.len()).fold(0, |best, r| {
        if null[r].abs() / sizes[r] > null[best].abs() / sizes[best] { r } else { best }
    });
    let added = direction(model, mode, most).0;
    for r in 0..null.len() {
        let share = 0.5 * (null[r] / null[most]) * (sizes[most] / sizes[r]);
        add_to(&mut other, mode, r, share * direction(model, mode, r).1, &added);
    }
    other
}

/// Disturbs the reduced model and fits it back to its own array. Returns a result that is exact yet different,
/// with the components that differ.
#[cfg(feature = "probes")]
pub(super) fn search(model: &CpModel) -> Result<Option<(CpModel, Vec<usize>)>, crate::TheoryError> {
    use polyad_array::random::normal;
    use polyad_array::{Freedom, Mat};

    const MOST_WORK: f64 = 1e5;
    let (known, reduced) = (model.with_missing_as_zero(), super::reduce(model)?);
    let work =
        reduced.shape().iter().map(|&levels| levels as f64).product::<f64>() * model.rank() as f64;
    if work > MOST_WORK || model.shape().len() < 3 || model.weights().contains(&0.0) {
        return Ok(None);
    }
    let array = reduced.to_array()?;
    for attempt in 0..3 {
        let (random, mut start) = (&mut polyad_search::random_stream(0, attempt), reduced.clone());
        for mode in model.modes() {
            for column in start.columns_mut(mode) {
                let spread = 0.2 * norm(column) / (column.len() as f64).sqrt();
                column.iter_mut().for_each(|x| *x += spread * normal(random));
            }
        }
        let Ok(fit) =
            polyad_fit::Cp::new(model.rank()).warm_start(start).max_iterations(200).fit(&array)
        else {
            break;
        };
        let alignment = fit.model().align_to(&reduced)?;
        let differing: Vec<_> =
            (0..model.rank()).filter(|&r| alignment.congruences[r] < 0.9999).collect();
        if fit.summary().loss < 1e-20 * fit.summary().sum_of_squares && !differing.is_empty() {
            let found = fit.model().select(&alignment.partners)?;
            let expand = |mode| {
                let factor = polyad_linalg::column_space(known.factor(mode))? * found.factor(mode);
                Ok(Mat::from_fn(factor.nrows(), model.rank(), |i, r| {
                    factor[(i, r)] + 0.0 * model.factor(mode)[(i, r)]
                }))
            };
            let factors = model.modes().map(expand).collect::<Result<Vec<_>, ArrayError>>()?;
            return Ok(Some((
                CpModel::new(&factors)?.canonical(&vec![Freedom::InPlace; factors.len()])?,
                differing,
            )));
        }
    }
    Ok(None)
}
