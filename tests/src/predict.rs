//! New samples under a fitted model, against planted scores.

use polyad::analysis::{
    AnalysisError, Method, Model, Modes, Predict, Prediction, Resources, ShiftedFamily,
    ShiftedOptions, Simulation, Spec,
};
use polyad::array::{Axis, mat};
use polyad::{Array, Constraint, CpModel, Labelled, Mat, Mode, Order};

use crate::fixtures::*;

fn predict(model: &Model, data: impl Into<Labelled<'static>>) -> Result<Prediction, AnalysisError> {
    model.predict(&data.into(), None, &Predict::default(), &Resources::default())
}

fn scores(prediction: &Prediction) -> Vec<f64> {
    named(&prediction.tables, "scores").row(0).iter().copied().collect()
}

#[test]
fn a_new_slab_gets_its_scores_on_unit_loadings() {
    let model = run(&p(), &Spec::new(Method::Cp { rank: 2 })).model;
    let slab =
        Array::new(vec![2.0, 6.0, 4.0, 14.0, 17.0, 18.0, 32.0, 21.0, 34.0], &[3, 3], Order::C)
            .unwrap();
    let found = predict(&model, slab).unwrap();
    assert_all_near(&scores(&found), &[47.4342, 18.3303], 1e-4);
    assert!(found.samples[0].residual < 1e-9 && !found.samples[0].flagged);
    let [old, new] = [&model.parameters, &found.parameters]
        .map(|own| own.tables(&[const { Axis { name: None, labels: None } }; 3]).unwrap());
    assert_eq!(old[1..], new[1..]);
}

#[test]
fn a_negative_score_is_refitted_and_not_clipped() {
    let (model, [_, b, c]) = (
        run(
            &p(),
            &Spec::new(Method::Cp { rank: 2 }).constrain(Modes::All, Constraint::NonNegative),
        )
        .model,
        p_factors(),
    );
    let found =
        predict(&model, CpModel::new(&[mat![[2.0, -1.0]], b, c]).unwrap().to_array().unwrap())
            .unwrap();
    assert_all_near(&scores(&found), &[0.0, 1.4643 * 84.0_f64.sqrt()], 1e-3);
    assert!(found.samples[0].flagged);
}

#[test]
fn every_model_gives_its_own_samples_their_fit_again() {
    for (spec, data) in every_kind() {
        let fitted = run(&data, &spec);
        let found = predict(&fitted.model, data.clone()).unwrap();
        let loss = loss_of(&found.parameters.to_array().unwrap(), &data, None);
        assert_near(loss / fitted.report.fit.loss, 1.0, 1e-3);
        assert!(found.samples.iter().all(|own| !own.flagged), "{spec:?}: {:?}", found.notes);
    }
}

#[test]
fn every_model_flags_a_stranger_and_leaves_an_unobserved_sample_missing() {
    for (spec, data) in
        every_kind().into_iter().filter(|(spec, _)| !matches!(spec.method, Method::Indscal(_)))
    {
        let model = run(&data, &spec).model;
        let (noisy, place) = (spoil(&data, 5, 1.0, 0.0), model.samples.index());
        let cell =
            |i: &[usize]| [noisy.get(i).unwrap(), f64::NAN, data.get(i).unwrap()][i[place].min(2)];
        let found = predict(&model, Array::from_fn(data.shape(), cell).unwrap()).unwrap();
        let flagged: Vec<_> =
            found.samples.iter().filter(|own| own.flagged).map(|own| &*own.label).collect();
        assert_eq!(flagged, ["1", "2"], "{spec:?}");
        assert!(
            named(&found.tables, "scores")[(1, 0)].is_nan() && found.notes.len() == 2,
            "{spec:?}"
        );
    }
}

#[test]
fn new_slabs_get_their_planted_shifts() {
    let made =
        Simulation { noise: 0.001, ..Simulation::shifted(&[50, 24, 8], 2, 3.0) }.run().unwrap();
    let [old, new] = [0..16, 16..24]
        .map(|levels| made.data.array().select(Mode::B, &Vec::from_iter(levels)).unwrap());
    let model =
        run(&old, &Spec::new(Method::Shifted(ShiftedOptions::new(ShiftedFamily::Cp(2))))).model;
    let (found, planted, own) = (
        predict(&model, new).unwrap().tables,
        made.truth.tables(&made.axes).unwrap(),
        model.tables().unwrap(),
    );
    for r in 0..2 {
        let partner = usize::from(
            recovery(named(&own, "C").subcols(r, 1), named(&planted, "C").subcols(1, 1)) > 0.999,
        );
        let truth = named(&planted, "shifts").col(partner);
        let origin = truth.subrows(0, 16).sum() / 16.0;
        (0..8).for_each(|j| {
            assert_near(named(&found, "shifts")[(j, r)], truth[16 + j] - origin, 0.02)
        });
    }
}

#[test]
fn other_axes_are_refused_and_another_order_is_not() {
    let axes = |labels: [u32; 3]| vec![Axis::default(), Axis::new("nm", labels), Axis::default()];
    let mut model = run(&p(), &Spec::new(Method::Cp { rank: 2 })).model;
    model.axes = axes([300, 310, 320]);
    let of = |data: Array, labels| predict(&model, Labelled::new(data, axes(labels)).unwrap());
    assert_eq!(
        of(p().select(Mode::B, &[2, 0, 1]).unwrap(), [320, 300, 310]),
        of(p(), [300, 310, 320])
    );
    assert!(of(p(), [300, 310, 325]).unwrap_err().to_string().contains("\"320\""));
    assert!(
        predict(&model, p().select(Mode::C, &[0, 1]).unwrap())
            .unwrap_err()
            .to_string()
            .contains("mode C has 2 levels")
    );
}

#[test]
fn known_concentrations_give_the_others_however_the_samples_were_prepared() {
    let [a, ..] = p_factors();
    let known = Mat::from_fn(3, 2, |i, r| a[(i, r)] * [0.1, 7.0][r]);
    let options = Predict {
        known: Some(Array::from_matrix(known.as_ref()).unwrap().into()),
        ..Predict::default()
    };
    let cases =
        (0..8).map(|flags| (Method::Cp { rank: 2 }, flags)).chain([(Method::tucker(&[2; 3]), 1)]);
    for (method, flags) in cases {
        let (mut spec, samples_if) = (Spec::new(method), |flag: u8| {
            Modes::Listed(Vec::from_iter((flags & flag > 0).then_some(Mode::A)))
        });
        (spec.normalize, spec.center, spec.scale) = (flags & 1 > 0, samples_if(2), samples_if(4));
        let found = run(&p(), &spec)
            .model
            .predict(&p().into(), None, &options, &Resources::default())
            .unwrap();
        let last: Vec<_> = named(&found.tables, "concentrations").row(3).iter().copied().collect();
        assert_all_near(&last, &[0.1, 28.0], 1e-6);
    }
}

#[test]
fn a_sample_that_hides_a_component_is_flagged() {
    let [a, _, c] = p_factors();
    let data = CpModel::new(&[a, mat![[1.0, 0.0], [2.0, 0.01], [0.0, 3.0]], c])
        .unwrap()
        .to_array()
        .unwrap();
    let found = predict(
        &run(&data, &Spec::new(Method::Cp { rank: 2 })).model,
        with(with(data, &[0, 2], f64::NAN), &[1, 0], f64::NAN),
    );
    assert_eq!(
        found.unwrap().samples.iter().map(|own| own.undetermined).collect::<Vec<_>>(),
        [true, false, false, false]
    );
}
