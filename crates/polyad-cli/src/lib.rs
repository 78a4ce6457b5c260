//! The `polyad` command as a function: arguments in, words out.
//!
//! ```
//! use polyad_cli::{Console, run};
//!
//! assert_eq!(run(["polyad", "--version"], &Console::default()), 0);
//! assert_eq!(run(["polyad", "info", "no-such-file.npy"], &Console::default()), 1);
//! assert_eq!(run(["polyad", "fit"], &Console::default()), 2);
//! ```

mod console;
mod failure;
mod input;
mod problem;
mod stored;
#[doc(hidden)]
pub mod summary;
mod verbs;

use std::ffi::OsString;

use clap::{Parser, Subcommand};

pub use self::console::Console;
pub use self::failure::INTERRUPTED;
use self::verbs::{
    Answer, check, compare, convert, export, fit, info, predict, rank, select, simplify, simulate,
    validate,
};

const EXAMPLES: &str = "\
Examples:
  polyad info eem.csv
  polyad fit cp eem.csv --rank 3 --nonneg all --out result
  polyad validate result eem.csv
  polyad predict result new.csv --out scored
  polyad export result --fitted fitted.npy";

/// Three-way component analysis: takes an array apart into its sources.
#[derive(Parser)]
#[command(name = "polyad", version, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    verb: Verb,
    /// Print the result as one JSON object
    #[arg(long, global = true, display_order = 100)]
    json: bool,
}

#[derive(Subcommand)]
enum Verb {
    Fit(Box<fit::Fit>),
    Select(Box<select::Select>),
    Validate(Box<validate::Validate>),
    Predict(Box<predict::Predict>),
    Compare(compare::Compare),
    Check(Box<check::Check>),
    Simplify(simplify::Simplify),
    Rank(rank::Rank),
    Info(info::Info),
    Convert(convert::Convert),
    Export(export::Export),
    Simulate(simulate::Simulate),
}

/// Runs a command line, whose first item is the program's name, and returns the exit code: 0 for a
/// result, 1 for a failure, 2 for a wrong call and [`INTERRUPTED`] after Ctrl-C.
pub fn run(
    arguments: impl IntoIterator<Item = impl Into<OsString> + Clone>,
    console: &Console,
) -> u8 {
    let arguments: Vec<OsString> = arguments.into_iter().map(Into::into).collect();
    let Arguments { verb, json } = match Arguments::try_parse_from(&arguments) {
        Ok(arguments) => arguments,
        Err(error) => {
            let _ = error.print();
            return if error.use_stderr() { failure::WRONG_CALL } else { 0 };
        }
    };
    let answer = match verb {
        Verb::Fit(verb) => verb.run(console, command_line(&arguments).as_deref()),
        Verb::Select(verb) => verb.run(console, command_line(&arguments).as_deref()),
        Verb::Validate(verb) => verb.run(console, command_line(&arguments).as_deref()),
        Verb::Predict(verb) => verb.run(console, command_line(&arguments).as_deref()),
        Verb::Compare(verb) => verb.run(console, command_line(&arguments).as_deref()),
        Verb::Check(verb) => verb.run(console),
        Verb::Simplify(verb) => verb.run(console),
        Verb::Rank(verb) => verb.run(console),
        Verb::Info(verb) => verb.run(),
        Verb::Convert(verb) => verb.run(console),
        Verb::Export(verb) => verb.run(console),
        Verb::Simulate(verb) => verb.run(console),
    };
    let print = |answer: Answer| console.print(if json { &answer.json } else { &answer.words });
    match answer.and_then(print) {
        Ok(()) => 0,
        Err(failure) => {
            console.note(&format!("error: {failure}"));
            failure.exit_code()
        }
    }
}

/// Returns the arguments as a POSIX shell takes them.
fn command_line(arguments: &[OsString]) -> Option<String> {
    let words: Vec<_> = arguments.iter().skip(1).map(|word| word.to_string_lossy()).collect();
    Some(format!("polyad {}", shlex::try_join(words.iter().map(AsRef::as_ref)).ok()?))
}
