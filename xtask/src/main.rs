//! Studies for researchers, and chores for polyad's developers: `cargo xtask --help`.

#![allow(clippy::print_stdout, clippy::print_stderr, reason = "its output is its product")]

mod bench;
mod reference;
mod scaling;
mod study;

use clap::Parser;

/// Studies, benchmarks and checks of polyad
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    Study(study::Studies),
    Bench(bench::Bench),
    Reference(reference::Reference),
    Scaling(scaling::Scaling),
}

fn main() -> std::process::ExitCode {
    let outcome = match Task::parse() {
        Task::Study(task) => task.run(),
        Task::Bench(task) => task.run(),
        Task::Reference(task) => task.run(),
        Task::Scaling(task) => task.run(),
    };
    u8::from(outcome.inspect_err(|error| eprintln!("error: {error:#}")).is_err()).into()
}
