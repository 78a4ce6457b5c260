//! The Tucker family against planted models and its definitions.

use polyad::array::random::{congruent_columns, normal_array, normal_matrix, uniform};
use polyad::linalg::{gram, leading_vectors};
use polyad::search::random_stream;
use polyad::{Array, Constraint, Cp, Mat, Mode, Order, Rotation, Tucker, TuckerModel};
use proptest::prelude::*;

use crate::fixtures::*;
use crate::planted::{Kind, Planted};

const SHAPE: [usize; 3] = [14, 30, 12];
const CORE: [usize; 3] = [3, 3, 2];

fn model_with(core: Array, shape: &[usize], seed: u64) -> TuckerModel {
    let random = &mut random_stream(seed, 1);
    let loadings = shape
        .iter()
        .zip(core.shape())
        .map(|(&levels, &rank)| congruent_columns(random, levels, rank, 0.0).ok());
    TuckerModel::new(core.clone(), loadings.collect()).unwrap()
}

fn random_tucker(shape: &[usize], core: &[usize], seed: u64) -> TuckerModel {
    model_with(normal_array(&mut random_stream(seed, 0), core).unwrap(), shape, seed)
}

fn plant(kind: Kind, seed: u64) -> (Array, Tucker, Planted) {
    let planted = Planted::new(kind, &mut random_stream(seed, 7), SHAPE[1], CORE[1]);
    let (core, mut loadings) = random_tucker(&SHAPE, &CORE, seed).into_parts();
    loadings[1] = Some(planted.loadings.clone());
    let tucker =
        planted.constraints().fold(Tucker::new(&CORE), |tucker, c| tucker.constrain(Mode::B, c));
    (TuckerModel::new(core, loadings).unwrap().to_array().unwrap(), tucker, planted)
}

fn is_identity(matrix: &Mat<f64>) -> bool {
    (matrix - Mat::<f64>::identity(matrix.nrows(), matrix.nrows())).norm_max() < 1e-10
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 8, ..few_cases() })]

    #[test]
    fn each_constraint_recovers_its_planted_model(seed: u64, holes: bool, weighted: bool) {
        for kind in Kind::ALL {
            let (signal, tucker, planted) = plant(kind, seed);
            let data = spoil(&signal, seed, 0.02, if holes { 0.3 } else { 0.0 });
            let weights = weighted.then(|| random_weights(&SHAPE, seed));
            let fit = tucker.starts(4).fit_weighted(&data, weights.as_ref()).unwrap();
            let fitted = fit.model().to_array().unwrap();
            prop_assert!(planted.is_obeyed_by(fit.model().factor(Mode::B).unwrap()), "{kind:?}");
            prop_assert!((fit.summary().loss / loss_of(&fitted, &data, weights.as_ref()) - 1.0).abs() < 1e-9, "{kind:?}");
            prop_assert!(error_of(&fitted, &signal) < 0.01, "{kind:?}: {}", error_of(&fitted, &signal));
        }
    }

    #[test]
    fn the_loss_never_rises(seed: u64, holes: bool, non_negative: bool) {
        for kind in Kind::ALL {
            let (signal, tucker, _) = plant(kind, seed);
            let data = spoil(&signal, seed, 0.5, if holes { 0.3 } else { 0.0 });
            let tucker = if non_negative { tucker.non_negative_core() } else { tucker };
            assert_monotone(|search| tucker.search(search).fit(&data));
        }
    }

    #[test]
    fn the_default_solution_is_on_principal_axes(seed: u64, modes in 2_usize..5, fortran: bool) {
        let (shape, core) = (&[20, 9, 15, 4][..modes], &[3, 3, 2, 2][..modes]);
        let data = spoil(&random_tucker(shape, core, seed).to_array().unwrap(), seed, 0.3, 0.0);
        let fit = Tucker::new(core).fit(&data.in_order(if fortran { Order::Fortran } else { Order::C })).unwrap();
        for (mode, factor) in fit.model().factors() {
            prop_assert!(is_identity(&gram(factor)) && is_orthogonal(fit.model().core().unfold(mode).unwrap().transpose()));
            // At a stationary point, the loadings are the leading vectors of the data projected on the others.
            let others: Vec<_> = fit.model().factors().filter(|(m, _)| *m != mode).map(|(m, a)| (m, a.transpose())).collect();
            let best = leading_vectors(data.transform(&others).unwrap().unfold(mode).unwrap().as_ref(), factor.ncols()).unwrap();
            prop_assert!(recovery(factor, best.as_ref()) > 1.0 - 1e-6);
        }
        prop_assert!(fit.summary().overlap_percent.abs() < 1e-8);
        prop_assert!((fit.summary().shares_percent[0] - 100.0 * fit.model().core().values()[0].powi(2) / data.sum_of_squares()).abs() < 1e-9);
        prop_assert!(fit.summary().loss <= Tucker::new(core).hosvd().fit(&data).unwrap().summary().loss * (1.0 + 1e-9));
    }

    #[test]
    fn whole_modes_give_tucker2_and_tucker1(seed: u64, holes: bool) {
        let signal = random_tucker(&SHAPE, &CORE, seed).to_array().unwrap();
        let data = spoil(&signal, seed, 0.05, if holes { 0.1 } else { 0.0 });
        let loss = |ranks: &[Option<usize>]| Tucker::reducing(ranks).fit(&data).unwrap().summary().loss;
        let full = Tucker::new(&[3, 3, 9]).fit(&data).unwrap().summary().loss;
        prop_assert!((loss(&[Some(3), Some(3), None]) / full - 1.0).abs() < 1e-6);
        let unfolded = data.unfold(Mode::B).unwrap();
        let flat = Array::from_fn(&[30, 14 * 12], |i| unfolded[(i[0], i[1])]).unwrap();
        prop_assert!((loss(&[None, Some(3), None]) / polyad::Pca::new(3).fit(&flat).unwrap().summary().loss - 1.0).abs() < 1e-6);
    }

    #[test]
    fn a_superdiagonal_core_gives_cp(seed: u64, holes: bool) {
        let signal = random_model(&mut random_stream(seed, 0), &SHAPE, 3).to_array().unwrap();
        let data = spoil(&signal, seed, 0.2, if holes { 0.2 } else { 0.0 });
        let pattern = Array::from_fn(&[3; 3], |i| f64::from(i[0] == i[1] && i[1] == i[2])).unwrap();
        let (tucker, cp) = (Tucker::new(&[3; 3]).core_pattern(pattern).fit(&data).unwrap(), Cp::new(3).fit(&data).unwrap());
        prop_assert!((tucker.summary().loss / cp.summary().loss - 1.0).abs() < 1e-7);
        prop_assert!(tucker.model().factors().all(|(mode, factor)| recovery(factor, cp.model().factor(mode)) > 1.0 - 1e-6));
    }

    #[test]
    fn a_sparse_core_is_recovered_under_its_pattern(seed: u64) {
        let (random, kept) = (&mut random_stream(seed, 0), [[0, 0, 0], [1, 1, 1], [2, 2, 2], [0, 1, 2]]);
        let core = Array::from_fn(&[3; 3], |i| if kept.iter().any(|k| k == i) { uniform(random, 1.0, 2.0) } else { 0.0 }).unwrap();
        let signal = model_with(core.clone(), &SHAPE, seed).to_array().unwrap();
        let fit = Tucker::new(&[3; 3]).core_pattern(core.clone()).fit(&spoil(&signal, seed, 0.01, 0.0)).unwrap();
        prop_assert!(fit.model().core().values().iter().zip(core.values()).all(|(g, planted)| (*g == 0.0) == (*planted == 0.0)));
        prop_assert!(error_of(&fit.model().to_array().unwrap(), &signal) < 0.004);
    }

    #[test]
    fn a_non_negative_model_is_recovered(seed: u64, large: bool) {
        let (random, core) = (&mut random_stream(seed, 0), if large { [5, 5, 4] } else { CORE });
        let loadings = (0..3).map(|n| Some(peaks(random, SHAPE[n], core[n]))).collect();
        let signal = TuckerModel::new(Array::from_fn(&core, |_| uniform(random, -0.5, 1.0).max(0.0)).unwrap(), loadings).unwrap().to_array().unwrap();
        let tucker = Mode::all(3).fold(Tucker::new(&core).non_negative_core(), |t, mode| t.constrain(mode, Constraint::NonNegative));
        let (model, _) = tucker.starts(2).tolerance(1e-6).fit(&spoil(&signal, seed, 0.02, 0.0)).unwrap().into_parts();
        prop_assert!(model.core().values().iter().all(|&g| g >= 0.0) && model.factors().all(|(_, factor)| is_non_negative(factor)));
        prop_assert!(error_of(&model.to_array().unwrap(), &signal) < 0.01);
    }

    #[test]
    fn rotation_finds_a_simple_core_and_simple_loadings_with_the_fit_unchanged(seed: u64, gamma in 0_u8..2) {
        let random = &mut random_stream(seed, 0);
        let core = Array::from_fn(&[3; 3], |i| f64::from(i[0] == i[1] && i[1] == i[2]) * uniform(random, 1.0, 2.0)).unwrap();
        let (core, mut loadings) = model_with(core, &SHAPE, seed).into_parts();
        let simple = Mat::from_fn(30, 3, |i, r| f64::from(i % 3 == r) / 10_f64.sqrt());
        loadings[1] = Some(simple.clone());
        let signal = TuckerModel::new(core.clone(), loadings).unwrap().to_array().unwrap();
        let rotation = Rotation::Orthomax { gamma: gamma.into(), loadings: vec![Mode::B], core: true };
        let (model, _) = Tucker::new(&[3; 3]).rotate(rotation).fit(&signal).unwrap().into_parts();
        prop_assert!(error_of(&model.to_array().unwrap(), &signal) < 1e-10);
        prop_assert!(recovery(model.factor(Mode::B).unwrap(), simple.as_ref()) > 1.0 - 1e-8);
        let fourth = |core: &Array| core.values().iter().map(|g| g.powi(4)).sum::<f64>();
        prop_assert!(fourth(model.core()) >= fourth(&core) - 1e-6);
    }

    #[test]
    fn any_transformation_leaves_the_array_as_it_is(seed: u64) {
        let model = random_tucker(&SHAPE, &CORE, seed);
        let by = normal_matrix(&mut random_stream(seed, 2), 3, 3);
        let turned = Rotation::Given { mode: Mode::A, by: by.clone().into() }.apply(&model).unwrap();
        prop_assert!((model.factor(Mode::A).unwrap() * &by - turned.factor(Mode::A).unwrap()).norm_max() < 1e-12);
        prop_assert!(error_of(&turned.to_array().unwrap(), &model.to_array().unwrap()) < 1e-10);
        let singular = Rotation::Given { mode: Mode::A, by: Mat::ones(3, 3).into() };
        prop_assert!(singular.apply(&model).is_err());
    }
}

#[test]
fn the_hosvd_has_the_singular_vectors_of_each_unfolding() {
    let data = normal_array(&mut random_stream(1, 0), &[6, 5, 4]).unwrap();
    let (model, summary) = Tucker::new(&[3, 2, 2]).hosvd().fit(&data).unwrap().into_parts();
    for (mode, factor) in model.factors() {
        let svd = data.unfold(mode).unwrap().thin_svd().unwrap();
        assert!(recovery(factor, svd.U().subcols(0, factor.ncols())) > 1.0 - 1e-10);
    }
    assert_near(summary.loss, loss_of(&model.to_array().unwrap(), &data, None), 1e-10);
    let filled = Tucker::new(&[2, 2, 2]).hosvd().fit(&with(p(), &[3, 2, 2], f64::NAN)).unwrap();
    assert!(error_of(&filled.model().to_array().unwrap(), &p()) < 1e-8);
}

#[test]
fn unobserved_levels_are_missing_in_loadings_and_in_whole_modes() {
    for first in [Some(2), None] {
        let fit =
            Tucker::reducing(&[first, Some(2), Some(2)]).fit(&with(p(), &[0], f64::NAN)).unwrap();
        let fitted = fit.model().to_array().unwrap();
        assert_eq!(
            (fitted.missing_count(), fitted.slice(Mode::A, 0).unwrap().missing_count()),
            (9, 9)
        );
        assert!(error_of(&fitted, &p()) < 1e-8);
    }
}
