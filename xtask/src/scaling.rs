//! How time and memory grow with the array.

use std::hint::black_box;
use std::time::Instant;

use anyhow::Result;
use clap::Args;
use polyad::analysis::{
    Method, Resources, ShiftedFamily, ShiftedOptions, Simulation, Source, Spec, analyse,
};
use polyad::array::Shape;
use polyad::linalg::kernel::dot;

/// Fit CP at rank 10 to ever larger arrays, up to 500x500x400 (0.8 GB)
#[derive(Args)]
pub(crate) struct Scaling {
    /// The seed of the arrays
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Fit shifted Parafac to ever more and longer chromatograms instead
    #[arg(long)]
    shifted: bool,
}

impl Scaling {
    fn run_shifted(self) -> Result<()> {
        println!(
            "| time x samples x channels | seconds | µs per point and sample | loss over that of the truth |\n|---|--:|--:|--:|"
        );
        for shape in [[200, 50, 8], [2000, 50, 8], [200, 500, 8], [2000, 500, 8]] {
            let simulated =
                Simulation { seed: self.seed, ..Simulation::shifted(&shape, 3, 50.0) }.run()?;
            let spec = Spec::new(Method::Shifted(ShiftedOptions::new(ShiftedFamily::Cp(3))));
            let report = analyse(&simulated.data, &spec, &Resources::default())?.report;
            let signal = simulated.truth.to_array()?;
            let noise: f64 = signal
                .values()
                .iter()
                .zip(simulated.data.array().values())
                .map(|(s, x)| (x - s).powi(2))
                .sum();
            let (seconds, ratio) = (report.seconds.fit, report.fit.loss / noise);
            println!(
                "| {} | {seconds:.2} | {:.0} | {ratio:.3} |",
                Shape::from(&shape[..]),
                1e6 * seconds / (shape[0] * shape[1]) as f64
            );
        }
        Ok(())
    }

    pub(crate) fn run(self) -> Result<()> {
        if self.shifted {
            return self.run_shifted();
        }
        println!(
            "| array | seconds | ns per cell | passes | peak memory over array |\n|---|--:|--:|--:|--:|"
        );
        for side in [150, 250, 350, 500] {
            let shape = [side, side, side * 4 / 5];
            let source = Source::Cp { congruence: Some(0.5) };
            let data =
                Simulation { source, seed: self.seed, ..Simulation::cp(&shape, 10) }.run()?.data;
            let cells = data.array().values();
            let time_a_pass = |_| {
                let began = Instant::now();
                black_box(dot(cells, cells));
                began.elapsed().as_secs_f64()
            };
            let pass = (0..3).map(time_a_pass).fold(f64::INFINITY, f64::min);
            let spec = Spec::new(Method::Cp { rank: 10 });
            let seconds = analyse(&data, &spec, &Resources::default())?.report.seconds.fit;
            let memory = peak_bytes().map_or("unknown".to_owned(), |peak| {
                format!("{:.2}", peak / size_of_val(cells) as f64)
            });
            let (per_cell, passes) = (1e9 * seconds / cells.len() as f64, seconds / pass);
            println!(
                "| {} | {seconds:.3} | {per_cell:.1} | {passes:.0} | {memory} |",
                Shape::from(&shape[..])
            );
        }
        Ok(())
    }
}

/// Returns the most memory that this process has held, where the system is Linux.
fn peak_bytes() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes = status.split_once("VmHWM:")?.1.split_whitespace().next()?;
    Some(1024.0 * kilobytes.parse::<f64>().ok()?)
}
