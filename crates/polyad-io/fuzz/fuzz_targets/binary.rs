//! Any body after the header of a MATLAB or a NumPy file is read or refused.

#![no_main]

use polyad_io::{ReadOptions, read_bytes};

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let matlab = format!("{:124}\0\x01IM", "MATLAB 5.0 MAT-file");
    for header in [matlab.as_bytes(), b"\x93NUMPY"] {
        let _ = read_bytes([header, body].concat(), &ReadOptions::default());
    }
});
