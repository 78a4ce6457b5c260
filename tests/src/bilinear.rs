//! PCA and curve resolution.

use polyad::array::random::{congruent_columns, normal_array, normal_matrix, uniform};
use polyad::search::random_stream;
use polyad::{Constraint, CpModel, Mat, Mode, Pca, Rotation};
use proptest::prelude::*;

use crate::fixtures::*;
use crate::planted::{Kind, Planted};

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, ..few_cases() })]

    #[test]
    fn pca_is_the_truncated_singular_value_decomposition(seed: u64, rows in 3_usize..30, columns in 3_usize..30) {
        let data = normal_array(&mut random_stream(seed, 0), &[rows, columns]).unwrap();
        let svd = data.unfold(Mode::A).unwrap().thin_svd().unwrap();
        let values: Vec<_> = svd.S().column_vector().iter().copied().collect();
        // Equal weights send it through the iteration that missing cells need.
        for weights in [None, Some(data.map(|_| 1.0))] {
            let (model, summary) = Pca::new(2).fit_weighted(&data, weights.as_ref()).unwrap().into_parts();
            assert_all_near(&model.weights(), &values[..2], 1e-6);
            assert_near(summary.loss, values[2..].iter().map(|s| s * s).sum(), 1e-6);
            prop_assert!(recovery(model.factor(Mode::B), svd.V().subcols(0, 2)) > 1.0 - 1e-6);
            prop_assert!(is_orthogonal(model.factor(Mode::A)) && is_orthogonal(model.factor(Mode::B)));
        }
    }

    #[test]
    fn each_constraint_recovers_its_planted_matrix(seed: u64, holes: bool) {
        for kind in Kind::ALL {
            let random = &mut random_stream(seed, 0);
            let planted = Planted::new(kind, random, 30, 3);
            let signal = CpModel::new(&[normal_matrix(random, 40, 3), planted.loadings.clone()]).unwrap().to_array().unwrap();
            let data = spoil(&signal, seed, 0.02, if holes { 0.2 } else { 0.0 });
            let pca = planted.constraints().fold(Pca::new(3), |pca, c| pca.constrain(Mode::B, c));
            let (model, summary) = pca.fit(&data).unwrap().into_parts();
            let fitted = model.to_array().unwrap();
            prop_assert!(planted.is_obeyed_by(model.factor(Mode::B)) && error_of(&fitted, &signal) < 0.02, "{kind:?}");
            prop_assert!((summary.loss / loss_of(&fitted, &data, None) - 1.0).abs() < 1e-7, "{kind:?}");
            assert_monotone(|search| pca.search(search).fit(&data));
        }
    }

    /// Each source is alone somewhere in both modes, which makes the resolution unique.
    #[test]
    fn curve_resolution_finds_elution_profiles_and_spectra(seed: u64) {
        let random = &mut random_stream(seed, 0);
        let spectra = Mat::from_fn(20, 3, |i, r| if i < 3 { f64::from(i == r) } else { uniform(random, 0.0, 1.0) });
        let elution = Mat::from_fn(60, 3, |i, r| (1.0 - ((i as f64 - 15.0 * (r + 1) as f64) / 12.0).powi(2)).max(0.0));
        let truth = CpModel::new(&[elution, spectra]).unwrap();
        let pca = Mode::all(2).fold(Pca::new(3), |pca, mode| pca.constrain(mode, Constraint::NonNegative));
        let fit = pca.constrain(Mode::A, Constraint::Unimodal).fit(&spoil(&truth.to_array().unwrap(), seed, 0.002, 0.05)).unwrap();
        prop_assert!(fit.model().align_to(&truth).unwrap().score() > 0.999);
    }

    #[test]
    fn rotations_recover_planted_loadings_with_the_fit_unchanged(seed: u64) {
        let random = &mut random_stream(seed, 0);
        let simple = Mat::from_fn(12, 3, |i, r| f64::from(i % 3 == r) * uniform(random, 0.5, 1.0));
        let any = congruent_columns(random, 12, 3, 0.0).unwrap();
        let to_target = Rotation::Procrustes { mode: Mode::B, target: any.clone().into() };
        for (rotation, loadings) in [(Rotation::varimax(&[]), &simple), (Rotation::quartimax(&[Mode::B]), &simple), (to_target, &any)] {
            let signal = CpModel::new(&[normal_matrix(random, 25, 3), loadings.clone()]).unwrap().to_array().unwrap();
            let data = spoil(&signal, seed, 0.01, 0.0);
            let (plain, rotated) = (Pca::new(3).fit(&data).unwrap(), Pca::new(3).rotate(rotation.clone()).fit(&data).unwrap());
            prop_assert!(recovery(rotated.model().factor(Mode::B), loadings.as_ref()) > 0.999);
            prop_assert!(error_of(&rotated.model().to_array().unwrap(), &plain.model().to_array().unwrap()) < 1e-12);
            prop_assert!(*loadings == simple || (rotated.model().factor(Mode::B) - loadings).norm_max() < 0.02);
        }
    }
}

#[test]
fn components_beyond_the_rank_of_the_matrix_are_empty() {
    let (_, summary) = Pca::new(3).fit(&p().slice(Mode::B, 1).unwrap()).unwrap().into_parts();
    assert_eq!(summary.empty_components, [2]);
    assert!(Pca::new(4).fit(&p().slice(Mode::B, 1).unwrap()).is_err());
}
