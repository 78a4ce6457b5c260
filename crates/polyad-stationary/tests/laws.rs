//! The derivatives against finite differences of the loss, and the two paths against each other.

#![allow(clippy::unwrap_used, reason = "a failed step fails the test")]

use polyad_array::random::{normal, normal_array, normal_matrix, uniform};
use polyad_array::{Array, Constraint, CpModel, Mat, Mode, Order, mat};
use polyad_linalg::{orthonormal_basis, vectorize};
use polyad_search::random_stream;
use polyad_stationary::{Objective, Path, Point, StationaryError};
use proptest::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Rule {
    Unit,
    Orthonormal,
    NonNegative,
    Zeros,
    Subspace,
    Fixed,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Cells {
    Complete,
    Missing,
    MissingAlike,
    Weighted,
}

/// Loadings that keep their constraints, and data that are their array plus noise.
#[derive(Debug)]
struct Case {
    data: Array,
    weights: Option<Array>,
    model: CpModel,
    constraints: Vec<(Mode, Constraint)>,
    tied: bool,
}

impl Case {
    fn new(seed: u64, rules: &[Rule], tied: bool, cells: Cells, noise: f64) -> Self {
        let (random, rank) = (&mut random_stream(seed, 0), 1 + seed as usize % 3);
        let (mut factors, mut constraints): (Vec<Mat<f64>>, _) = Default::default();
        for (mode, rule) in Mode::all(rules.len()).zip(rules) {
            let mut x = normal_matrix(random, 5 + mode.index() % 2, rank);
            let sparse =
                Mat::from_fn(
                    x.nrows(),
                    rank,
                    |i, r| if i == r { 0.0 } else { 0.2 + x[(i, r)].abs() },
                );
            let constraint = match rule {
                _ if tied && mode == Mode::B => {
                    x = factors[0].clone();
                    None
                }
                Rule::Unit => None,
                Rule::Orthonormal => {
                    x = orthonormal_basis(x.as_ref()).unwrap();
                    Some(Constraint::Orthogonal)
                }
                Rule::NonNegative | Rule::Zeros => {
                    x = sparse;
                    Some(if *rule == Rule::Zeros {
                        Constraint::Zeros(x.clone().into())
                    } else {
                        Constraint::NonNegative
                    })
                }
                Rule::Subspace => {
                    let span = normal_matrix(random, x.nrows(), 4);
                    x = &span * normal_matrix(random, 4, rank);
                    Some(Constraint::Subspace(span.into()))
                }
                Rule::Fixed => Some(Constraint::Fixed(x.clone().into())),
            };
            Vec::extend(&mut constraints, constraint.map(|constraint| (mode, constraint)));
            factors.push(x);
        }
        let model = CpModel::new(&factors).unwrap();
        let signal = model.to_array().unwrap();
        let spread = noise * (signal.sum_of_squares() / signal.values().len() as f64).sqrt();
        let data = Array::from_fn(model.shape(), |i| match cells {
            Cells::Missing if uniform(random, 0.0, 1.0) < 0.15 => f64::NAN,
            Cells::MissingAlike if i[1] == i[2] => f64::NAN,
            _ => signal.get(i).unwrap() + spread * normal(random),
        });
        let data = data
            .unwrap()
            .in_order(if seed.is_multiple_of(2) { Order::C } else { Order::Fortran })
            .into_owned();
        let weights =
            (cells == Cells::Weighted).then(|| signal.map(|_| uniform(random, -0.3, 3.0).max(0.0)));
        Self { data, weights, model, constraints, tied }
    }

    fn objective(&self) -> Objective<'_> {
        let plain = if self.tied {
            Objective::indscal(&self.data, [Mode::A, Mode::B])
        } else {
            Objective::cp(&self.data)
        };
        let weighted =
            self.weights.iter().fold(plain, |objective, weights| objective.weights(weights));
        self.constraints
            .iter()
            .cloned()
            .fold(weighted, |objective, (mode, c)| objective.constrain(mode, c))
    }

    /// The loss by its definition.
    fn loss(&self, model: &CpModel) -> f64 {
        let fitted = model.to_array().unwrap();
        let square = |i: &[usize]| {
            (self.data.get(i).unwrap() - fitted.get(i).unwrap()).powi(2)
                * self.weights.as_ref().map_or(1.0, |w| w.get(i).unwrap())
        };
        Array::from_fn(model.shape(), square).unwrap().values().iter().filter(|x| !x.is_nan()).sum()
    }
}

fn cases(noise: f64) -> impl Strategy<Value = Case> {
    use Rule::{Fixed, NonNegative, Orthonormal, Subspace, Unit, Zeros};
    let rule =
        prop::sample::select(vec![Unit, Unit, Orthonormal, NonNegative, Zeros, Subspace, Fixed]);
    let last = prop::sample::select(vec![Unit, NonNegative, Zeros]);
    let cells = prop::sample::select(vec![
        Cells::Complete,
        Cells::Missing,
        Cells::MissingAlike,
        Cells::Weighted,
    ]);
    (any::<u64>(), prop::collection::vec(rule, 2..=4), last, any::<bool>(), cells).prop_map(
        move |(seed, rules, last, tied, cells)| {
            Case::new(seed, &[rules, vec![last]].concat(), tied, cells, noise)
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig { max_shrink_iters: 0, ..ProptestConfig::default() })]

    #[test]
    fn derivatives_match_finite_differences(case in cases(0.5), seed: u64) {
        const STEP: f64 = 1e-5;
        let objective = case.objective();
        let at = objective.derivatives(&case.model).unwrap();
        let (basis, here) = (at.tangent_basis().unwrap(), case.loss(&at.model()));
        prop_assert!((at.loss().unwrap() - here).abs() <= 1e-10 * here);
        let t = polyad_linalg::unit_columns(normal_matrix(&mut random_stream(seed, 0), basis.ncols(), 1).as_ref());
        let [ahead, behind] = [STEP, -STEP].map(|step| case.loss(&at.moved(&vectorize((&basis * &t * step).as_ref())).unwrap()));
        let slope: f64 = at.projected_gradient().unwrap().iter().zip(t.col_as_slice(0)).map(|(g, t)| g * t).sum();
        let hessian = at.projected_hessian().unwrap();
        let bend = (t.transpose() * &hessian * &t)[(0, 0)];
        // A second difference keeps about six digits of the loss, which is a fifth of the sum of squares.
        prop_assert!(((ahead - behind) / (2.0 * STEP) - slope).abs() <= 1e-7 * here, "slope {slope}");
        prop_assert!(((ahead + behind - 2.0 * here) / STEP.powi(2) - bend).abs() <= 1e-3 * here, "curvature {bend}");
        prop_assert!((&hessian - hessian.transpose()).norm_max() <= 1e-9 * here);
    }

    #[test]
    fn the_dense_and_the_matrix_free_path_agree(case in cases(0.002)) {
        let [dense, free] = [Path::Dense, Path::MatrixFree].map(|path| case.objective().path(path).classify(&case.model).unwrap());
        prop_assert_eq!(dense.point, free.point);
        // Noise can move the minimum of a faint component out of the reach of the polish.
        prop_assume!(dense.point == Point::Minimum);
        prop_assert_eq!(dense.curvature.is_some(), free.curvature.is_some());
        prop_assert!(dense.curvature.zip(free.curvature).is_none_or(|(a, b)| (a - b).abs() <= 0.01 * a), "{dense:?} {free:?}");
    }

    #[test]
    fn the_verdict_does_not_depend_on_the_units(mut case in cases(0.002), power in -150..150) {
        let before = case.objective().classify(&case.model).unwrap();
        case.data = case.data.map(|x| x * 10_f64.powi(power));
        case.model.columns_mut(Mode::C).flatten().for_each(|x| *x *= 10_f64.powi(power));
        let after = case.objective().classify(&case.model).unwrap();
        prop_assert_eq!(before.point, after.point);
        prop_assert!(before.curvature.zip(after.curvature).is_none_or(|(a, b)| (a - b).abs() <= 1e-6 * a));
    }
}

#[test]
fn without_orthonormality_the_hessian_is_the_derivative_of_the_gradient() {
    let case = Case::new(5, &[Rule::Unit; 3], false, Cells::Weighted, 0.5);
    let objective = case.objective();
    let at = objective.derivatives(&case.model).unwrap();
    let step = at.tangent_basis().unwrap().subcols(2, 1) * 1e-6;
    let [ahead, behind] = [1.0, -1.0].map(|sign| {
        objective
            .derivatives(&at.moved(&vectorize((&step * sign).as_ref())).unwrap())
            .unwrap()
            .gradient()
    });
    let (dense, free) =
        (at.hessian().unwrap() * &step, at.hessian_times(step.col_as_slice(0)).unwrap());
    for i in 0..free.len() {
        assert!((0.5 * (ahead[i] - behind[i]) - dense[(i, 0)]).abs() < 1e-6 * dense.norm_max());
        assert!((free[i] - dense[(i, 0)]).abs() < 1e-10 * dense.norm_max());
    }
    assert!(at.multipliers().iter().all(|multipliers| multipliers.norm_max() == 0.0));
}

/// A diagonal array is stationary at any of its diagonal cells, and a large array takes the matrix-free path.
#[test]
fn a_saddle_of_a_large_array_is_found_and_left() {
    let random = &mut random_stream(1, 0);
    let bases =
        [0, 1, 2].map(|_| orthonormal_basis(normal_matrix(random, 80, 2).as_ref()).unwrap());
    let data = CpModel::new(&bases).unwrap().to_array().unwrap();
    let between = bases.map(|basis| basis * mat![[0.5], [0.5]]);
    let found = Objective::cp(&data)
        .classify(
            &CpModel::new(&[&between[0] * 2.0, between[1].clone(), between[2].clone()]).unwrap(),
        )
        .unwrap();
    assert_eq!(found.point, Point::Saddle);
    assert!(found.descent.unwrap().model.loss(&data, None).unwrap() < 1.5 - 0.01);
}

#[test]
fn a_bound_counts_only_if_its_multiplier_has_the_right_sign() {
    let point = |last: f64| {
        let truth =
            CpModel::new(&[mat![[1.0], [last]], mat![[1.0], [2.0]], mat![[3.0], [1.0]]]).unwrap();
        let clipped =
            CpModel::new(&[mat![[1.0], [0.0]], mat![[1.0], [2.0]], mat![[3.0], [1.0]]]).unwrap();
        let data = truth.to_array().unwrap();
        let objective = Objective::cp(&data).constrain(Mode::A, Constraint::NonNegative);
        assert_eq!(objective.derivatives(&clipped).unwrap().gradient()[1] > 0.0, last < 0.0);
        objective.classify(&clipped).unwrap().point
    };
    assert_eq!([point(-0.5), point(0.5)], [Point::Minimum, Point::NotStationary]);
}

#[test]
fn a_level_with_too_few_cells_makes_the_point_singular() {
    for mode in 0..3 {
        let case = Case::new(1, &[Rule::Unit; 3], false, Cells::Complete, 0.0);
        let kept = |i: &[usize]| i[mode] > 0 || i.iter().all(|&level| level == 0);
        let data = Array::from_fn(case.data.shape(), |i| {
            case.data.get(i).filter(|_| kept(i)).unwrap_or(f64::NAN)
        })
        .unwrap();
        assert_eq!(Objective::cp(&data).classify(&case.model).unwrap().point, Point::Singular);
    }
}

#[test]
fn unusable_input_is_refused_with_its_cause() {
    let case = Case::new(1, &[Rule::Unit; 3], false, Cells::Complete, 0.1);
    let message =
        |objective: Objective<'_>| objective.classify(&case.model).unwrap_err().to_string();
    let (other, zeros) =
        (normal_array(&mut random_stream(0, 0), &[4, 4, 4]).unwrap(), case.data.map(|_| 0.0));
    assert!(message(Objective::cp(&other)).contains("4x4x4"));
    assert_eq!(message(Objective::cp(&zeros)), StationaryError::NoData.to_string());
    assert!(
        message(case.objective().constrain(Mode::B, Constraint::NonNegative))
            .contains("mode B are not non-negative")
    );
    assert!(
        message(case.objective().constrain(Mode::B, Constraint::Unimodal)).contains("unimodal")
    );
    assert!(
        message(Objective::indscal(&case.data, [Mode::A, Mode::C]))
            .contains("mode C are not those of mode A")
    );
}
