//! Any text is read or refused, under each layout that an option can ask for.

#![no_main]

use polyad_io::{ReadOptions, Slices, read_bytes};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut options = ReadOptions::default();
    match bytes.len() % 8 {
        0 => options.matrix = true,
        1 => options.slices = Some(Slices::Stacked(2)),
        2 => options.slices = Some(Slices::SideBySide(2)),
        _ => {}
    }
    let _ = read_bytes(bytes.to_vec(), &options);
});
