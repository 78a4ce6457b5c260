//! Grids, folders and MATLAB files give the array that was put in them, and damaged ones an error.

#![allow(clippy::unwrap_used, reason = "a failed step fails the test")]

use std::io::Write;

use polyad_array::{Array, Axis, Labelled, Order};
use polyad_io::{ReadOptions, Slices, read, read_bytes, stage_array};
use proptest::prelude::*;

fn parse(bytes: impl Into<Vec<u8>>) -> Result<Labelled<'static>, String> {
    read_bytes(bytes.into(), &ReadOptions::default())
        .map(|found| found.data)
        .map_err(|problem| problem.to_string())
}

fn cells(data: &Labelled<'_>) -> Vec<f64> {
    data.array().in_order(Order::C).into_values()
}

fn saved(name: &str, data: &Labelled<'_>) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    stage_array(&path, data.array(), data.axes()).unwrap().commit().unwrap();
    std::fs::read(path).unwrap()
}

fn matlab(body: &[u8]) -> Vec<u8> {
    [format!("{:124}\0\x01IM", "MATLAB 5.0 MAT-file").as_bytes(), body].concat()
}

fn element(kind: u32, body: &[u8]) -> Vec<u8> {
    [
        &kind.to_le_bytes(),
        &(body.len() as u32).to_le_bytes(),
        body,
        &vec![0; body.len().next_multiple_of(8) - body.len()],
    ]
    .concat()
}

fn variable(class: u8, shape: [u32; 2], contents: &[u8]) -> Vec<u8> {
    let flags = element(6, &[class, 0, 0, 0, 0, 0, 0, 0]);
    element(
        14,
        &[
            &flags[..],
            &element(5, shape.map(u32::to_le_bytes).as_flattened()),
            &element(1, b"X"),
            contents,
        ]
        .concat(),
    )
}

const LANDSCAPE: &str = ",250,260,270\n300,1.5,9,4\n310,2,7.25,6\n320,8,3,5\n";

#[test]
fn slices_read_alike_stacked_or_side_by_side() {
    let stacked = "tea\n,x,y\np,1,2\nq,3,4\n\njam\n,x,y\np,5,6\nq,7,8\n";
    let beside = ",tea,,jam,\n,x,y,x,y\np,1,2,5,6\nq,3,4,7,8\n";
    let expected: Vec<_> = (1..=8).map(f64::from).collect();
    for text in [stacked, beside] {
        let data = parse(text).unwrap();
        assert_eq!(
            (cells(&data), data.axes()[0].label(1)),
            (expected.clone(), "jam".to_owned()),
            "{text}"
        );
    }
    for (text, slices) in [
        ("1 2\n3 4\n5 6\n7 8\n", Slices::Stacked(2)),
        ("1 2 5 6\n3 4 7 8\n", Slices::SideBySide(2)),
    ] {
        let mut options = ReadOptions::default();
        options.slices = Some(slices);
        assert_eq!(cells(&read_bytes(text.into(), &options).unwrap().data), expected);
    }
}

#[test]
fn several_columns_of_values_are_a_last_mode() {
    let data = parse("judge,wine,sweet,sour\na,x,1,2\na,y,3,4\nb,x,5,6\nb,y,7,8\n").unwrap();
    assert_eq!(cells(&data), (1..=8).map(f64::from).collect::<Vec<_>>());
    assert_eq!((data.array().shape(), data.axes()[2].label(1).as_str()), (&[2, 2, 2][..], "sour"));
}

#[test]
fn samples_that_share_a_file_and_a_name_are_both_kept() {
    let text = "a_EX_250.00,,a_EX_260.00,,a_EX_250.00,,a_EX_260.00,,\n".to_owned()
        + &"Wavelength (nm),Intensity (a.u.),".repeat(4)
        + "\n300,1,300,2,300,7,300,8,\n310,3,310,4,310,9,310,10,\n320,5,320,6,320,11,320,12,\n\na_EX_250.00\nScan rate 600\n";
    let data = parse(text).unwrap();
    assert_eq!(data.axes()[0], Axis::new("sample", ["a", "a (2)"]));
    assert_eq!(cells(&data), (1..=12).map(f64::from).collect::<Vec<_>>());
}

#[test]
fn a_faulty_grid_is_refused_with_its_place() {
    for (text, place) in [
        (LANDSCAPE.replace("7.25", "OVER"), "line 3"),
        (LANDSCAPE.replace(",3,5\n", ""), "line 4"),
        (LANDSCAPE.replace("320", "310"), "line 4"),
        (LANDSCAPE.replace("1.5,9", "OVER,OVER"), "line 2"),
        (",x,y\np,#DIV/0!,#DIV/0!\nq,1,2\nr,4,3\n".to_owned(), "line 2"),
        ("nm,250,260\nunit,,\n300,(1),2\n310,3,(4)\n".to_owned(), "line 3"),
        (LANDSCAPE.replacen(",250", "nm,", 1), "column 2 has no label"),
        ("judge,x,y,z\np,1,OVER,2\nq,1,2,5\nr,4,3,6\n".to_owned(), "line 2"),
        (LANDSCAPE.replace("250", ""), "column 2 has no label"),
        (LANDSCAPE.replace("270", "Total"), "totals"),
        (",1.2,3.1,0.4\n1.5,2.5,0.5,1\n3.5,0.1,2,1\n0.7,4,1,2\n".to_owned(), "header or data"),
        (
            "s,em,ex,I\na,300,250,1.5\na,300,260,2.5\na,310,250,3.5\nb,300,250,1.1\nb,3".to_owned(),
            "line 6",
        ),
    ] {
        let message = parse(&*text).expect_err(&text);
        assert!(message.contains(place), "{text}{message}");
    }
}

#[test]
fn numbers_that_are_labels_are_told_from_data() {
    let gap = f64::NAN;
    let cases: [(&str, &[usize], &[f64]); 9] = [
        ("nan 1.2 3.1\n1.5 2.5 0.5\n3.5 0.1 2\n0.7 4 1\n", &[4, 3], &[gap, 1.2]),
        (
            "nan nan nan\n1.5 2.5 0.5\n3.5 0.1 2\n0.7 4 1\nnan nan nan\n",
            &[5, 3],
            &[gap, gap, gap, 1.5],
        ),
        ("nan 250 260 270\n300 1.5 2.5 0.5\n310 3.5 0.1 2\n", &[2, 3], &[1.5]),
        ("# 250,260,270\n4.6,1.2,3.3\n2.8,5.1,0.4\n4.9,2.2,7.5\n", &[3, 3], &[4.6]),
        ("250,260,270\n0.11,5.2,2.1\n0.25,3.3,7.4\n0.47,4.1,1.2\n", &[3, 3], &[0.11]),
        ("id,w,x\n17,1.5,2.5\n4,3.5,0.5\n23,2.5,1.5\n", &[3, 2], &[1.5]),
        (
            "em,300,300,310,310\nex,250,260,250,260\nsample,,,,\ns1,1.5,2.5,0.5,4.5\ns2,5.5,1.5,7.5,3.5\n",
            &[2, 2, 2],
            &[1.5, 2.5, 5.5],
        ),
        (
            "day,a,a,b,b\nex,250,260,250,260\ns1,1.5,2.5,0.5,4.5\ns2,5.5,1.5,7.5,3.5\n",
            &[2, 2, 2],
            &[1.5, 2.5, 5.5],
        ),
        ("# s1\n1 5\n3 2\n\n# s2\n4 1\n2 6\n", &[2, 2, 2], &[1.0, 5.0]),
    ];
    for (text, shape, first) in cases {
        let data = parse(text).unwrap_or_else(|message| panic!("{text}{message}"));
        assert_eq!(data.array().shape(), shape, "{text}");
        assert_eq!(format!("{:?}", &cells(&data)[..first.len()]), format!("{first:?}"), "{text}");
    }
}

#[test]
fn an_option_says_which_sides_have_labels() {
    for (sides, shape) in
        [("none", [3, 3]), ("rows", [3, 2]), ("columns", [2, 3]), ("both", [2, 2])]
    {
        let mut options = ReadOptions::default();
        options.labelled = Some(sides.parse().unwrap());
        let data = read_bytes("9,4,6\n1,8,2\n3,5,7\n".into(), &options).unwrap().data;
        assert_eq!((data.array().shape(), cells(&data).pop()), (&shape[..], Some(7.0)), "{sides}");
    }
}

#[test]
fn a_folder_is_a_sample_per_file_on_one_grid() {
    let folder = tempfile::tempdir().unwrap();
    let add = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    add("s10.csv", LANDSCAPE);
    add("s2.TXT", "Title\n\nnm;270;260;250\n320;5;3;8\n310;6;7,25;2\n300;4;9;1,5\n");
    add("README.md", "Two samples.");
    let data = read(folder.path(), &ReadOptions::default()).unwrap().data;
    assert_eq!(data.axes()[0], Axis::new("sample", ["s2", "s10"]));
    assert_eq!(cells(&data), cells(&parse(LANDSCAPE).unwrap()).repeat(2));

    add("s11.csv", &LANDSCAPE.replace("260", "265"));
    let message = read(folder.path(), &ReadOptions::default()).unwrap_err().to_string();
    assert!(message.contains("s11") && message.contains("265"), "{message}");
}

#[test]
fn promises_and_nesting_beyond_the_limits_are_refused() {
    let number = element(9, &1_f64.to_le_bytes());
    assert_eq!(cells(&parse(matlab(&variable(6, [1, 1], &number))).unwrap()), [1.0]);
    assert!(parse(matlab(&variable(6, [2_000_000_000; 2], &number))).is_err());
    assert!(parse(matlab(&variable(1, [2_000_000_000; 2], &[]))).is_err());
    let nested =
        (0..100).fold(variable(6, [1, 1], &number), |inner, _| variable(1, [1, 1], &inner));
    assert!(parse(matlab(&nested)).unwrap_err().contains("nested"));

    let mut stream = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    stream.write_all([14, 4_000_000_000].map(u32::to_le_bytes).as_flattened()).unwrap();
    assert!(
        parse(matlab(&element(15, &stream.finish().unwrap()))).unwrap_err().contains("expands")
    );
}

fn labelled_arrays() -> impl Strategy<Value = Labelled<'static>> {
    prop::collection::vec(2..5_usize, 2..5).prop_flat_map(|shape| {
        (prop::collection::vec(-1e9..1e9, shape.iter().product::<usize>()), "[a-zé=<]{1,5}")
            .prop_map(move |(values, word)| {
                let axes = shape
                    .iter()
                    .map(|&levels| {
                        Axis::new(&word, (0..levels).map(|level| format!("{word}{level}")))
                    })
                    .collect();
                Labelled::new(Array::new(values, &shape, Order::C).unwrap(), axes).unwrap()
            })
    })
}

proptest! {
    #[test]
    fn what_is_written_is_read(data in labelled_arrays(), name in "x\\.(mat|npz)") {
        let found = parse(saved(&name, &data)).unwrap();
        prop_assert_eq!((cells(&found), found.axes()), (cells(&data), data.axes()));
    }

    #[test]
    fn a_file_cut_short_never_gives_other_values(data in labelled_arrays(), name in "x\\.(mat|npz)", cut: prop::sample::Index) {
        let bytes = saved(&name, &data);
        if let Ok(found) = parse(&bytes[..8 + cut.index(bytes.len() - 8)]) {
            prop_assert_eq!(cells(&found), cells(&data));
        }
    }

    #[test]
    fn a_damaged_file_gives_a_sound_array_or_a_message(data in labelled_arrays(), place: prop::sample::Index, byte: u8, text: bool) {
        let mut bytes = if text { LANDSCAPE.into() } else { saved("x.mat", &data) };
        *place.get_mut(&mut bytes) = byte;
        match parse(bytes) {
            Ok(found) => prop_assert!(Axis::check_all(found.axes(), found.array().shape()).is_ok()),
            Err(message) => prop_assert!(message.len() > 10),
        }
    }

    #[test]
    fn a_grid_reads_alike_however_it_is_saved(
        rows in (2..7_usize).prop_flat_map(|width| prop::collection::vec(prop::collection::vec(-1e3..1e3_f64, width), 2..9)),
        separator in "[,;\t]", end in "\n|\r\n|\n\n", title in "|Run 3 of 5\n\n", corner in "|nm", comma: bool,
    ) {
        let line = |label: String, fields: Vec<String>| format!("{label}{separator}{}{end}", fields.join(&separator));
        let header = line(corner, (0..rows[0].len()).map(|j| (250 + 5 * j).to_string()).collect());
        let body: String = rows.iter().zip(300..).map(|(row, em)| line(format!("{em}.5"), row.iter().map(f64::to_string).collect())).collect();
        let body = if comma && separator != "," { body.replace('.', ",") } else { body };
        let data = parse(title + &header + &body).unwrap();
        prop_assert_eq!((cells(&data), data.axes()[0].label(1)), (rows.concat(), "301.5".to_owned()));
    }
}
