//! Comparisons, against planted spectra.

use polyad::analysis::{Method, Resources, Simulation, Spec, analyse};
use polyad::array::Axis;
use polyad::{Array, Labelled, Mode};

use crate::fixtures::*;

#[test]
fn a_model_matches_itself_and_one_of_its_data_reflected() {
    for (spec, data) in every_kind() {
        let model = run(&data, &spec).model;
        let other = if spec.constraints.is_empty() {
            run(&data.map(|x| -x), &spec).model
        } else {
            model.clone()
        };
        let found = model.compare(&other).unwrap();
        assert!(found.matches.iter().all(|own| own.congruence > 0.999), "{spec:?}: {found:?}");
    }
}

#[test]
fn spectra_on_another_grid_find_their_components() {
    let recipe = |emissions| {
        Simulation { shape: vec![8, emissions, 12], ..Simulation::fluorescence(8, 3) }
            .run()
            .unwrap()
    };
    let (coarse, fine) = (recipe(29), recipe(100));
    let planted = fine.truth.tables(&fine.axes).unwrap();
    let spectra =
        Array::from_matrix(named(&planted, "B")).unwrap().select(Mode::B, &[2, 0]).unwrap();
    let reference = [(
        Mode::B,
        Labelled::new(spectra, vec![fine.axes[1].clone(), Axis::new("dye", ["x", "y"])]).unwrap(),
    )];
    let compared = |method| {
        analyse(&coarse.data, &Spec::new(method), &Resources::default())
            .unwrap()
            .model
            .compare_with(&reference)
            .unwrap()
    };
    let sources = compared(Method::Cp { rank: 3 }).matches;
    assert_eq!(
        sources.iter().map(|own| own.other.as_deref()).collect::<Vec<_>>(),
        [Some("y"), None, Some("x")]
    );
    let spans = compared(Method::tucker(&[3; 3])).matches;
    assert!(sources.iter().chain(&spans).all(|own| own.other.is_none() || own.congruence > 0.999));
}

#[test]
fn centring_and_scaling_do_not_hide_the_true_spectra() {
    let (mut spec, [_, b, _]) = (Spec::new(Method::Cp { rank: 2 }), p_factors());
    (spec.center, spec.scale) = (Mode::B.into(), Mode::B.into());
    let found = run(&p(), &spec)
        .model
        .compare_with(&[(Mode::B, Array::from_matrix(b.as_ref()).unwrap().into())])
        .unwrap();
    found.matches.iter().for_each(|own| assert_near(own.congruence, 1.0, 1e-9));
}
