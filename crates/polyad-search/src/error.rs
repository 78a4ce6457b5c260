use crate::Search;

/// A setting of a search that cannot be used.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum SearchError {
    /// A tolerance is negative or not finite.
    #[error("the tolerance must be a finite number, 0 or more, not {0}")]
    InvalidTolerance(f64),
    /// The iteration limit is zero.
    #[error("the iteration limit must be at least 1")]
    NoIterations,
    /// The number of starts is zero or past the limit.
    #[error("the number of starts must be from 1 to {max}, not {0}", max = Search::MAX_STARTS)]
    InvalidStarts(usize),
    /// A [`Relay`](crate::Relay) gave no endings.
    #[error("{0}")]
    Relay(String),
}
