//! The tiny kernel beside TensorLy, in sweeps per second on one thread.

use std::time::Instant;

use anyhow::{Context, Result};
use polyad::fit::{Stopping, TinyCp};
use polyad::search::random_stream;
use polyad::theory::{Distribution, Format};

use super::cases::{Case, Origin};
use super::runners::Runners;

/// Formats of the published tables, from the smallest to the largest.
const FORMATS: [([usize; 3], usize); 5] =
    [([2, 2, 2], 1), ([3, 3, 2], 2), ([4, 3, 3], 3), ([5, 4, 2], 4), ([3, 3, 6], 4)];

pub(super) fn run(runners: &Runners, seed: u64) -> Result<()> {
    println!(
        "| array, rank | polyad, million sweeps/s | TensorLy, sweeps/s | ratio |\n|---|--:|--:|--:|"
    );
    let (random, file) = (&mut random_stream(seed, 0), runners.workshop.join("case.npy"));
    for (shape, rank) in FORMATS {
        let (format, mut sweeps, mut seconds) = (Format::general(shape), 0, 0.0);
        while seconds < 0.5 {
            let array = format.draw(Distribution::Uniform, random)?;
            let starts = (0..100)
                .map(|_| TinyCp::orthonormal_start(random, &shape, rank))
                .collect::<Result<Vec<_>, _>>()?;
            let began = Instant::now();
            let ends = TinyCp::new(Stopping::relative(1e-8).max_iterations(100_000))
                .run(&array, &starts)?;
            seconds += began.elapsed().as_secs_f64();
            sweeps += ends.iter().map(|end| end.iterations).sum::<usize>();
        }
        polyad::io::stage_array(
            &file,
            &format.draw(Distribution::Uniform, random)?,
            &vec![Default::default(); 3],
        )?
        .commit()?;
        let case = Case {
            name: "",
            origin: Origin::Real(""),
            model: "sweeps",
            rank: vec![rank],
            non_negative: false,
            samples_first: false,
        };
        let (ours, theirs) = (
            sweeps as f64 / seconds,
            runners.theirs(&case, &file, 0.0)?.first().context("no peer ran")?.seconds.recip(),
        );
        println!("| {format}, {rank} | {:.1} | {theirs:.0} | {:.0} |", 1e-6 * ours, ours / theirs);
    }
    Ok(())
}
