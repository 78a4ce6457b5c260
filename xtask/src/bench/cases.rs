//! The problems that are timed.

use polyad::analysis::{Simulation, Source};

/// Where a case's array comes from.
pub(super) enum Origin {
    Simulated(Simulation),
    /// A path within the folder of real data.
    Real(&'static str),
}

pub(super) struct Case {
    pub(super) name: &'static str,
    pub(super) origin: Origin,
    pub(super) model: &'static str,
    pub(super) rank: Vec<usize>,
    pub(super) non_negative: bool,
    /// For PARAFAC2: whether the slabs are mode A and time mode B, and not the other way round.
    pub(super) samples_first: bool,
}

/// The peers take minutes on non-negative CP, so those cases are set against their time on this one.
pub(super) const YARDSTICK: &str = "cp-easy";

impl Case {
    fn real(name: &'static str, file: &'static str, model: &'static str, rank: &[usize]) -> Self {
        Self {
            name,
            origin: Origin::Real(file),
            model,
            rank: rank.to_vec(),
            non_negative: false,
            samples_first: true,
        }
    }

    fn simulated(name: &'static str, recipe: Simulation) -> Self {
        let (model, rank) = match &recipe.source {
            Source::Tucker { core } => ("tucker", core.clone()),
            Source::Parafac2 => ("parafac2", vec![recipe.rank]),
            Source::Shifted { .. } => ("shifted-cp", vec![recipe.rank]),
            _ => ("cp", vec![recipe.rank]),
        };
        Self {
            name,
            model,
            rank,
            non_negative: false,
            samples_first: false,
            origin: Origin::Simulated(recipe),
        }
    }

    fn non_negative(self) -> Self {
        Self { non_negative: true, ..self }
    }

    pub(super) fn has_peers(&self) -> bool {
        !(self.model == "cp" && self.non_negative)
    }
}

pub(super) fn all(seed: u64) -> Vec<Case> {
    let cp = |shape: &[usize], rank, cosine, noise| Simulation {
        source: Source::Cp { congruence: Some(cosine) },
        noise,
        seed,
        ..Simulation::cp(shape, rank)
    };
    let eem = |cut_scatter| Simulation {
        source: Source::Fluorescence { cut_scatter },
        seed,
        ..Simulation::fluorescence(60, 5)
    };
    let tucker = |shape: &[usize], core: &[usize], noise| Simulation {
        noise,
        seed,
        ..Simulation::tucker(shape, core)
    };
    let drift = Simulation { seed, ..Simulation::parafac2(&[80, 20, 50], 3) };
    vec![
        Case::real("amino", "amino/amino.npy", "cp", &[3]),
        Case::real("dorrit", "dorrit/dorrit_trimmed.npy", "cp", &[4]),
        Case::simulated("cp-small", cp(&[30, 16, 15], 3, 0.5, 0.5)),
        Case::simulated(YARDSTICK, cp(&[100, 100, 100], 5, 0.3, 0.1)),
        Case::simulated("cp-collinear", cp(&[80, 80, 80], 5, 0.9, 0.02)),
        Case::simulated("cp-four-way", cp(&[40, 35, 30, 25], 6, 0.6, 0.1)),
        Case::simulated("cp-rank-30", cp(&[100, 90, 80], 30, 0.3, 0.1)),
        Case::simulated("cp-large", cp(&[300, 250, 200], 10, 0.5, 0.1)),
        Case::simulated("cp-holes", Simulation { missing: 0.5, ..cp(&[60, 50, 40], 4, 0.5, 0.1) }),
        Case::simulated("eem", eem(false)).non_negative(),
        Case::simulated("eem-scatter", eem(true)).non_negative(),
        Case::real("sugar", "sugar/sugar.npy", "cp", &[4]).non_negative(),
        Case::real("thickjuice", "thickjuice/thickjuice.npy", "tucker", &[4, 4, 4]),
        Case::simulated("tucker-small", tucker(&[150, 20, 12], &[4, 3, 3], 1.0)),
        Case::simulated("tucker-large", tucker(&[250, 200, 200], &[10, 10, 10], 0.5)),
        Case::real("tea", "tea/tea.npy", "parafac2", &[3]),
        Case::simulated("drift", drift.clone()),
        Case::real("tea-nonneg", "tea/tea.npy", "parafac2", &[3]).non_negative(),
        Case::simulated("drift-nonneg", drift).non_negative(),
        Case::simulated(
            "chromatograms",
            Simulation { seed, ..Simulation::shifted(&[120, 40, 80], 4, 10.5) },
        ),
    ]
}
