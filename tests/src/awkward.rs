//! Every model, option and verb on awkward arrays: each gives a right result, or an error that names its cause.

use polyad::analysis::{
    Analysis, AnalysisError, IndscalOptions, Method, Modes, Predict, Resources, ShiftedFamily,
    ShiftedOptions, Simulation, Spec, TuckerOptions, Validate, analyse_weighted, select,
};
use polyad::array::Roles;
use polyad::array::random::normal_array;
use polyad::fit::IndscalRoute;
use polyad::search::random_stream;
use polyad::{Array, Constraint, Labelled, Mat, Mode, Rotation, report};
use proptest::prelude::*;
use proptest::sample::select as one_of;

use crate::fixtures::*;

fn shifted(family: ShiftedFamily, flags: u8) -> Method {
    let mut options = ShiftedOptions::new(family);
    let is_on = |value: u8| flags % 8 == value;
    (options.whole_shifts, options.synchronous, options.pure, options.stretch) =
        (is_on(1), is_on(2), is_on(3), is_on(4));
    (options.unshifted, options.second_mode) = (usize::from(is_on(5)), is_on(6).then_some(Mode::C));
    Method::Shifted(options)
}

/// A method, and the number of modes that it takes.
fn methods() -> impl Strategy<Value = (Method, usize)> {
    (0..10, 1..4_usize, any::<u8>()).prop_map(|(kind, rank, flags)| {
        let is_on = |bit: u8| flags >> bit & 3 == 0;
        let ranks = vec![Some(rank), (!is_on(0)).then_some(rank), Some(rank)];
        match kind {
            0 | 1 => (Method::Cp { rank }, 3 + usize::from(is_on(0))),
            2 => (Method::Pca { rank, rotation: is_on(0).then(|| Rotation::varimax(&[])) }, 2),
            3 => {
                let rotations = Vec::from_iter(is_on(6).then(|| Rotation::quartimax(&[])));
                (
                    Method::Tucker(TuckerOptions {
                        rank: ranks,
                        hosvd: is_on(2),
                        non_negative_core: is_on(4),
                        rotations,
                        core_pattern: None,
                    }),
                    3,
                )
            }
            4 => {
                let route = if is_on(0) { IndscalRoute::ThroughCp } else { IndscalRoute::Direct };
                (
                    Method::Indscal(IndscalOptions {
                        rank,
                        route,
                        subjects: None,
                        dissimilarities: is_on(2),
                    }),
                    3,
                )
            }
            5 => (Method::Parafac2 { rank, roles: Roles::default() }, 3),
            6 => (shifted(ShiftedFamily::Sfa(rank), flags), 2),
            7 => (shifted(ShiftedFamily::Cp(rank), flags), 3),
            8 => (shifted(ShiftedFamily::Tucker(ranks), flags), 3),
            _ => (shifted(ShiftedFamily::Spatial(rank), flags), 3),
        }
    })
}

/// How a cell is spoiled, given its index and its value.
const FAULTS: [fn(&[usize], f64) -> f64; 11] = [
    |_, x| x,
    |_, x| x.abs(),
    |_, _| 3.0,
    |i, x| if i[0] == 0 { 0.0 } else { x },
    |i, x| if i[1] == 0 { 5.0 } else { x },
    |i, x| if i[1] == 0 { f64::NAN } else { x },
    |i, x| if i[i.len() - 1] == 0 { f64::NAN } else { x },
    |_, x| if x.abs() < 1.0 { f64::NAN } else { x },
    |i, _| f64::from(i.iter().sum::<usize>() == 0),
    |i, x| if i[0] == 0 { 1e12 * x } else { x },
    |i, x| if i.iter().sum::<usize>() == 1 { f64::INFINITY } else { x },
];

fn cases() -> impl Strategy<Value = (Spec, Array, Option<Array>)> {
    let (lengths, scale) = (
        prop::array::uniform4(one_of(&[1, 2, 4, 5, 7, 7])),
        one_of(&[1.0, 1.0, -1.0, 1e-300, 1e-160, 1e160, 1e290]),
    );
    let options = (0..12, 0..3_usize, 0..12);
    (methods(), lengths, one_of(&FAULTS), scale, options, any::<u64>()).prop_map(
        |((method, modes), mut lengths, fault, scale, (constraint, place, preparing), seed)| {
            let is_symmetric = matches!(method, Method::Indscal(_));
            lengths[1] = lengths[usize::from(!is_symmetric)];
            let (shape, mode) = (&lengths[..modes], Mode::new(place % modes));
            let draws = normal_array(&mut random_stream(seed, 0), shape).unwrap();
            let cell = |i: &[usize]| {
                let mut index = i.to_vec();
                index[..usize::from(is_symmetric) * 2].sort_unstable();
                scale * fault(&index, draws.get(&index).unwrap())
            };
            let mut spec = Spec::new(method);
            let pattern = |columns| {
                Mat::from_fn(shape[mode.index()], columns, |i, r| f64::from(i != r + 1)).into()
            };
            let constraints = [
                Constraint::NonNegative,
                Constraint::Orthogonal,
                Constraint::Unimodal,
                Constraint::Smooth(2.0),
                Constraint::Zeros(pattern(2)),
                Constraint::Subspace(pattern(3)),
                Constraint::Fixed(pattern(2)),
            ];
            spec.constraints
                .extend(constraints.get(constraint as usize).map(|own| (mode.into(), own.clone())));
            spec.constraints
                .extend((constraint == 7).then_some((Modes::All, Constraint::NonNegative)));
            let mode_if = |is_on: bool| Modes::Listed(Vec::from_iter(is_on.then_some(mode)));
            (spec.center, spec.scale, spec.normalize) =
                (mode_if(preparing == 0), mode_if(preparing == 1), preparing == 2);
            (spec.starts, spec.max_iterations) = (Some(2), Some(30));
            (
                spec,
                Array::from_fn(shape, cell).unwrap(),
                (preparing == 3 && !is_symmetric).then(|| random_weights(shape, seed)),
            )
        },
    )
}

/// An error from deep inside, about a value that is not finite, names no cause.
#[track_caller]
fn sound<T>(result: Result<T, AnalysisError>) -> Option<T> {
    let message = result.as_ref().err().map(ToString::to_string).unwrap_or_default();
    assert!(!message.contains("not finite") && !message.contains("not all finite"), "{message}");
    result.ok()
}

fn assert_right(found: &Analysis, data: &Labelled<'_>, weights: Option<&Array>) {
    let (model, fit, mut seen) = (&found.model, &found.report.fit, data.array().view());
    weights.iter().for_each(|weights| seen.mask(weights).unwrap());
    let seen = Labelled::from(seen);
    let prepared = model.prepared(&seen).unwrap();
    let [cells, fitted] = [&prepared, &model.fitted().unwrap()]
        .map(|own| own.map(|x| x / prepared.magnitude().unwrap()));
    let left =
        100.0 * loss_of(&fitted, &cells, weights) / loss_of(&cells.map(|_| 0.0), &cells, weights);
    assert_near(fit.explained_percent, 100.0 - left, 1e-4 * left.max(1.0));
    assert_eq!(model.residuals(&seen).unwrap().missing_count(), prepared.missing_count());
    assert_eq!(
        format!("{:?}", polyad::from_json(polyad::to_json(model).as_bytes(), "".into()).unwrap()),
        format!("{model:?}")
    );
}

fn examine(spec: &Spec, array: Array, weights: Option<&Array>) {
    let (data, resources) = (Labelled::from(array), Resources::default());
    let mut pages = Vec::from_iter(
        sound(select(&data, weights, spec, &resources))
            .map(|own| report::selection::to_page(&own, 0, None)),
    );
    if let Some(found) = sound(analyse_weighted(&data, weights, spec, &resources)) {
        assert_right(&found, &data, weights);
        let (model, options) = (
            &found.model,
            Validate {
                splits: Some(1),
                jackknife: Some(true),
                bootstrap: Some(3),
                level: Some(0.5),
                ..Validate::default()
            },
        );
        pages.push(report::of_fit(&found, &data, weights, None).unwrap());
        pages.push(report::prediction::to_page(
            &model.predict(&data, weights, &Predict::default(), &resources).unwrap(),
            0,
            None,
        ));
        pages.push(
            report::validation::to_page(
                &model.validate(&data, weights, &options, &resources).unwrap(),
                model,
                None,
            )
            .unwrap(),
        );
        pages.extend(
            sound(model.compare(model)).map(|own| report::comparison::to_page(&own, 0, None)),
        );
    }
    for page in pages {
        let wrong = ["NaN", "inf ", "inf<"].into_iter().find_map(|word| page.find(word));
        assert_eq!(
            wrong.map(|at| &page[page.floor_char_boundary(at.saturating_sub(80))..at]),
            None
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, max_shrink_iters: 0, ..ProptestConfig::default() })]

    #[test]
    fn every_case_has_a_right_result_or_a_named_cause((spec, array, weights) in cases()) {
        examine(&spec, array, weights.as_ref());
    }
}

#[test]
fn work_beyond_the_memory_is_refused_before_it_is_tried() {
    let long = with(Array::from_fn(&[1_000_000, 2, 2], |_| 1.0).unwrap(), &[0, 0, 0], f64::NAN);
    let fit = analyse_weighted(
        &long.into(),
        None,
        &Spec::new(Method::Cp { rank: 500 }),
        &Resources::default(),
    );
    assert!(matches!(fit, Err(AnalysisError::Memory { .. })));
    assert!(Simulation::cp(&[1 << 20; 3], 2).run().unwrap_err().to_string().contains("too large"));
}
