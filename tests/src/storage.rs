//! Result folders and stored models.

use std::fs;
use std::path::Path;

use polyad::analysis::{
    Analysis, Blank, IndscalOptions, Method, Modes, ShiftedFamily, ShiftedOptions, Simulation,
    Spec, TuckerOptions,
};
use polyad::array::Roles;
use polyad::{Array, Constraint, Error, Folder, Mode, Rotation, load, save};

use crate::fixtures::*;

fn analysis(shape: &[usize]) -> Analysis {
    let mut spec = Spec::new(Method::Cp { rank: 2 }).constrain(Mode::C, Constraint::Unimodal);
    (spec.center, spec.scale) = (Mode::A.into(), Modes::All);
    run(Simulation { missing: 0.05, ..Simulation::cp(shape, 2) }.run().unwrap().data.array(), &spec)
}

fn names(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> = folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}

#[test]
fn a_stored_model_comes_back_exactly() {
    let (folder, analysis) = (tempfile::tempdir().unwrap(), analysis(&[6, 5, 4]));
    save(&analysis, Folder::empty(folder.path()).unwrap()).unwrap();
    assert_eq!(load(folder.path()).unwrap(), analysis.model);
}

#[test]
fn an_exact_model_returns_the_data_in_their_own_units() {
    let mut spec = Spec::new(Method::Cp { rank: 2 });
    (spec.center, spec.scale) = (Mode::A.into(), Mode::B.into());
    let restored = run(&p(), &spec).model.fitted_in_original_units().unwrap();
    assert_all_near(restored.values(), p().values(), 1e-9);
}

#[test]
fn replacing_a_result_removes_our_files_and_no_others() {
    let folder = tempfile::tempdir().unwrap();
    save(&analysis(&[6, 5, 4, 3]), Folder::empty(folder.path()).unwrap()).unwrap();
    fs::write(folder.path().join("E.csv"), "mine").unwrap();
    assert!(matches!(Folder::empty(folder.path()), Err(Error::Occupied(_))));
    save(&analysis(&[6, 5, 4]), Folder::replacing(folder.path()).unwrap()).unwrap();
    assert_eq!(
        names(folder.path()),
        ["A.csv", "B.csv", "C.csv", "E.csv", "model.json", "summary.json"]
    );
}

#[test]
fn a_failed_save_leaves_the_earlier_result_whole() {
    let (folder, earlier) = (tempfile::tempdir().unwrap(), analysis(&[6, 5, 4]));
    save(&earlier, Folder::empty(folder.path()).unwrap()).unwrap();
    fs::create_dir(folder.path().join("D.csv")).unwrap();
    let before = (names(folder.path()), fs::read(folder.path().join("A.csv")).unwrap());
    assert!(save(&analysis(&[7, 5, 4, 3]), Folder::replacing(folder.path()).unwrap()).is_err());
    assert_eq!((names(folder.path()), fs::read(folder.path().join("A.csv")).unwrap()), before);
    assert_eq!(load(folder.path()).unwrap(), earlier.model);
}

#[test]
fn damaged_and_later_models_are_told_apart() {
    let folder = tempfile::tempdir().unwrap();
    save(&analysis(&[6, 5, 4]), Folder::empty(folder.path()).unwrap()).unwrap();
    let path = folder.path().join("model.json");
    let sound: serde_json::Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    let load_with = |pointer: &str, value: serde_json::Value| {
        let mut changed = sound.clone();
        *changed.pointer_mut(pointer).unwrap() = value;
        fs::write(&path, changed.to_string()).unwrap();
        load(&path)
    };
    assert!(matches!(
        load_with("/format_version", 99.into()),
        Err(Error::LaterFormat { found: 99, .. })
    ));
    assert!(matches!(
        load_with("/parameters/cp/0/1", vec![1.0].into()),
        Err(Error::Damaged { .. })
    ));
    assert!(matches!(load_with("/axes/0/labels", vec!["x"].into()), Err(Error::Damaged { .. })));
    assert!(matches!(load_with("/options/rank", 9.into()), Err(Error::Damaged { .. })));
}

#[test]
fn options_with_other_roles_than_the_parameters_are_refused() {
    for (spec, array) in every_kind() {
        let mut model = run(&array, &spec).model;
        model.check().unwrap();
        match &mut model.options.method {
            Method::Parafac2 { roles, .. } => roles.slabs = Mode::new(3),
            Method::Shifted(options) => options.roles.varying = Mode::new(3),
            _ => continue,
        }
        assert!(model.check().is_err(), "{spec:?}");
    }
}

#[test]
fn preprocessing_that_overflows_is_refused() {
    let mut spec = Spec::new(Method::Cp { rank: 1 });
    spec.normalize = true;
    let data = Array::from_fn(&[3, 4, 5], |_| 1e308).unwrap().into();
    let error = polyad::analysis::analyse(&data, &spec, &Default::default()).unwrap_err();
    assert!(error.to_string().contains("overflow"), "{error}");
}

#[test]
fn a_loss_that_overflows_is_stored_as_null() {
    let report = run(&p_prime().map(|x| x * 1e160), &Spec::new(Method::Cp { rank: 2 })).report;
    let json = serde_json::to_value(&report).unwrap();
    assert!(json["loss"].is_null());
    assert_near(
        json["explained_percent"].as_f64().unwrap(),
        100.0 * (1.0 - 0.887427 / 4233.0),
        1e-6,
    );
}

#[test]
fn every_kind_of_model_comes_back_exactly() {
    let data =
        with(Simulation::parafac2(&[12, 4, 5], 2).run().unwrap().data.into_array(), &[3], f64::NAN);
    let distances =
        Array::from_fn(&[5, 5, 3], |i| (i[0].abs_diff(i[1]) as f64).powf(0.5 + 0.2 * i[2] as f64))
            .unwrap();
    let tucker = TuckerOptions {
        rank: vec![Some(2), None, Some(2)],
        rotations: vec![Rotation::varimax(&[Mode::A])],
        ..TuckerOptions::default()
    };
    let methods = [
        (Method::Tucker(tucker), data.clone()),
        (Method::Parafac2 { rank: 2, roles: Roles::default() }, data.clone()),
        (
            Method::Pca { rank: 2, rotation: Some(Rotation::quartimax(&[])) },
            data.slice(Mode::B, 0).unwrap(),
        ),
        (
            Method::Indscal(IndscalOptions {
                rank: 2,
                dissimilarities: true,
                ..IndscalOptions::default()
            }),
            distances,
        ),
    ];
    for (method, data) in methods {
        let (folder, model) = (tempfile::tempdir().unwrap(), run(&data, &Spec::new(method)));
        save(&model, Folder::empty(folder.path()).unwrap()).unwrap();
        let loaded = load(folder.path()).unwrap();
        // Missing loadings are NaN, which equals nothing, so the models are compared as text.
        assert_eq!(format!("{loaded:?}"), format!("{:?}", model.model));
        assert_eq!(loaded.fitted_in_original_units().unwrap().shape(), data.shape());
    }
}

#[test]
fn an_input_in_the_folder_is_never_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let input = folder.path().join("A.csv");
    fs::write(&input, "mine").unwrap();
    let mut claimed = Folder::replacing(folder.path()).unwrap();
    claimed.protect(&input).unwrap();
    assert!(matches!(save(&analysis(&[6, 5, 4]), claimed), Err(Error::Protected(_))));
    assert_eq!(fs::read_to_string(input).unwrap(), "mine");
}

/// A file in `stored/` is never changed: every later release must open it. A new kind of model adds one, as
/// `POLYAD_STORE=1 cargo test` does for those that are missing.
#[test]
fn the_models_of_earlier_releases_open_and_give_the_same_numbers() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("stored");
    for (number, (mut spec, data)) in every_kind().into_iter().chain(rarer_kinds()).enumerate() {
        let path =
            folder.join(format!("{}-{number}-{}.json", polyad::FORMAT_VERSION, spec.method.name()));
        if std::env::var_os("POLYAD_STORE").is_some() && !path.exists() {
            spec.starts = Some(2);
            fs::write(path, polyad::to_json(&run(&data, &spec).model) + "\n").unwrap();
        }
    }
    let opened = names(&folder).into_iter().map(|name| {
        let model = load(&folder.join(&name)).unwrap();
        let (tables, fitted) = (model.tables().unwrap(), model.fitted_in_original_units().unwrap());
        let weighted = fitted
            .values()
            .iter()
            .zip(1..)
            .filter(|(x, _)| !x.is_nan())
            .map(|(x, n)| x * f64::from(n).sin());
        let tables: Vec<_> = tables.iter().map(|table| table.name()).collect();
        format!(
            "{name}: {:?}, {}, checksum {:.6}\n",
            fitted.shape(),
            tables.join(" "),
            weighted.sum::<f64>()
        )
    });
    insta::assert_snapshot!(opened.collect::<String>());
}

/// The options and preparations that leave something more in the file.
fn rarer_kinds() -> Vec<(Spec, Array)> {
    let peaks = Simulation::shifted(&[14, 5, 10], 1, 1.0).run().unwrap().data.into_array();
    let shifted = |family, change: fn(&mut ShiftedOptions)| {
        let mut options = ShiftedOptions::new(family);
        change(&mut options);
        (Spec::new(Method::Shifted(options)), peaks.clone())
    };
    let mut prepared = Spec::new(Method::Cp { rank: 2 })
        .constrain(Mode::B, Constraint::Smooth(0.5))
        .constrain(Mode::C, Constraint::Zeros(p_factors()[1].clone().into()));
    (prepared.normalize, prepared.center, prepared.scale) = (true, Mode::A.into(), Mode::B.into());
    prepared.cleaning.missing.push("26".parse().unwrap());
    prepared.cleaning.blank = Some(Blank::Samples(vec!["@2".parse().unwrap()]));
    vec![
        shifted(ShiftedFamily::Spatial(1), |_| {}),
        shifted(ShiftedFamily::Cp(1), |options| options.stretch = true),
        shifted(ShiftedFamily::Cp(1), |options| options.second_mode = Some(Mode::C)),
        shifted(ShiftedFamily::Tucker(vec![Some(2); 3]), |_| {}),
        (prepared, p_prime()),
    ]
}
