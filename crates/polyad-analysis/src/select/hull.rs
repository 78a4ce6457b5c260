//! The elbow of fit against the number of components (Ceulemans and Kiers 2006).

use super::{Candidate, Choice};
use crate::Rank;

/// An elbow is clear if its ratio of slopes is so many times that of the next.
const CLEAR: f64 = 1.5;

fn total(candidate: &Candidate) -> usize {
    match &candidate.rank {
        Rank::Components(rank) => *rank,
        Rank::PerMode(ranks) => ranks.iter().sum(),
    }
}

/// Returns whether `larger` explains more than `smallest` and noise together would. A parameter that is fitted to
/// noise gains no more residual variances than about the number of modes.
fn beats_chance(smallest: &Candidate, larger: &Candidate, shape: &[usize], cells: usize) -> bool {
    let parameters = |candidate: &Candidate| {
        let Rank::PerMode(ranks) = &candidate.rank else { return 0.0 };
        let loadings =
            ranks.iter().zip(shape).map(|(rank, levels)| rank * levels.saturating_sub(*rank));
        (loadings.sum::<usize>() + ranks.iter().product::<usize>()) as f64
    };
    let (added, freedom) =
        (parameters(larger) - parameters(smallest), cells as f64 - parameters(larger));
    let gain = larger.explained_percent - smallest.explained_percent;
    let left = (100.0 - larger.explained_percent).max(1e-9);
    gain * freedom > (shape.len() + 1) as f64 * added * left
}

/// Keeps the best candidate of each total, and chooses where their upper convex hull bends most. `cells` counts those
/// that are observed.
pub(super) fn elbow(candidates: &mut Vec<Candidate>, shape: &[usize], cells: usize) -> Choice {
    candidates.sort_by(|a, b| {
        total(a).cmp(&total(b)).then(b.explained_percent.total_cmp(&a.explained_percent))
    });
    candidates.dedup_by_key(|candidate| total(candidate));
    // The smallest size has no slope before it, so the hull cannot choose it.
    if let [smallest, larger @ ..] = &candidates[..]
        && !larger.is_empty()
        && !larger.iter().any(|larger| beats_chance(smallest, larger, shape, cells))
    {
        let reason = "No larger size gains more than it would from noise.".to_owned();
        return Choice { index: 0, reasons: vec![reason], doubts: Vec::new() };
    }
    let slope = |from: usize, to: usize| {
        let (from, to) = (&candidates[from], &candidates[to]);
        // Gains within rounding are all alike.
        ((to.explained_percent - from.explained_percent) / (total(to) - total(from)) as f64)
            .max(1e-9)
    };
    let mut hull: Vec<usize> = Vec::new();
    for next in 0..candidates.len() {
        while matches!(hull[..], [.., a, b] if slope(a, b) <= slope(b, next)) {
            hull.pop();
        }
        hull.push(next);
    }
    let mut bends: Vec<_> = hull
        .windows(3)
        .map(|three| (three[1], slope(three[0], three[1]) / slope(three[1], three[2])))
        .collect();
    // Past the last size, a component could gain no more than is left.
    let last = hull.windows(2).last().map(|two| {
        (two[1], slope(two[0], two[1]) / (100.0 - candidates[two[1]].explained_percent).max(1e-9))
    });
    bends.extend(last.filter(|&(_, ratio)| ratio > 1.0));
    bends.sort_by(|a, b| b.1.total_cmp(&a.1));
    let Some(&(index, ratio)) = bends.first() else {
        let gains = matches!(&candidates[..], [first, .., last] if last.explained_percent > first.explained_percent + 1e-6);
        let doubt = "The fit shows no elbow among these sizes.".to_owned();
        return Choice {
            index: if gains { candidates.len() - 1 } else { 0 },
            reasons: Vec::new(),
            doubts: vec![doubt],
        };
    };
    let reason = format!(
        "A component gains {ratio:.1} times as much up to {} as beyond it.",
        candidates[index].rank
    );
    let rival = bends.get(1).filter(|(_, other)| CLEAR * other > ratio);
    let doubt = rival.map(|&(other, ratio)| {
        format!("{} is almost as clear an elbow, at {ratio:.1} times.", candidates[other].rank)
    });
    let faint = || (ratio < CLEAR).then(|| "That is a faint elbow.".to_owned());
    let doubt = doubt.or_else(faint);
    let is_last =
        index + 1 == candidates.len() && candidates[index].explained_percent < 100.0 - 1e-6;
    let further =
        is_last.then(|| "It is the largest size of the scan, so scan further.".to_owned());
    Choice { index, reasons: vec![reason], doubts: doubt.into_iter().chain(further).collect() }
}
