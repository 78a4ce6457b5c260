//! The terminal: results, notes, the progress bar and interrupts.

use std::io::{self, IsTerminal, Write};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use polyad::Folder;
use polyad::analysis::Resources;
use polyad::array::Table;
use polyad::fit::{Cancel, Control, Progress};
use serde::Serialize;

use crate::failure::Failure;

/// Work that ends sooner than this shows no bar.
const PATIENCE: Duration = Duration::from_millis(300);

/// A running command's link to its user. Clones share their state, so a signal handler can hold one.
#[derive(Clone, Debug, Default)]
pub struct Console {
    cancel: Cancel,
    writing: Arc<Mutex<()>>,
}

impl Console {
    /// Returns a console that is interrupted when `cancel` is raised.
    pub fn stopped_by(cancel: Cancel) -> Self {
        Self { cancel, ..Self::default() }
    }

    /// Asks the command to stop without writing anything more.
    pub fn interrupt(&self) {
        self.cancel.cancel();
    }

    /// Runs `action` at a moment when no file is half written.
    pub fn between_writes<T>(&self, action: impl FnOnce() -> T) -> T {
        let _guard = self.writing.lock().unwrap_or_else(PoisonError::into_inner);
        action()
    }

    pub(crate) fn check_interrupt(&self) -> Result<(), Failure> {
        if self.cancel.is_cancelled() { Err(Failure::Interrupted) } else { Ok(()) }
    }

    /// Writes files, unless the user has interrupted. Once begun, it runs to its end.
    pub(crate) fn write_files<E: Into<Failure>>(
        &self,
        write: impl FnOnce() -> Result<(), E>,
    ) -> Result<(), Failure> {
        self.between_writes(|| self.check_interrupt().and_then(|()| write().map_err(Into::into)))
    }

    /// Writes a result's tables, page and summary, if the user asked for a folder.
    pub(crate) fn keep(
        &self,
        folder: Option<Folder>,
        tables: &[Table],
        page: impl FnOnce() -> Result<String, Failure>,
        summary: &impl Serialize,
    ) -> Result<(), Failure> {
        let Some(folder) = folder else { return Ok(()) };
        let page = page()?;
        self.write_files(|| folder.commit_with(tables, &page, summary))
    }

    /// Prints a result. A reader that has left, as `head` does, is no failure.
    pub(crate) fn print(&self, text: &str) -> Result<(), Failure> {
        match writeln!(io::stdout(), "{text}") {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(Failure::Failed(format!("cannot print the result: {error}")))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn note(&self, text: &str) {
        let _ = writeln!(io::stderr(), "{text}");
    }

    /// Runs an analysis. One that is interrupted has no result.
    pub(crate) fn run<T, E: Into<Failure>>(
        &self,
        threads: Option<usize>,
        work: impl FnOnce(&Resources) -> Result<T, E>,
    ) -> Result<T, Failure> {
        let result =
            self.with_progress(|control| work(&Resources { threads, control, workers: None }));
        self.check_interrupt()?;
        result.map_err(Into::into)
    }

    /// Runs a search that hears of interrupts and, on a terminal, shows a bar once it takes a while.
    fn with_progress<T>(&self, work: impl FnOnce(Control) -> T) -> T {
        let mut control = Control::default();
        control.cancel = self.cancel.clone();
        if !io::stderr().is_terminal() {
            return work(control);
        }
        let style = ProgressStyle::with_template("{spinner} {msg} {bar:30} {elapsed}");
        let bar = ProgressBar::with_draw_target(Some(1), ProgressDrawTarget::hidden())
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
            .with_message("fitting");
        let observed = bar.clone();
        control.observe(move |progress| match progress {
            Progress::Exploring { done, planned } => {
                observed.set_length(planned as u64);
                observed.set_position(done as u64);
                observed.set_message(format!("{done} of {planned} starts"));
            }
            Progress::Repeating { done, planned } => {
                observed.set_length(planned as u64);
                observed.set_position(done as u64);
                observed.set_message(format!("{done} of {planned}"));
            }
            Progress::Refining => observed.set_message("refining the best"),
            _ => {}
        });
        let (running, ended) = mpsc::channel::<()>();
        std::thread::scope(|scope| {
            scope.spawn(move || {
                if ended.recv_timeout(PATIENCE) == Err(mpsc::RecvTimeoutError::Timeout) {
                    bar.set_draw_target(ProgressDrawTarget::stderr());
                    bar.enable_steady_tick(Duration::from_millis(100));
                    let _ = ended.recv();
                    bar.finish_and_clear();
                }
            });
            let _running = running;
            work(control)
        })
    }
}
