//! Small arrays with known answers, and measures that the tests share.

use polyad::analysis::{
    Analysis, IndscalOptions, Method, Modes, Resources, ShiftedFamily, ShiftedOptions, Simulation,
    Spec, TuckerOptions, analyse,
};
use polyad::array::random::{normal, normal_matrix, uniform};
use polyad::array::{MatRef, Roles, Table, mat};
use polyad::fit::{Fit, FitError, Progress, Search, Summary};
use polyad::search::{Random, random_stream};
use polyad::{Array, ArrayView, Constraint, CpModel, Mat, Mode, Rotation};
use proptest::prelude::ProptestConfig;

/// The settings of property tests that fit models.
pub(crate) fn few_cases() -> ProptestConfig {
    ProptestConfig { cases: 24, max_shrink_iters: 0, ..ProptestConfig::default() }
}

pub(crate) fn p_factors() -> [Mat<f64>; 3] {
    [
        mat![[1.0, 2.0], [2.0, 1.0], [3.0, 1.0], [1.0, 4.0]],
        mat![[1.0, 0.0], [2.0, 1.0], [1.0, 3.0]],
        mat![[1.0, 2.0], [3.0, 1.0], [2.0, 2.0]],
    ]
}

/// A 4x3x3 array of rank 2, with sum of squares 4230.
pub(crate) fn p() -> Array {
    let [a, b, c] = p_factors();
    Array::from_fn(&[4, 3, 3], |i| (0..2).map(|r| a[(i[0], r)] * b[(i[1], r)] * c[(i[2], r)]).sum())
        .unwrap()
}

/// The same with one cell off by 1.
pub(crate) fn p_prime() -> Array {
    with(p(), &[0, 0, 0], 2.0)
}

/// A 2x2x2 array of rank 3 that is a limit of arrays of rank 2.
pub(crate) fn w() -> Array {
    Array::from_fn(&[2, 2, 2], |i| f64::from(i.iter().sum::<usize>() == 1)).unwrap()
}

/// A 2x2x2 array of rank 3 whose slices are the identity and a quarter turn.
pub(crate) fn r() -> Array {
    Array::new(vec![1.0, 0.0, 0.0, -1.0, 0.0, 1.0, 1.0, 0.0], &[2, 2, 2], polyad::Order::C).unwrap()
}

/// Sets the cells whose index begins with `prefix`.
pub(crate) fn with(array: Array, prefix: &[usize], value: f64) -> Array {
    Array::from_fn(
        array.shape(),
        |i| if i.starts_with(prefix) { value } else { array.get(i).unwrap() },
    )
    .unwrap()
}

pub(crate) fn run(array: &ArrayView<'_>, spec: &Spec) -> Analysis {
    analyse(&array.view().into(), spec, &Resources::default()).unwrap()
}

/// A spec of every kind of model, each with noisy data that follow it and have 16 samples.
pub(crate) fn every_kind() -> Vec<(Spec, Array)> {
    let made = |recipe: Simulation| recipe.run().unwrap().data.into_array();
    let shifted = |family| Spec::new(Method::Shifted(ShiftedOptions::new(family)));
    let tucker = |rank: [Option<usize>; 3]| {
        Spec::new(Method::Tucker(TuckerOptions { rank: rank.to_vec(), ..TuckerOptions::default() }))
    };
    let (drifting, peaks) = (
        made(Simulation::parafac2(&[24, 16, 8], 2)),
        made(Simulation { noise: 0.01, ..Simulation::shifted(&[36, 16, 6], 2, 2.0) }),
    );
    let (landscapes, parafac2) = (
        made(Simulation { shape: vec![16, 15, 9], ..Simulation::fluorescence(16, 2) }),
        Method::Parafac2 { rank: 2, roles: Roles::default() },
    );
    let symmetric = symmetric_slices(7, 16, 0.05);
    vec![
        (
            Spec::new(Method::Cp { rank: 2 }),
            made(Simulation { missing: 0.1, ..Simulation::cp(&[16, 9, 8], 2) }),
        ),
        (
            Spec::new(Method::Cp { rank: 2 }).constrain(Modes::All, Constraint::NonNegative),
            landscapes,
        ),
        (
            Spec::new(Method::Pca { rank: 2, rotation: Some(Rotation::varimax(&[])) }),
            made(Simulation::cp(&[16, 20], 2)),
        ),
        (tucker([Some(2); 3]), made(Simulation { noise: 0.05, ..Simulation::cp(&[16, 9, 8], 2) })),
        (
            tucker([None, Some(2), Some(2)]),
            made(Simulation { missing: 0.1, ..Simulation::cp(&[16, 9, 8], 2) }),
        ),
        (
            Spec::new(Method::Indscal(IndscalOptions { rank: 2, ..IndscalOptions::default() })),
            symmetric,
        ),
        (Spec::new(parafac2.clone()), drifting.clone()),
        (Spec::new(parafac2).constrain(Modes::All, Constraint::NonNegative), drifting),
        (shifted(ShiftedFamily::Sfa(1)), made(Simulation::shifted(&[36, 16], 1, 2.0))),
        (shifted(ShiftedFamily::Cp(2)), spoil(&peaks, 0, 0.0, 0.05)),
        (shifted(ShiftedFamily::Tucker(vec![Some(2), None, Some(2)])), peaks),
    ]
}

pub(crate) fn named<'t>(tables: &'t [Table], name: &str) -> MatRef<'t, f64> {
    tables
        .iter()
        .find(|table| table.name() == name)
        .unwrap_or_else(|| panic!("no table {name}"))
        .values()
}

#[track_caller]
pub(crate) fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!(
        (found - expected).abs() <= tolerance,
        "{found} is not within {tolerance} of {expected}"
    );
}

#[track_caller]
pub(crate) fn assert_all_near(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    found
        .iter()
        .zip(expected)
        .for_each(|(&found, &expected)| assert_near(found, expected, tolerance));
}

pub(crate) fn random_model(random: &mut Random, shape: &[usize], rank: usize) -> CpModel {
    CpModel::new(
        &shape.iter().map(|&levels| normal_matrix(random, levels, rank)).collect::<Vec<_>>(),
    )
    .unwrap()
}

/// Overlapping bell curves, a column each.
pub(crate) fn peaks(random: &mut Random, levels: usize, rank: usize) -> Mat<f64> {
    let centres: Vec<_> =
        (0..rank).map(|r| (r as f64 + uniform(random, 0.7, 1.3)) / (rank + 1) as f64).collect();
    Mat::from_fn(levels, rank, |i, r| {
        (-40.0 * (i as f64 / levels as f64 - centres[r]).powi(2)).exp()
    })
}

/// Adds noise of the given size relative to the array, and drops a share of the cells.
pub(crate) fn spoil(array: &Array, seed: u64, noise: f64, missing: f64) -> Array {
    let random = &mut random_stream(seed, 99);
    let spread = noise * (array.sum_of_squares() / array.values().len() as f64).sqrt();
    array.map(|x| {
        if uniform(random, 0.0, 1.0) < missing { f64::NAN } else { x + spread * normal(random) }
    })
}

/// The loss by its definition, cell by cell.
pub(crate) fn loss_of(fitted: &Array, data: &Array, weights: Option<&Array>) -> f64 {
    let square = |i: &[usize]| {
        (data.get(i).unwrap() - fitted.get(i).unwrap()).powi(2)
            * weights.map_or(1.0, |w| w.get(i).unwrap())
    };
    Array::from_fn(data.shape(), square).unwrap().values().iter().filter(|x| !x.is_nan()).sum()
}

pub(crate) fn is_non_negative(matrix: MatRef<'_, f64>) -> bool {
    matrix.col_iter().all(|column| column.iter().all(|&x| x >= 0.0))
}

pub(crate) fn is_unimodal(matrix: MatRef<'_, f64>) -> bool {
    matrix
        .col_iter()
        .all(|x| (1..x.nrows()).skip_while(|&i| x[i - 1] <= x[i]).all(|i| x[i - 1] >= x[i]))
}

pub(crate) fn is_orthogonal(matrix: MatRef<'_, f64>) -> bool {
    let cosines = polyad::linalg::cosines(matrix, matrix).unwrap();
    (0..matrix.ncols()).all(|r| (0..r).all(|s| cosines[(r, s)].abs() < 1e-10))
}

/// Weights of all sizes, a tenth of them zero.
pub(crate) fn random_weights(shape: &[usize], seed: u64) -> Array {
    let random = &mut random_stream(seed, 8);
    Array::from_fn(shape, |_| uniform(random, -0.3, 3.0).max(0.0)).unwrap()
}

/// What the fit minimised.
pub(crate) fn objective(summary: &Summary) -> f64 {
    summary.loss + summary.penalty.unwrap_or(0.0)
}

/// The sum of squares of the second differences along a mode.
pub(crate) fn roughness_along(array: &Array, mode: Mode) -> f64 {
    let x = array.unfold(mode).unwrap();
    let rows = x.nrows() - 2;
    (x.subrows(0, rows) + x.subrows(2, rows) - x.subrows(1, rows) * 2.0).squared_norm_l2()
}

/// The distance of a fitted array from the signal, over the length of the signal.
pub(crate) fn error_of(fitted: &Array, signal: &Array) -> f64 {
    (loss_of(fitted, signal, None) / signal.sum_of_squares()).sqrt()
}

/// The least, over the columns of `truth`, of the best absolute cosine with a column of `found`.
pub(crate) fn recovery(found: MatRef<'_, f64>, truth: MatRef<'_, f64>) -> f64 {
    let cosines = polyad::linalg::cosines(truth, found).unwrap();
    cosines.row_iter().map(|row| row.norm_max()).fold(1.0, f64::min)
}

/// Runs one start of a fit, and checks that no iteration of any of its runs raises the loss.
#[track_caller]
pub(crate) fn assert_monotone<M>(fit: impl FnOnce(Search) -> Result<Fit<M>, FitError>) {
    let mut search = Search { starts: Some(1), ..Search::default() };
    search.stopping.max_iterations = 60;
    let (sender, heard) = std::sync::mpsc::channel();
    search.control.observe(move |progress| sender.send(progress).unwrap());
    let total = fit(search).unwrap().summary().sum_of_squares;
    let mut last = f64::INFINITY;
    for progress in heard.try_iter() {
        if let Progress::Iterated { iteration, loss } = progress {
            assert!(
                iteration == 1 || loss <= last + 1e-12 * total,
                "iteration {iteration}: {last} to {loss}"
            );
            last = loss;
        }
    }
}

/// Noisy INDSCAL data of rank 2.
pub(crate) fn symmetric_slices(levels: usize, subjects: usize, noise: f64) -> Array {
    let mut model = random_model(&mut random_stream(2, 0), &[levels, levels, subjects], 2);
    let coordinates = model.factor(Mode::A).to_owned();
    model.set_factor(Mode::B, coordinates.as_ref()).unwrap();
    let noisy = spoil(&model.to_array().unwrap(), 0, noise, 0.0);
    Array::from_fn(noisy.shape(), |at| {
        noisy.get(&[at[0].min(at[1]), at[0].max(at[1]), at[2]]).unwrap()
    })
    .unwrap()
}
