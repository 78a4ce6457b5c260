use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::ArrayError;

/// One direction of an array. It prints and parses as a letter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Mode(usize);

impl Mode {
    /// The first mode.
    pub const A: Self = Self(0);
    /// The second mode.
    pub const B: Self = Self(1);
    /// The third mode.
    pub const C: Self = Self(2);
    /// The fourth mode.
    pub const D: Self = Self(3);

    /// The most modes of an array: one per letter.
    pub const LIMIT: usize = 26;

    /// Returns the mode at `index`, counting from 0.
    pub const fn new(index: usize) -> Self {
        Self(index)
    }

    /// Returns the mode's place, counting from 0.
    pub const fn index(self) -> usize {
        self.0
    }

    /// Returns the first `count` modes.
    pub fn all(count: usize) -> impl DoubleEndedIterator<Item = Self> + ExactSizeIterator + Clone {
        (0..count).map(Self)
    }

    /// Returns the mode's place among `modes` modes.
    ///
    /// # Errors
    ///
    /// If it is not among them.
    pub fn within(self, modes: usize) -> Result<usize, ArrayError> {
        if self.0 < modes { Ok(self.0) } else { Err(ArrayError::NoSuchMode { mode: self, modes }) }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match ('A'..='Z').nth(self.0) {
            Some(letter) => letter.fmt(f),
            None => self.0.saturating_add(1).fmt(f),
        }
    }
}

impl FromStr for Mode {
    type Err = ArrayError;

    fn from_str(text: &str) -> Result<Self, ArrayError> {
        match text.trim().to_ascii_uppercase().as_bytes() {
            [letter @ b'A'..=b'Z'] => Ok(Self(usize::from(letter - b'A'))),
            _ => Err(ArrayError::NotAMode(text.to_owned())),
        }
    }
}

impl TryFrom<String> for Mode {
    type Error = ArrayError;

    fn try_from(text: String) -> Result<Self, ArrayError> {
        text.parse()
    }
}

impl From<Mode> for String {
    fn from(mode: Mode) -> Self {
        mode.to_string()
    }
}
