//! Cleaning, against arrays that were cleaned by hand.

use polyad::analysis::{
    Blank, Cleaning, Method, Pick, Predict, Resources, Scatter, ShiftedFamily, ShiftedOptions,
    Simulation, Spec, analyse,
};
use polyad::array::Axis;
use polyad::{Array, Folder, Labelled, Mode};

use crate::fixtures::*;

fn picks(text: &str) -> Vec<Pick> {
    text.split(',').map(|pick| pick.parse().unwrap()).collect()
}

fn labelled() -> Labelled<'static> {
    let axes = vec![
        Axis::new("sample", ["a", "B", "water", "d"]),
        Axis::new("nm", [300, 400, 610]),
        Axis::new("nm", [250, 300, 350]),
    ];
    Labelled::new(p(), axes).unwrap()
}

#[test]
fn levels_are_picked_by_label_range_and_position() {
    let (keep, drop) = (
        vec![(Mode::B, picks("350..")), (Mode::A, picks("@1..3"))],
        vec![(Mode::A, picks("b")), (Mode::C, picks("3e2"))],
    );
    let data = labelled();
    let by_hand = data
        .select(Mode::A, &[0, 2])
        .unwrap()
        .select(Mode::B, &[1, 2])
        .unwrap()
        .select(Mode::C, &[0, 2])
        .unwrap();
    assert_eq!(
        Cleaning { keep, drop, ..Cleaning::default() }.apply(&data, Mode::A).unwrap(),
        by_hand
    );
    for (wrong, cause) in [
        ("e", "no level labelled \"e\""),
        ("1..2", "in that range"),
        ("@5", "4 levels"),
        ("@1..4", "is left"),
    ] {
        let error = Cleaning { drop: vec![(Mode::A, picks(wrong))], ..Cleaning::default() }
            .apply(&data, Mode::A)
            .unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn values_go_missing_before_the_blank_is_subtracted() {
    let missing = ["3", "20.."].map(|text| text.parse().unwrap()).to_vec();
    let (cleaning, data) = (
        Cleaning { missing, blank: Some(Blank::Samples(picks("water"))), ..Cleaning::default() },
        labelled(),
    );
    let seen = p().map(|x| if x == 3.0 || x >= 20.0 { f64::NAN } else { x });
    let by_hand = |i: &[usize]| {
        seen.get(&[[0, 1, 3][i[0]], i[1], i[2]]).unwrap() - seen.get(&[2, i[1], i[2]]).unwrap()
    };
    assert_eq!(
        *cleaning.apply(&data, Mode::A).unwrap().array(),
        Array::from_fn(&[3, 3, 3], by_hand).unwrap()
    );
}

#[test]
fn scatter_is_cut_whichever_mode_is_the_emission() {
    // Water scatters light of 350 nm to 397 nm.
    let scatter = Scatter { rayleigh: [5.0, 10.0], raman: [4.0, 0.0], ..Scatter::default() };
    let (cleaning, data) = (Cleaning { scatter: Some(scatter), ..Cleaning::default() }, labelled());
    let cut = cleaning.apply(&data, Mode::A).unwrap().into_array();
    let cells = cut.slice(Mode::A, 1).unwrap().map(|x| f64::from(x.is_nan()));
    assert_eq!(cells.values(), [0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 1.0, 0.0]);
    let order = [Mode::A, Mode::C, Mode::B];
    let swapped = Labelled::new(
        p().permute(&order).unwrap(),
        order.map(|mode| data.axes()[mode.index()].clone()).to_vec(),
    )
    .unwrap();
    assert_eq!(*cleaning.apply(&swapped, Mode::A).unwrap().array(), cut.permute(&order).unwrap());
    assert!(cleaning.apply(&p().into(), Mode::A).unwrap_err().to_string().contains("wavelengths"));
}

#[test]
fn normalising_is_undone_in_the_scores() {
    let mut spec = Spec::new(Method::Cp { rank: 2 });
    let plain = run(&p(), &spec).model.tables().unwrap();
    spec.normalize = true;
    let normalised = run(&p(), &spec);
    assert_near(normalised.report.fit.sum_of_squares, 4.0, 1e-12);
    let scores = normalised.model.tables().unwrap()[0].values().to_owned();
    assert!(recovery(scores.as_ref(), plain[0].values()) > 1.0 - 1e-12);
    assert_near(scores.norm_l2(), plain[0].values().norm_l2(), 1e-8);
}

#[test]
fn a_stored_model_cleans_new_samples_as_it_did_its_own() {
    let made = Simulation {
        shape: vec![10, 36, 11],
        as_measured: true,
        ..Simulation::fluorescence(10, 2)
    }
    .run()
    .unwrap();
    let mut spec = Spec::new(Method::Cp { rank: 2 });
    spec.cleaning = Cleaning {
        blank: Some(Blank::Samples(picks("blank"))),
        scatter: Some(Scatter { rayleigh: [12.0; 2], ..Scatter::default() }),
        keep: vec![(Mode::B, picks("300..540"))],
        drop: vec![(Mode::A, picks("mix06"))],
        missing: Vec::new(),
    };
    (spec.normalize, spec.scale) = (true, Mode::C.into());
    let (analysis, place) =
        (analyse(&made.data, &spec, &Resources::default()).unwrap(), tempfile::tempdir().unwrap());
    polyad::save(&analysis, Folder::empty(place.path()).unwrap()).unwrap();
    let (model, new) =
        (polyad::load(place.path()).unwrap(), made.data.select(Mode::A, &[2, 5]).unwrap());
    let found = model.predict(&new, None, &Predict::default(), &Resources::default()).unwrap();
    let fitted = model.tables().unwrap()[0].values().to_owned();
    assert!(
        (named(&found.tables, "scores").row(0) - fitted.row(2)).norm_l2()
            < 1e-4 * fitted.row(2).norm_l2()
    );
    assert_eq!(found.samples.iter().map(|own| own.flagged).collect::<Vec<_>>(), [false, true]);
    assert_near(
        model
            .residuals(&made.data)
            .unwrap()
            .map(|x| x * x)
            .values()
            .iter()
            .filter(|x| !x.is_nan())
            .sum(),
        analysis.report.fit.loss,
        1e-9,
    );
}

#[test]
fn sources_shift_neither_along_names_nor_over_a_gap() {
    let (mut spec, peaks) = (
        Spec::new(Method::Shifted(ShiftedOptions::new(ShiftedFamily::Sfa(1)))),
        Simulation::shifted(&[8, 8], 1, 1.0).run().unwrap().data,
    );
    let samples_first = Labelled::new(
        peaks.array().clone(),
        vec![Axis::new("run", 'a'..='h'), Axis::new("s", (10..26).step_by(2))],
    )
    .unwrap();
    let refusal =
        |data, spec: &Spec| analyse(data, spec, &Resources::default()).unwrap_err().to_string();
    assert!(refusal(&samples_first, &spec).contains("A has names"));
    spec.cleaning.drop.push((Mode::A, picks("4")));
    assert!(refusal(&peaks, &spec).contains("only its ends"));
}
