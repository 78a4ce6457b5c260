//! The `polyad` command.

use std::process::ExitCode;
use std::time::Duration;

use polyad_cli::{Console, INTERRUPTED};

/// The system's allocator returns each large array to the kernel, and refits then spend a third of their time on
/// page faults.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let console = Console::default();
    let watched = console.clone();
    // Without a handler, Ctrl-C still ends the process, only less tidily.
    let _ = ctrlc::set_handler(move || {
        watched.interrupt();
        // A fit stops by itself. Reading a large file does not, and has nothing to tidy.
        std::thread::sleep(Duration::from_millis(500));
        watched.between_writes(|| std::process::exit(INTERRUPTED.into()));
    });
    polyad_cli::run(std::env::args_os(), &console).into()
}
