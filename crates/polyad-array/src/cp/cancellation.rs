//! Components that nearly cancel each other.

use polyad_linalg::MatRef;
use serde::{Deserialize, Serialize};

/// Components whose cosine is beyond this, either way, count as nearly proportional. It is the usual
/// bound for calling a triple cosine degenerate.
const PROPORTIONAL: f64 = 0.85;

/// Components whose sum is much smaller than they are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CancellingGroup {
    /// The components, counting from 0.
    pub components: Vec<usize>,
    /// The most negative cosine between two of them.
    pub cosine: f64,
    /// The sum of squares of the components over that of their sum.
    pub growth: f64,
}

impl CancellingGroup {
    /// Measures a group, given the matrix of inner products between components. Components that the matrix
    /// lacks are dropped.
    pub fn of(mut components: Vec<usize>, inner: MatRef<'_, f64>) -> Self {
        components.retain(|&r| r < inner.nrows().min(inner.ncols()));
        components.sort_unstable();
        let pairs = || components.iter().flat_map(|&r| components.iter().map(move |&s| (r, s)));
        let parts: f64 = components.iter().map(|&r| inner[(r, r)]).sum();
        let whole: f64 = pairs().map(|pair| inner[pair]).sum();
        Self {
            cosine: pairs().map(|(r, s)| cosine(inner, r, s)).fold(1.0, f64::min),
            growth: parts / whole.max(f64::EPSILON * parts),
            components,
        }
    }
}

fn cosine(inner: MatRef<'_, f64>, r: usize, s: usize) -> f64 {
    inner[(r, s)] / inner[(r, r)].sqrt() / inner[(s, s)].sqrt()
}

/// Finds the groups of cancelling components, given the matrix of inner products between components.
pub fn cancelling_groups(inner: MatRef<'_, f64>) -> Vec<CancellingGroup> {
    let rank = inner.nrows().min(inner.ncols());
    let cosine = |r: usize, s: usize| cosine(inner, r, s);
    let opposed = |r: usize, s: usize| inner[(r, s)] < 0.0 && cosine(r, s) < -PROPORTIONAL;
    let mut groups: Vec<CancellingGroup> = Vec::new();
    for first in 0..rank {
        let grouped = groups.iter().any(|group| group.components.contains(&first));
        if grouped || !(first + 1..rank).any(|s| opposed(first, s)) {
            continue;
        }
        let mut components = vec![first];
        let joins = |members: &[usize], s: usize| {
            !members.contains(&s) && members.iter().any(|&r| cosine(r, s).abs() > PROPORTIONAL)
        };
        while let Some(next) = (0..rank).find(|&s| joins(&components, s)) {
            components.push(next);
        }
        groups.push(CancellingGroup::of(components, inner));
    }
    groups
}
