//! A model at other sizes.

use crate::{AnalysisError, Method, Rank, ShiftedFamily};

/// The most models of one scan.
const MAX_SIZES: usize = 2000;

/// Where a model keeps its size.
enum Size<'a> {
    Components(&'a mut usize),
    PerMode(&'a mut Vec<Option<usize>>),
}

impl Method {
    fn size(&mut self) -> Size<'_> {
        match self {
            Self::Cp { rank } | Self::Pca { rank, .. } | Self::Parafac2 { rank, .. } => {
                Size::Components(rank)
            }
            Self::Indscal(options) => Size::Components(&mut options.rank),
            Self::Tucker(options) => Size::PerMode(&mut options.rank),
            Self::Shifted(options) => match &mut options.family {
                ShiftedFamily::Sfa(rank)
                | ShiftedFamily::Cp(rank)
                | ShiftedFamily::Spatial(rank) => Size::Components(rank),
                ShiftedFamily::Tucker(ranks) => Size::PerMode(ranks),
            },
        }
    }

    /// Returns the number of components, unless each mode has its own.
    pub(crate) fn components(&self) -> Option<usize> {
        match self.clone().size() {
            Size::Components(rank) => Some(*rank),
            Size::PerMode(_) => None,
        }
    }

    pub(crate) fn has_rank(&self, rank: &Rank) -> bool {
        match (self.clone().size(), rank) {
            (Size::Components(own), Rank::Components(rank)) => own == rank,
            (Size::PerMode(own), Rank::PerMode(ranks)) => {
                // A core with enough slices to be no restriction is kept as a slice per slab.
                let may_be_whole = |mode| matches!(self, Self::Shifted(options) if options.roles.slabs.index() == mode);
                let agrees = |(mode, &rank): (usize, &usize)| {
                    own[mode].is_none_or(|own| own == rank || (own < rank && may_be_whole(mode)))
                };
                own.len() == ranks.len() && ranks.iter().enumerate().all(agrees)
            }
            _ => false,
        }
    }

    pub(crate) fn largest_rank(&self) -> usize {
        match self.clone().size() {
            Size::Components(rank) => *rank,
            Size::PerMode(ranks) => ranks.iter().flatten().copied().max().unwrap_or(0),
        }
    }

    /// Returns the model at every size up to its own, for an array of `shape`. A core in which one mode has more
    /// components than the product of the others fits no better than a smaller one, and is left out.
    pub(crate) fn sizes_up_to(&self, shape: &[usize]) -> Result<Vec<Self>, AnalysisError> {
        let mut own = self.clone();
        let largest: Vec<_> = match own.size() {
            Size::Components(rank) => vec![Some(*rank)],
            Size::PerMode(ranks) => ranks
                .iter()
                .enumerate()
                .map(|(mode, rank)| {
                    rank.map(|rank| shape.get(mode).map_or(rank, |&levels| rank.min(levels)))
                })
                .collect(),
        };
        let count =
            largest.iter().flatten().fold(1_usize, |count, &rank| count.saturating_mul(rank));
        if !(1..=MAX_SIZES).contains(&count) {
            return Err(AnalysisError::InvalidSetting(format!(
                "a scan takes 1 to {MAX_SIZES} sizes, not {count}"
            )));
        }
        let mut sizes = Vec::new();
        for mut number in 0..count {
            let mut digit = |most: usize| {
                let rank = number % most + 1;
                number /= most;
                rank
            };
            let ranks: Vec<_> = largest.iter().map(|most| most.map(&mut digit)).collect();
            let lengths =
                || ranks.iter().zip(shape).map(|(rank, &levels)| rank.unwrap_or(levels) as f64);
            let is_useful =
                ranks.iter().flatten().all(|&rank| (rank as f64).powi(2) <= lengths().product());
            match own.size() {
                Size::Components(rank) => *rank = ranks[0].unwrap_or(1),
                Size::PerMode(own) if is_useful => *own = ranks,
                Size::PerMode(_) => continue,
            }
            sizes.push(own.clone());
        }
        Ok(sizes)
    }
}
