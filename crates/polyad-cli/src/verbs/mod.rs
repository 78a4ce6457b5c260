//! A module per verb: its arguments, and what it does with them.

pub(crate) mod check;
pub(crate) mod compare;
pub(crate) mod convert;
pub(crate) mod export;
pub(crate) mod fit;
pub(crate) mod info;
pub(crate) mod predict;
pub(crate) mod rank;
pub(crate) mod select;
pub(crate) mod simplify;
pub(crate) mod simulate;
pub(crate) mod validate;

use std::path::Path;

use polyad::ArrayView;
use polyad::array::{Axis, Shape};
use serde::Serialize;
use serde_json::json;

use crate::Console;
use crate::failure::Failure;

/// A verb's result, for people and for scripts.
pub(crate) struct Answer {
    pub(crate) words: String,
    pub(crate) json: String,
}

impl Answer {
    fn new(words: String, facts: &impl Serialize) -> Result<Self, Failure> {
        let json = serde_json::to_string_pretty(facts)
            .map_err(|error| Failure::Failed(error.to_string()))?;
        Ok(Self { words, json })
    }
}

fn write_array(
    path: &Path,
    array: &ArrayView<'_>,
    axes: &[Axis],
    console: &Console,
) -> Result<Answer, Failure> {
    console.write_files(|| polyad::io::stage_array(path, array, axes)?.commit())?;
    let words = format!("wrote a {} array to {}", Shape::from(array.shape()), path.display());
    Answer::new(words, &json!({ "file": path.to_string_lossy(), "shape": array.shape() }))
}
