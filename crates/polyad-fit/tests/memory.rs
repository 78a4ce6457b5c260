//! Peak memory, in a process of its own.

#![cfg(target_os = "linux")]

use polyad_array::{Array, Mode};
use polyad_fit::Cp;

/// A square matrix over the long mode would take 3.2 GB.
#[test]
fn a_long_mode_needs_little_memory() {
    let wave = |i: usize, r: f64| (r * i as f64 + 1.0).sin();
    let cell = |i: &[usize]| {
        [0.7, 1.9].map(|r| i.iter().map(|&i| wave(i, r)).product::<f64>()).iter().sum()
    };
    let fit = Cp::new(2).fit(&Array::from_fn(&[20_000, 4, 3], cell).unwrap()).unwrap();
    assert!(fit.summary().loss < 1e-15 && fit.model().factor(Mode::A).nrows() == 20_000);

    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let peak = status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap();
    assert!(peak.parse::<u64>().unwrap() < 100_000, "{peak} kB");
}
