//! Files as users save them give the array of a clean one, or a message that names the cause.

#![allow(clippy::unwrap_used, reason = "a failed step fails the test")]

use polyad_array::{Array, Axis, Labelled, Mode, Order, Table, mat};
use polyad_io::*;
use proptest::prelude::*;

const CLEAN: &str = "sample,nm,value\ntea,250,1.5\ntea,262.5,-2000\ncafé,250,\ncafé,262.5,0.004\n";

fn read_with(bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Labelled<'static>, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    read(file.path(), options)
        .map(|dataset| dataset.data)
        .map_err(|error| error.problem.to_string())
}

fn parse(bytes: impl AsRef<[u8]>) -> Result<Labelled<'static>, String> {
    read_with(bytes, &ReadOptions::default())
}

fn expected() -> Labelled<'static> {
    let array = Array::new(vec![1.5, -2000.0, f64::NAN, 0.004], &[2, 2], Order::C).unwrap();
    Labelled::new(
        array,
        vec![Axis::new("sample", ["tea", "café"]), Axis::new("nm", ["250", "262.5"])],
    )
    .unwrap()
}

fn npy(header: &str, data: &[u8]) -> Vec<u8> {
    [
        b"\x93NUMPY\x01\x00",
        &(header.len() as u16 + 1).to_le_bytes()[..],
        header.as_bytes(),
        b"\n",
        data,
    ]
    .concat()
}

fn npy_of(descr: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    npy(&format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}, }}"), data)
}

#[test]
fn usual_variants_of_a_long_table_read_alike() {
    let numbered = |header: &str| {
        let rows = CLEAN.lines().skip(1).enumerate().map(|(n, row)| format!("{n},{row}\n"));
        format!("{header}sample,nm,value\n{}", rows.collect::<String>())
    };
    let variants = [
        CLEAN.to_owned(),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', ",,\n,,,,\n\n"),
        CLEAN.replace(',', " , "),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', ";").replace('.', ","),
        CLEAN.replace(",\n", ",NA\n").replace(',', "   "),
        CLEAN.replace(",\n", ",#N/A\n").replace("-2000", "\"−2,000.0\"").replace("0.004", "4E-3"),
        CLEAN.replace("tea,262.5", "TEA,262.5").replace("café,250,\n", "café,250.0,NaN\n"),
        CLEAN.replace("café,250,\n", ""),
        CLEAN.replace("value\n", "value\n,(nm),counts\n"),
        format!("\u{feff}Drinks, measured in 2026\nOperator,,\n\n{CLEAN}# the end\n"),
        format!("sep=;\n{}", CLEAN.replace(',', ";")),
        "Value,sample,nm\n-2000,tea,262.5\n1.5,tea,250\n0.004,café,262.5\n".to_owned(),
        format!("Drinks,measured,today\n{CLEAN}"),
        CLEAN.replace("value\n", "value\n-,(nm),counts\n"),
        CLEAN.replace("value", "2020"),
        numbered(","),
        numbered(""),
    ];
    for variant in variants {
        assert_eq!(parse(&variant), Ok(expected()), "{variant}");
    }
    let utf16: Vec<u8> =
        format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(parse(utf16), Ok(expected()));
    assert_eq!(parse(CLEAN.chars().map(|c| c as u8).collect::<Vec<_>>()), Ok(expected()));
    assert_eq!(parse(CLEAN.split_once('\n').unwrap().1).unwrap().array(), expected().array());
}

#[test]
fn headers_are_told_from_data() {
    let body = "a,x,NA\na,y,2\nb,x,3\nb,y,4\n";
    let plain = parse(body).unwrap();
    assert_eq!((plain.array().get(&[1, 0]), plain.array().missing_count()), (Some(3.0), 1));
    assert_eq!(parse(format!("0,1,2\n{body}")).unwrap().array(), plain.array());
    let grouped = parse("dose,value\n\"1,000\",1.5\n500,2.5\n").unwrap();
    assert_eq!(grouped.axes()[0], Axis::new("dose", ["500", "1000"]));
}

#[test]
fn matrices_are_read_with_or_without_labels() {
    let mut options = ReadOptions::default();
    options.matrix = true;
    let layouts = [
        "0.1,7\n0.5,8\n",
        "V1,V2\n0.1,7\n0.5,8\n",
        ",0,1\n0,0.1,7\n1,0.5,8\n",
        "nm;240;250\n300;0,1;7\n310;0,5;8\n",
        "u,v\na,0.1,7\nb,0.5,8\n",
    ];
    for text in layouts {
        assert_eq!(
            read_with(text, &options).unwrap().array().unfold(Mode::A).unwrap(),
            mat![[0.1, 7.0], [0.5, 8.0]],
            "{text}"
        );
    }
}

#[test]
fn labels_that_only_look_alike_stay_apart() {
    let data = parse("gene,id,value\na,1.1,1\nA,1.1,2\na,1.10,3\nA,1.10,4\n").unwrap();
    assert_eq!(data.array().values(), [1.0, 3.0, 2.0, 4.0]);
}

#[test]
fn ambiguous_or_broken_tables_are_explained() {
    let cases = [
        (
            format!("{CLEAN}\ntea,250,9\n"),
            "line 7: the cell [\"tea\", \"250\"] already has a value, on line 2",
        ),
        (CLEAN.replace("-2000", "high"), "line 3: in column \"value\", taken for the values"),
        (CLEAN.replace("1.5", "high"), "line 2: in column \"value\""),
        (CLEAN.replace(",0.004\n", ""), "line 5: it has 2 fields where the table has 3"),
        (CLEAN.replace("tea,262", ",262"), "line 3: column \"sample\" has no label"),
        (CLEAN.replace(',', ";").replace("0.004", "0,004"), "another decimal mark"),
        (
            "a\tb\tvalue\n1\t1\t1,234\n1\t2\t987\n".to_owned(),
            "may be a decimal mark or group thousands",
        ),
        (format!("{CLEAN}Total,512,7\n"), "line 6: \"Total\" is no level of column \"sample\""),
        (CLEAN.replace("café,250", "café,NA"), "line 4: \"NA\" is no level of column \"nm\""),
        (format!("{CLEAN}tea,250.0,9\n"), "already has a value"),
        ("a;b;value\n1;1;148\n1;2;10.680\n".to_owned(), "may be a decimal mark or group thousands"),
        ("only words\nhere\n".to_owned(), "no table of numbers"),
        (String::new(), "no table of numbers"),
        ("MATLAB 5.0 MAT-file".to_owned(), "it ends within its header"),
    ];
    for (text, expected) in cases {
        let message = parse(&text).unwrap_err();
        assert!(message.contains(expected), "{text}: {message}");
    }
}

#[test]
fn a_column_that_follows_from_another_must_be_left_out_by_name() {
    let text = "donor,status,day,level\n7,ill,1,0.1\n7,ill,2,0.2\n9,well,1,0.3\n9,well,2,0.4\n";
    assert!(parse(text).unwrap_err().contains("column \"status\" follows from the other columns"));
    let mut options = ReadOptions::default();
    options.columns = vec!["DAY".into(), "1".into()];
    assert_eq!(read_with(text, &options).unwrap().array().values(), [0.1, 0.3, 0.2, 0.4]);
}

#[test]
fn every_real_numpy_type_is_read() {
    let cases: [(&str, &[u8], f64); 13] = [
        ("<f8", &2.5_f64.to_le_bytes(), 2.5),
        (">f8", &2.5_f64.to_be_bytes(), 2.5),
        ("<f4", &2.5_f32.to_le_bytes(), 2.5),
        ("<f2", &[0x00, 0x41], 2.5),
        ("<i8", &(-7_i64).to_le_bytes(), -7.0),
        (">i4", &(-7_i32).to_be_bytes(), -7.0),
        ("<i2", &(-13000_i16).to_le_bytes(), -13000.0),
        ("|i1", &[249], -7.0),
        ("<u8", &7_u64.to_le_bytes(), 7.0),
        ("<u4", &7_u32.to_le_bytes(), 7.0),
        ("<u2", &60000_u16.to_le_bytes(), 60000.0),
        ("|u1", &[249], 249.0),
        ("|b1", &[1], 1.0),
    ];
    for (descr, bytes, value) in cases {
        assert_eq!(
            parse(npy_of(descr, "(1,)", bytes)).unwrap().array().values(),
            [value],
            "{descr}"
        );
    }
    let fortran =
        npy("{'descr': '|u1', 'fortran_order': True, 'shape': (2, 3), }", &[1, 4, 2, 5, 3, 6]);
    assert_eq!(parse(fortran).unwrap().array().fibre(Mode::B, &[0]).unwrap(), [1.0, 2.0, 3.0]);
}

#[test]
fn unusable_numpy_files_are_explained() {
    let cases = [
        (npy_of("<f8", "(1000, 1000, 1000)", &[0; 8]), "too short for the 1000x1000x1000 array"),
        (npy_of("<f8", "(2,)", &[0; 15]), "too short"),
        (npy_of("<f8", "(99999999999, 99999999999)", &[]), "too many to hold"),
        (npy_of("<f8", "(3, 0)", &[]), "mode B has no levels"),
        (npy_of("<c16", "(1,)", &[0; 16]), "not one of real numbers"),
        (npy_of("|O", "(1,)", &[0; 16]), "not one of real numbers"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff{".to_vec(), "header is cut short"),
    ];
    for (bytes, expected) in cases {
        let message = parse(bytes).unwrap_err();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn tables_round_trip_and_formulas_stay_text() {
    let folder = tempfile::tempdir().unwrap();
    let (path, values) =
        (folder.path().join("A.csv"), mat![[0.1, 1e-300], [-2.0, 1.234], [3.0, 4.0]]);
    let axis = Axis::new("sample", ["=1+1", "-5", "a,b"]);
    stage_table(&path, &Table::loadings(Mode::A, &axis, values.as_ref()))
        .unwrap()
        .commit()
        .unwrap();
    let text = std::fs::read_to_string(&path).unwrap();
    assert_eq!(
        text,
        "sample,component 1,component 2\n'=1+1,0.1,1e-300\n-5,-2.0,1.234\n\"a,b\",3.0,4.0\n"
    );
    let back = read_table(&path).unwrap();
    assert_eq!((&back.axes()[0], back.array().unfold(Mode::A).unwrap()), (&axis, values));
}

#[test]
fn a_file_that_is_not_committed_leaves_no_trace() {
    let (folder, data) = (tempfile::tempdir().unwrap(), expected());
    drop(stage_array(&folder.path().join("x.npy"), data.array(), data.axes()).unwrap());
    assert!(stage_array(&folder.path().join("x.doc"), data.array(), data.axes()).is_err());
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

proptest! {
    #[test]
    fn arrays_round_trip_exactly(
        values in prop::collection::vec(prop_oneof![9 => any::<f64>(), 1 => Just(f64::NAN)], 24),
        order in prop_oneof![Just(Order::C), Just(Order::Fortran)],
        name in prop_oneof![Just("x.npy"), Just("x.CSV")],
    ) {
        let (folder, data) = (tempfile::tempdir().unwrap(), Labelled::from(Array::new(values, &[2, 3, 4], order).unwrap()));
        let path = folder.path().join(name);
        stage_array(&path, data.array(), data.axes()).unwrap().commit().unwrap();
        let back = read(&path, &ReadOptions::default()).unwrap().data;
        prop_assert_eq!(back.array(), data.array());
    }

    #[test]
    fn any_text_gives_an_array_or_a_message(text in "([a1,;\t \"#.-]{0,6}[\r\n]{1,2}){0,6}") {
        match parse(&text) {
            Ok(data) => prop_assert!(data.array().values().len() - data.array().missing_count() <= text.len()),
            Err(message) => prop_assert!(!message.is_empty()),
        }
    }
}
