//! Running work without the interpreter's lock, while the calling thread minds signals, progress and workers.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use polyad::analysis::{Resources, Workers};
use polyad::fit::{Control, Progress};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::errors::{Error, Result};

/// How often Ctrl-C is looked for.
const POLL: Duration = Duration::from_millis(50);

#[derive(Default, FromPyObject)]
pub(crate) struct Run {
    threads: Option<usize>,
    /// Called with how many pieces are done, and how many are planned.
    progress: Option<Py<PyAny>>,
    /// Called with a list of jobs, and returns their answers.
    workers: Option<Py<PyAny>>,
}

#[derive(Debug)]
enum Message {
    Progress(usize, usize),
    Jobs(Vec<Vec<u8>>, Sender<Vec<Vec<u8>>>),
    Ended,
}

#[derive(Debug)]
struct Caller(Sender<Message>);

impl Workers for Caller {
    fn run(&self, jobs: Vec<Vec<u8>>) -> std::result::Result<Vec<Vec<u8>>, String> {
        let (reply, answers) = mpsc::channel();
        let _ = self.0.send(Message::Jobs(jobs, reply));
        answers.recv().map_err(|error| error.to_string())
    }
}

/// Says that the work has ended, even by a panic.
struct Ending(Sender<Message>);

impl Drop for Ending {
    fn drop(&mut self) {
        let _ = self.0.send(Message::Ended);
    }
}

fn new_pool() -> Result<Arc<ThreadPool>> {
    Ok(Arc::new(ThreadPoolBuilder::new().build().map_err(Error::value)?))
}

/// A forked process has its parent's pool without the threads, so each process makes its own, and rayon's is never used.
fn shared_pool() -> Result<Arc<ThreadPool>> {
    static POOLS: Mutex<Vec<(u32, Arc<ThreadPool>)>> = Mutex::new(Vec::new());
    let (mut pools, process) =
        (POOLS.lock().unwrap_or_else(PoisonError::into_inner), std::process::id());
    if let Some((_, pool)) = pools.last().filter(|(owner, _)| *owner == process) {
        return Ok(pool.clone());
    }
    let pool = new_pool()?;
    pools.push((process, pool.clone()));
    Ok(pool)
}

/// Runs work that has no progress to tell and cannot be stopped.
pub(crate) fn detached<T: Send, E: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> std::result::Result<T, E> + Send,
) -> Result<T>
where
    Error: From<E>,
{
    let pool = shared_pool()?;
    Ok(py.detach(|| pool.install(work))?)
}

impl Run {
    /// An exception from a signal, `progress` or `workers` cancels the work, and is raised once that has stopped.
    pub(crate) fn watch<T: Send, E: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Resources) -> std::result::Result<T, E> + Send,
    ) -> Result<T>
    where
        Error: From<E>,
    {
        let ((sender, messages), mut control) = (mpsc::channel(), Control::default());
        if self.progress.is_some() {
            let sender = sender.clone();
            control.observe(move |progress| {
                if let Progress::Exploring { done, planned }
                | Progress::Repeating { done, planned } = progress
                {
                    let _ = sender.send(Message::Progress(done, planned));
                }
            });
        }
        let workers = self.workers.as_ref().map(|_| Arc::new(Caller(sender.clone())) as _);
        // Workers that are threads of this process need the shared pool, so the wait for them must not block it.
        let pool = if workers.is_some() { new_pool()? } else { shared_pool()? };
        let (cancel, resources) =
            (control.cancel.clone(), Resources { threads: self.threads, control, workers });
        let (mut result, mut raised) = (None, None);
        let (result_slot, raised_slot) = (&mut result, &mut raised);
        py.detach(move || {
            pool.in_place_scope(|scope| {
                scope.spawn(move |_| {
                    let _ending = Ending(sender);
                    *result_slot = Some(work(&resources));
                });
                loop {
                    let message = match messages.recv_timeout(POLL) {
                        Ok(Message::Ended) | Err(RecvTimeoutError::Disconnected) => break,
                        message => message.ok(),
                    };
                    if raised_slot.is_none() {
                        *raised_slot = Python::attach(|py| self.attend(py, message))
                            .inspect_err(|_| cancel.cancel())
                            .err();
                    }
                }
            });
        });
        match (raised, result) {
            (Some(error), _) => Err(<Error as From<PyErr>>::from(error)),
            (None, Some(result)) => Ok(result?),
            (None, None) => Err(Error::value("the work ended without a result")),
        }
    }

    fn attend(&self, py: Python<'_>, message: Option<Message>) -> PyResult<()> {
        match (message, &self.progress, &self.workers) {
            (Some(Message::Progress(done, planned)), Some(progress), _) => {
                drop(progress.call1(py, (done, planned))?)
            }
            (Some(Message::Jobs(jobs, reply)), _, Some(workers)) => {
                let jobs: Vec<_> = jobs.iter().map(|job| PyBytes::new(py, job)).collect();
                let answers: Vec<PyBackedBytes> = workers.call1(py, (jobs,))?.extract(py)?;
                let _ = reply.send(answers.iter().map(|answer| answer.to_vec()).collect());
            }
            _ => {}
        }
        py.check_signals()
    }
}
