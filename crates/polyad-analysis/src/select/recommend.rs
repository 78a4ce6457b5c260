//! Weighing the evidence on each number of components.

use super::{Candidate, Choice};
use crate::validate::split_half::REPLICATED;

/// A gain on the held-out cells counts if it is so many standard errors.
const SIGNIFICANT: f64 = 3.0;

/// A fit that leaves less than this percentage is perfect.
const PERFECT: f64 = 1e-6;

/// Below this, two halves give different components.
const UNREPLICATED: f64 = 0.85;

/// From here on, a core is nearly diagonal (Bro and Kiers 2003).
const CONSISTENT: f64 = 90.0;

/// Below this, it is not diagonal at all.
const INCONSISTENT: f64 = 50.0;

const NO_HALVES: &str = "Halves of the samples are not compared: they are too small to judge, \
                         or the model has no fixed components.";

impl Candidate {
    /// Without held-out cells, the fit alone has to say.
    fn improves_on(&self, smaller: &Self) -> bool {
        let gains: Vec<_> =
            smaller.errors.iter().zip(&self.errors).map(|(before, after)| before - after).collect();
        let spread = gains.iter().map(|gain| gain * gain).sum::<f64>().sqrt();
        // A narrow component gains in too few cells to be significant, however much it gains there.
        let halves = |figure: fn(&Self) -> Option<f64>| {
            figure(self)
                .zip(figure(smaller))
                .is_some_and(|(own, other)| 100.0 - own < 0.5 * (100.0 - other))
        };
        let is_large =
            halves(|own| own.held_out_percent) && halves(|own| Some(own.explained_percent));
        smaller.explained_percent < 100.0 - PERFECT
            && (gains.is_empty() || is_large || gains.iter().sum::<f64>() > SIGNIFICANT * spread)
    }

    fn is_confirmed(&self) -> bool {
        self.split_half >= Some(REPLICATED) || self.core_consistency >= Some(CONSISTENT)
    }

    /// Returns what speaks against it. Components that replicate are real even if they interact or cancel.
    fn objection(&self) -> Option<String> {
        match (self.split_half, self.core_consistency) {
            (Some(similarity), _) if similarity >= REPLICATED => None,
            _ if self.degenerate => Some("its components cancel each other".to_owned()),
            (_, Some(consistency)) if consistency >= CONSISTENT => None,
            (Some(similarity), _) if similarity < UNREPLICATED => {
                Some(format!("its halves agree to only {similarity:.2}"))
            }
            (_, Some(consistency)) if consistency < INCONSISTENT => {
                Some(format!("its core consistency is below {INCONSISTENT}"))
            }
            _ => None,
        }
    }
}

/// Chooses the largest rank that predicts better than every smaller one and has nothing against it.
pub(super) fn by_evidence(candidates: &[Candidate]) -> Choice {
    let predicts = |index: &usize| {
        candidates[..*index].iter().all(|smaller| candidates[*index].improves_on(smaller))
    };
    let predicting: Vec<_> = (0..candidates.len()).filter(predicts).collect();
    // Past a rank with something against it, lack of evidence is not enough.
    let is_sound = |index: &usize| candidates[*index].objection().is_none();
    let is_acceptable = |index: &usize| {
        is_sound(index)
            && (candidates[*index].is_confirmed() || (1..*index).all(|smaller| is_sound(&smaller)))
    };
    let index = predicting.iter().copied().rfind(is_acceptable).unwrap_or(0);
    let (chosen, rank) = (&candidates[index], index + 1);

    let (mut reasons, mut doubts) = (Vec::new(), Vec::new());
    match chosen.held_out_percent {
        Some(percent) if index > 0 => reasons.push(format!(
            "Rank {rank} predicts held-out cells better than smaller ones: {percent:.2} %."
        )),
        Some(percent) if percent > 0.0 => {
            reasons.push(format!("Rank 1 predicts {percent:.2} % of held-out cells."))
        }
        Some(_) => {
            doubts.push("Even rank 1 predicts nothing, so the data may be noise.".to_owned())
        }
        None => doubts.push("There are too few cells to hold any out.".to_owned()),
    }
    match (chosen.split_half, chosen.objection()) {
        (_, Some(objection)) => {
            doubts.push(format!("No rank is sound; even at {rank}, {objection}."))
        }
        (Some(similarity), _) if similarity >= REPLICATED => {
            reasons.push(format!("Two halves of the samples agree to {similarity:.3}."))
        }
        (Some(similarity), _) => {
            doubts.push(format!("Two halves of the samples agree to only {similarity:.2}."))
        }
        (None, _) => reasons.push(NO_HALVES.to_owned()),
    }
    doubts.extend(
        chosen.degenerate.then(|| "Its components cancel each other; try a constraint.".to_owned()),
    );
    reasons.extend(
        chosen
            .core_consistency
            .filter(|&value| index > 0 && value >= CONSISTENT)
            .map(|value| format!("Its core consistency is {value:.0}.")),
    );
    let objection = predicting.iter().find(|&&larger| larger > index).map(|&larger| {
        (
            larger + 1,
            candidates[larger]
                .objection()
                .unwrap_or_else(|| "nothing confirms its components".to_owned()),
        )
    });
    match objection {
        Some((larger, objection)) => {
            doubts.push(format!("Rank {larger} predicts better still, but {objection}."))
        }
        None if rank < candidates.len() => {
            reasons.push("No larger rank predicts better by more than chance.".to_owned())
        }
        None if chosen.explained_percent < 100.0 - PERFECT => {
            doubts.push("It is the largest rank of the scan, so scan further.".to_owned())
        }
        None => {}
    }
    Choice { index, reasons, doubts }
}
