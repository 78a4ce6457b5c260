//! The arguments of the verbs that fit a model, and what they name.

use clap::Args;
use polyad::analysis::Spec;
use polyad::{Array, Folder, Labelled};

use super::method::{ModelName, ModelOptions, RankEntry};
use super::{Problem, SearchOptions};
use crate::Console;
use crate::failure::Failure;
use crate::input::{Destination, Input};

#[derive(Args)]
pub(crate) struct Request {
    /// The model
    #[arg(ignore_case = true)]
    model: ModelName,
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    problem: Problem,
    #[command(flatten)]
    search: SearchOptions,
    #[command(flatten)]
    options: ModelOptions,
}

pub(crate) struct Job {
    pub(crate) data: Labelled<'static>,
    pub(crate) weights: Option<Array>,
    pub(crate) spec: Spec,
    pub(crate) threads: Option<usize>,
    pub(crate) folder: Option<Folder>,
}

impl Request {
    /// Claims the folder first, so that no work is done for a result that cannot be saved.
    pub(crate) fn read(self, rank: &[RankEntry], console: &Console) -> Result<Job, Failure> {
        let folder = self.destination.claim(self.problem.files().chain(self.input.files()))?;
        let data = self.input.read_aloud(console)?;
        let method = self.options.method(self.model, rank, data.array().modes())?;
        let complete = |method: &mut _, kept: &Labelled<'_>| self.options.read_files(method, kept);
        let (mut spec, weights) = self.problem.read(&self.input, &data, method, complete)?;
        self.search.apply(&mut spec);
        Ok(Job { data, weights, spec, threads: self.search.threads, folder })
    }
}
