//! Running the starts of a search elsewhere.
//!
//! Only losses travel. A start is a function of its number and the seed, so the few that are refined are run again.

use std::fmt::Debug;
use std::ops::Range;

use crate::{Outcome, SearchError};

/// Where a start ended, without its point.
pub type Ending = Outcome<()>;

/// Runs starts here, by their numbers.
pub type Explore<'a> = &'a mut dyn FnMut(&[usize]) -> Result<Vec<Ending>, SearchError>;

/// Stands between a search and its starts.
pub trait Relay: Debug + Send + Sync {
    /// Returns the ending of each of `starts`, in order.
    ///
    /// # Errors
    ///
    /// As it sees fit; the search ends and passes the error on.
    fn endings(&self, starts: Range<usize>, here: Explore<'_>) -> Result<Vec<Ending>, SearchError>;
}
