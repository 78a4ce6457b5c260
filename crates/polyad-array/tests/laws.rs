//! Array operations against their definitions, in both memory orders.

#![allow(clippy::unwrap_used, reason = "a failed step fails the test")]

use polyad_array::random::{congruent_columns, normal, normal_array, normal_matrix};
use polyad_array::*;
use polyad_linalg::{cosines, khatri_rao, kronecker};
use polyad_search::random_stream;
use proptest::collection::vec;
use proptest::prelude::*;

/// An array in either order, and a model of its shape.
fn problems(modes: std::ops::RangeInclusive<usize>) -> impl Strategy<Value = (Array, CpModel)> {
    let shapes = vec(prop_oneof![4 => 1_usize..5, 1 => 8_usize..12], modes);
    (shapes, 1_usize..5, any::<u64>(), any::<bool>()).prop_map(|(shape, rank, seed, fortran)| {
        let random = &mut random_stream(seed, 0);
        let order = if fortran { Order::Fortran } else { Order::C };
        let array = normal_array(random, &shape).unwrap().in_order(order).into_owned();
        let factors: Vec<_> =
            shape.iter().map(|&levels| normal_matrix(random, levels, rank)).collect();
        (array, CpModel::new(&factors).unwrap())
    })
}

fn indices(shape: &[usize]) -> Vec<Vec<usize>> {
    let extend = |all: Vec<Vec<usize>>, &levels: &usize| {
        all.iter().flat_map(|head| (0..levels).map(move |i| [&head[..], &[i]].concat())).collect()
    };
    shape.iter().fold(vec![vec![]], extend)
}

/// The product of component `r`'s loadings at a cell, leaving one mode out.
fn term(model: &CpModel, index: &[usize], r: usize, without: Option<Mode>) -> f64 {
    model
        .modes()
        .filter(|&m| Some(m) != without)
        .map(|m| model.factor(m)[(index[m.index()], r)])
        .product()
}

fn close(a: &Mat<f64>, b: &Mat<f64>) -> bool {
    (a - b).norm_max() <= 1e-11 * (1.0 + a.norm_max())
}

proptest! {
    #[test]
    fn folding_undoes_unfolding((x, model) in problems(1..=5)) {
        for mode in model.modes() {
            prop_assert_eq!(&Array::fold(x.unfold(mode).unwrap().as_ref(), mode, x.shape()).unwrap(), &x);
        }
    }

    #[test]
    fn slices_fibres_and_selections_hold_their_cells((x, model) in problems(2..=4)) {
        let last: Vec<_> = x.shape().iter().map(|levels| levels - 1).collect();
        for mode in model.modes() {
            let mut at = last.clone();
            let level = at.remove(mode.index());
            let cell = x.get(&last);
            prop_assert_eq!(x.slice(mode, level).unwrap().get(&at), cell);
            prop_assert_eq!(x.fibre(mode, &at).unwrap().last().copied(), cell);
            prop_assert_eq!(x.select(mode, &[0, level]).unwrap().slice(mode, 1), x.slice(mode, level));
        }
    }

    #[test]
    fn mode_and_cross_products_are_products_of_unfoldings((x, model) in problems(1..=5)) {
        for mode in model.modes() {
            let (matrix, unfolded) = (model.factor(mode).transpose(), x.unfold(mode).unwrap());
            let y = x.mode_product(mode, matrix).unwrap();
            let expected = matrix * &unfolded;
            prop_assert!(close(&y.unfold(mode).unwrap(), &expected));
            prop_assert!(close(&x.cross_product(&y, mode).unwrap(), &(&unfolded * expected.transpose())));
        }
    }

    /// Tendeiro (2010), eq. 2.3, and its CP form.
    #[test]
    fn unfoldings_follow_the_kronecker_and_khatri_rao_formulas((x, model) in problems(3..=3)) {
        let [a, b, c] = [Mode::A, Mode::B, Mode::C].map(|mode| model.factor(mode));
        let by = [(Mode::A, a.transpose()), (Mode::B, b.transpose()), (Mode::C, c.transpose())];
        let core = x.transform(&by).unwrap();
        let expected = a.transpose() * x.unfold(Mode::A).unwrap() * kronecker(c, b);
        prop_assert!(close(&core.unfold(Mode::A).unwrap(), &expected));
        let unfolded = model.to_array().unwrap().unfold(Mode::B).unwrap();
        prop_assert!(close(&unfolded, &(b * khatri_rao(a, c).unwrap().transpose())));
    }

    /// Changing the loadings between calls would expose a stale partial product.
    #[test]
    fn mttkrp_matches_its_definition_through_a_sweep((x, mut model) in problems(1..=5)) {
        let mut products = Mttkrp::new(&x);
        for mode in model.modes().chain(model.modes().rev()) {
            let mut expected = Mat::zeros(x.shape()[mode.index()], model.rank());
            for (index, r) in indices(x.shape()).iter().flat_map(|i| (0..model.rank()).map(move |r| (i, r))) {
                expected[(index[mode.index()], r)] += x.get(index).unwrap() * term(&model, index, r, Some(mode));
            }
            let mut out = vec![f64::NAN; expected.nrows() * model.rank()];
            products.compute(&model, mode, &mut out).unwrap();
            let out = MatRef::from_column_major_slice(&out, expected.nrows(), model.rank());
            prop_assert!(close(&expected, &out.to_owned()));
            model.factor_mut(mode)[(0, 0)] += 1.0;
        }
    }

    #[test]
    fn loss_sums_weighted_residuals_of_observed_cells((mut x, model) in problems(1..=4)) {
        x.values_mut()[0] = f64::NAN;
        let weights = Array::from_fn(x.shape(), |i| i.iter().sum::<usize>() as f64 % 3.0).unwrap();
        let square = |i: &Vec<usize>| {
            let fitted: f64 = (0..model.rank()).map(|r| term(&model, i, r, None)).sum();
            weights.get(i).unwrap() * (x.get(i).unwrap() - fitted).powi(2)
        };
        let expected: f64 = indices(x.shape()).iter().skip(1).map(square).sum();
        prop_assert!((model.loss(&x, Some(&weights)).unwrap() - expected).abs() <= 1e-12 * expected);
    }

    #[test]
    fn equivalent_models_have_one_canonical_form((_, model) in problems(3..=4)) {
        let mut twin = model.select(&(0..model.rank()).rev().map(Some).collect::<Vec<_>>()).unwrap();
        twin.columns_mut(Mode::B).flatten().for_each(|x| *x *= -4.0);
        twin.columns_mut(Mode::C).flatten().for_each(|x| *x /= -4.0);
        let freedom = vec![Freedom::Any; model.shape().len()];
        let canonical = model.canonical(&freedom).unwrap();
        let of_twin = twin.canonical(&freedom).unwrap();
        for mode in model.modes() {
            prop_assert!(close(&canonical.factor(mode).to_owned(), &of_twin.factor(mode).to_owned()));
        }
        let array = model.to_array().unwrap();
        prop_assert!(canonical.loss(&array, None).unwrap() <= 1e-24 * (1.0 + array.sum_of_squares()));
        prop_assert!(canonical.weights().is_sorted_by(|a, b| a >= b));
        prop_assert!((twin.align_to(&model).unwrap().score() - 1.0).abs() < 1e-12);
    }

    #[test]
    fn json_keeps_every_bit((mut x, mut model) in problems(1..=3)) {
        prop_assert_eq!(&serde_json::from_str::<CpModel>(&serde_json::to_string(&model).unwrap()).unwrap(), &model);
        x.values_mut()[0] = f64::NAN;
        prop_assert_eq!(serde_json::from_str::<Array>(&serde_json::to_string(&x).unwrap()).unwrap(), x);
        model.factor_mut(Mode::A).row_mut(0).fill(f64::NAN);
        let back: CpModel = serde_json::from_str(&serde_json::to_string(&model).unwrap()).unwrap();
        prop_assert_eq!(back.to_array(), model.to_array());
    }
}

#[test]
fn strides_may_skip_and_run_backwards() {
    let values = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0];
    let array = Array::from_strided(&values, 4, &[3, 2], &[-2, 1], Order::C).unwrap();
    assert_eq!(array.values(), [4.0, 5.0, 2.0, 3.0, 0.0, 1.0]);
    assert_eq!(
        Array::from_strided(&values, 3, &[3, 2], &[-2, 1], Order::C),
        Err(ArrayError::Strides)
    );
}

#[test]
fn bad_shapes_and_places_are_named() {
    let x = Array::zeros(&[2, 3], Order::C).unwrap();
    let messages = [
        Array::zeros(&[2, 0, 2], Order::C).unwrap_err(),
        Array::zeros(&[usize::MAX, 2], Order::C).unwrap_err(),
        Array::new(vec![0.0; 5], &[2, 3], Order::C).unwrap_err(),
        x.slice(Mode::C, 0).unwrap_err(),
        x.slice(Mode::B, 3).unwrap_err(),
        x.permute(&[Mode::A, Mode::A]).unwrap_err(),
        x.mode_product(Mode::A, Mat::zeros(4, 3).as_ref()).unwrap_err(),
    ];
    let expected = [
        "mode B has no levels",
        "too large to hold",
        "5 values cannot fill a 2x3 array",
        "there is no mode C",
        "there is no level 4 of mode B",
        "each mode once",
        "the matrix for mode A must be 4x2, not 4x3",
    ];
    for (message, expected) in messages.iter().zip(expected) {
        assert!(message.to_string().contains(expected), "{message}");
    }
}

#[test]
fn levels_are_matched_by_label() {
    let array = Array::new(vec![1.0, 2.0, 3.0], &[3], Order::C).unwrap();
    let data = Labelled::new(array, vec![Axis::new("nm", ["250.0", "Blank", "300"])]).unwrap();
    let ordered = data.clone().ordered_like(&[Axis::new("nm", ["300", "250", "blank"])]).unwrap();
    assert_eq!(ordered.values(), [3.0, 1.0, 2.0]);
    assert_eq!(
        data.ordered_like(&[Axis::new("nm", ["7"])]),
        Err(ArrayError::NoSuchLabel { mode: Mode::A, label: "7".into() })
    );
}

#[test]
fn congruent_columns_have_their_cosine() {
    let columns = congruent_columns(&mut random_stream(1, 0), 9, 3, 0.7).unwrap();
    let expected = Mat::from_fn(3, 3, |r, s| if r == s { 1.0 } else { 0.7 });
    assert!(close(&cosines(columns.as_ref(), columns.as_ref()).unwrap(), &expected));
}

/// A release of the random-number crates that changed these would change every seeded result.
#[test]
fn seeded_draws_are_pinned() {
    let random = &mut random_stream(7, 3);
    assert_eq!(format!("{:.6?}", [normal(random), normal(random)]), "[-1.043655, -1.549422]");
}
