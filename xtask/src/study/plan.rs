//! Everything that decides a study's records.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::Study;

/// A setting of a study, with its published value and that of `--quick`.
pub(super) struct Parameter {
    name: &'static str,
    values: [f64; 2],
    whole: bool,
}

impl Parameter {
    /// The most of anything that is counted.
    const MOST: f64 = 1e7;

    pub(super) fn count(name: &'static str, published: usize, quick: usize) -> Self {
        Self { name, values: [published as f64, quick as f64], whole: true }
    }

    pub(super) fn replicates(published: usize, quick: usize) -> Self {
        Self::count("replicates", published, quick)
    }

    pub(super) fn number(name: &'static str, value: f64) -> Self {
        Self { name, values: [value; 2], whole: false }
    }

    fn parse(&self, text: &str) -> Result<f64> {
        let allowed = |value: &f64| {
            (0.0..=Self::MOST).contains(value)
                && (!self.whole || (value.fract() == 0.0 && *value >= 1.0))
        };
        let kind = if self.whole { "a whole number from 1" } else { "a number from 0" };
        text.trim().parse().ok().filter(allowed).with_context(|| {
            format!("{} must be {kind} to {:e}, not {text:?}", self.name, Self::MOST)
        })
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.whole {
            write!(f, "{}={}", self.name, self.values[0])
        } else {
            write!(f, "{}={:?}", self.name, self.values[0])
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Parameters(BTreeMap<String, f64>);

impl Parameters {
    pub(super) fn new(study: &dyn Study, quick: bool, assignments: &[String]) -> Result<Self> {
        let known = study.parameters();
        let mut values: BTreeMap<_, _> =
            known.iter().map(|own| (own.name.to_owned(), own.values[usize::from(quick)])).collect();
        for assignment in assignments {
            let (name, text) = assignment.split_once('=').context("write --set NAME=VALUE")?;
            let parameter = known.iter().find(|own| own.name == name.trim());
            let parameter = parameter.with_context(|| {
                format!("{} has no parameter {name:?}, only {:?}", study.name(), values.keys())
            })?;
            values.insert(parameter.name.to_owned(), parameter.parse(text)?);
        }
        Ok(Self(values))
    }

    pub(super) fn number(&self, name: &str) -> Result<f64> {
        self.0
            .get(name)
            .copied()
            .with_context(|| format!("the study does not declare a parameter {name:?}"))
    }

    pub(super) fn count(&self, name: &str) -> Result<usize> {
        Ok(self.number(name)? as usize)
    }
}

/// One of some equal parts of a study, counting from 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Shard {
    pub(super) index: usize,
    pub(super) count: usize,
}

impl FromStr for Shard {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (index, count) =
            text.split_once('/').context("write the part and the number of parts, such as 2/8")?;
        let shard = Self { index: index.parse()?, count: count.parse()? };
        ensure!((1..=shard.count).contains(&shard.index), "the parts count from 1 to {count}");
        Ok(shard)
    }
}

/// What `parameters.json` holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Plan {
    pub(super) study: String,
    pub(super) seed: u64,
    pub(super) parameters: Parameters,
    pub(super) shard: Option<Shard>,
}

impl Plan {
    /// Returns each case and replicate to run. Shards take turns, so that each has its share of the slow cases.
    pub(super) fn jobs(&self, cases: usize) -> Result<Vec<(usize, usize)>> {
        let (replicates, Shard { index, count }) = (
            self.parameters.count("replicates")?,
            self.shard.unwrap_or(Shard { index: 1, count: 1 }),
        );
        Ok((0..cases * replicates)
            .skip(index - 1)
            .step_by(count)
            .map(|job| (job / replicates, job % replicates))
            .collect())
    }

    /// Returns the command that gives the same records.
    pub(super) fn command(&self) -> String {
        let settings: String = self
            .parameters
            .0
            .iter()
            .map(|(name, value)| {
                format!(" --set {name}={}", format!("{value:?}").trim_end_matches(".0"))
            })
            .collect();
        format!("cargo xtask study {} --seed {}{settings}", self.study, self.seed)
    }
}
