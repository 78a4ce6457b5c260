//! Validation, against its definitions and against planted faults.

use polyad::analysis::{Method, Model, Resources, Simulation, Spec, Validate, Validation};
use polyad::linalg::{gram, inverse};
use polyad::{Array, Cp, Mat, Mode};

use crate::fixtures::*;

fn validate(model: &Model, data: &Array, options: Validate) -> Validation {
    model.validate(&data.view().into(), None, &options, &Resources::default()).unwrap()
}

fn outliers_only() -> Validate {
    Validate { splits: Some(0), ..Validate::default() }
}

fn planted(shape: &[usize], rank: usize) -> Array {
    Simulation::cp(shape, rank).run().unwrap().data.into_array()
}

#[test]
fn every_model_replicates_with_small_errors_inside_its_intervals() {
    for (spec, data) in every_kind() {
        let options = Validate {
            splits: Some(1),
            jackknife: Some(true),
            bootstrap: Some(39),
            ..Validate::default()
        };
        let found = validate(&run(&data, &spec).model, &data, options);
        let (jackknife, bootstrap) = (found.jackknife.unwrap(), found.bootstrap.unwrap());
        assert!(found.split_half.unwrap().replicated, "{spec:?}");
        // Any failure to align order, sign, rotation or origin would show as an error of about 1.
        for spread in jackknife.errors.iter().chain(&bootstrap.half_widths) {
            assert!(
                spread.by_component.iter().all(|size| (1e-5..0.35).contains(size)),
                "{spec:?}: {spread:?}"
            );
        }
        for name in bootstrap.half_widths.iter().map(|spread| &spread.name) {
            let [lower, estimate, upper] = ["lower", "estimate", "upper"]
                .map(|end| named(&found.tables, &format!("{name}_{end}")));
            let inside = (0..lower.nrows())
                .filter(|&i| (lower[(i, 0)]..=upper[(i, 0)]).contains(&estimate[(i, 0)]));
            assert!(10 * inside.count() >= 9 * lower.nrows(), "{spec:?}: {name}");
        }
    }
}

#[test]
fn the_jackknife_equals_that_of_fresh_fits() {
    let data = planted(&[9, 7, 6], 2);
    let found = validate(
        &run(&data, &Spec::new(Method::Cp { rank: 2 })).model,
        &data,
        Validate { jackknife: Some(true), ..Validate::default() },
    );
    let (whole, count) = (Cp::new(2).fit(&data).unwrap().into_parts().0, 9.0);
    let without = |left: usize| {
        let kept: Vec<_> = (0..9).filter(|&i| i != left).collect();
        let own = Cp::new(2)
            .fit(&data.select(Mode::A, &kept).unwrap())
            .unwrap()
            .model()
            .factor(Mode::B)
            .to_owned();
        let cosines = own.transpose() * whole.factor(Mode::B).col(0);
        let r = usize::from(cosines[1].abs() > cosines[0].abs());
        own.col(r) * cosines[r].signum()
    };
    let refits: Vec<_> = (0..9).map(without).collect();
    for level in 0..7 {
        let mean = refits.iter().map(|own| own[level]).sum::<f64>() / count;
        let error = (refits.iter().map(|own| (own[level] - mean).powi(2)).sum::<f64>()
            * (count - 1.0)
            / count)
            .sqrt();
        assert_near(named(&found.tables, "B_error")[(level, 0)] / error, 1.0, 0.01);
    }
}

#[test]
fn leverages_are_the_diagonal_of_the_hat_matrix() {
    let (data, spec) = (planted(&[9, 7, 6], 2), Spec::new(Method::Cp { rank: 2 }));
    let model = run(&data, &spec).model;
    let (found, tables) = (validate(&model, &data, outliers_only()), model.tables().unwrap());
    for loadings in &tables {
        let own = loadings.values();
        let hat = own * inverse(gram(own).as_ref()).unwrap() * own.transpose();
        let leverage = named(&found.tables, &format!("influence_{}", loadings.name()));
        (0..own.nrows()).for_each(|i| assert_near(leverage[(i, 0)], hat[(i, i)], 1e-12));
    }
}

#[test]
fn a_noisy_sample_and_an_extreme_one_are_named_and_no_other() {
    let (clean, spec) = (planted(&[40, 12, 10], 2), Spec::new(Method::Cp { rank: 2 }));
    let noisy = spoil(&clean, 1, 0.4, 0.0);
    let cell = |i: &[usize]| {
        if i[0] == 4 {
            noisy.get(i).unwrap()
        } else {
            clean.get(i).unwrap() * if i[0] == 9 { 12.0 } else { 1.0 }
        }
    };
    let data = Array::from_fn(clean.shape(), cell).unwrap();
    let found = validate(&run(&data, &spec).model, &data, outliers_only()).influence.outliers;
    let named: Vec<_> = found.iter().map(|own| (own.level.index, own.high_leverage)).collect();
    assert_eq!(named, [(4, false), (9, true)]);
}

#[test]
fn a_surplus_component_does_not_replicate_and_small_halves_are_not_judged() {
    let (data, splits) =
        (planted(&[20, 12, 10], 2), Validate { splits: Some(3), ..Validate::default() });
    let halves =
        validate(&run(&data, &Spec::new(Method::Cp { rank: 3 })).model, &data, splits.clone())
            .split_half
            .unwrap();
    assert_eq!(
        halves.agreements.iter().map(|own| own.median > 0.95).collect::<Vec<_>>(),
        [true, true, false]
    );
    let small = validate(&run(&p(), &Spec::new(Method::Cp { rank: 2 })).model, &p(), splits);
    assert!(small.split_half.is_none() && small.findings.concat().contains("too small to judge"));
}

#[test]
fn other_data_than_the_fitted_are_refused() {
    let model = run(&p(), &Spec::new(Method::Cp { rank: 2 })).model;
    for other in [p_prime(), p().select(Mode::A, &[3, 2, 1, 0]).unwrap()] {
        let error = model
            .validate(&other.into(), None, &outliers_only(), &Resources::default())
            .unwrap_err();
        assert!(error.to_string().contains("not the data"), "{error}");
    }
}

#[test]
fn the_joint_plots_and_the_scores_rebuild_the_model() {
    let model = run(&planted(&[8, 7, 6], 3), &Spec::new(Method::tucker(&[3, 3, 2]))).model;
    let (scores, fitted) =
        (model.tables().unwrap()[0].values().to_owned(), model.fitted().unwrap());
    let mut first = Mat::<f64>::zeros(7, 6);
    for (p, [rows, columns]) in model.joint_plots().unwrap().iter().enumerate() {
        first += rows.values() * columns.values().transpose() * scores[(0, p)];
        assert_near(
            rows.values().squared_norm_l2() / 7.0,
            columns.values().squared_norm_l2() / 6.0,
            1e-12,
        );
    }
    assert!(
        (first - fitted.slice(Mode::A, 0).unwrap().unfold(Mode::A).unwrap()).norm_max() < 1e-12
    );
}
