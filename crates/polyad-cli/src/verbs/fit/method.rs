//! The choice of model, and the options that only some models take.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use polyad::analysis::{IndscalOptions, Method, Modes, TuckerOptions};
use polyad::array::Roles;
use polyad::fit::{IndscalRoute, Rotation};
use polyad::{Labelled, Mode};

use super::files::{assignment, read_for_mode, read_matrix, read_pattern};
use crate::failure::Failure;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum ModelName {
    /// A sum of outer products (alias: parafac)
    #[value(alias = "parafac")]
    Cp,
    /// Principal components of a matrix; with constraints, curve resolution
    Pca,
    /// A core and loadings; a rank of `all` leaves that mode whole
    Tucker,
    /// CP for symmetric slices, one per subject
    Indscal,
    /// CP with profiles that vary from slab to slab
    Parafac2,
}

#[derive(Clone, Copy, ValueEnum)]
enum Criterion {
    Varimax,
    Quartimax,
}

/// One mode's entry of `--rank`.
pub(super) fn rank_entry(text: &str) -> Result<RankEntry, String> {
    if text.trim().eq_ignore_ascii_case("all") {
        return Ok(RankEntry(None));
    }
    text.trim()
        .parse()
        .map(|rank| RankEntry(Some(rank)))
        .map_err(|_| "a rank is a whole number, or `all`".to_owned())
}

#[derive(Clone, Copy)]
pub(super) struct RankEntry(Option<usize>);

#[derive(Args)]
pub(super) struct ModelOptions {
    /// Rotate to simple structure: the loadings of pca, the core of tucker
    #[arg(long, value_name = "CRITERION", ignore_case = true, help_heading = "PCA and Tucker")]
    rotate: Option<Criterion>,
    /// The loadings that --rotate makes simple [default: B for pca, none for tucker]
    #[arg(long, value_name = "MODES", requires = "rotate", help_heading = "PCA and Tucker")]
    rotate_modes: Option<Modes>,
    /// Rotate a mode's loadings towards those in a file (Procrustes)
    #[arg(long, value_name = "MODE=FILE", value_parser = assignment::<PathBuf>, help_heading = "PCA and Tucker")]
    target: Vec<(Mode, PathBuf)>,
    /// Multiply a mode's loadings by the square matrix in a file
    #[arg(long, value_name = "MODE=FILE", value_parser = assignment::<PathBuf>, help_heading = "PCA and Tucker")]
    transform: Vec<(Mode, PathBuf)>,

    /// Compute the truncated higher-order SVD, not the least-squares fit
    #[arg(long, help_heading = "Tucker")]
    hosvd: bool,
    /// No negative elements in the core; `--nonneg all` includes this
    #[arg(long, help_heading = "Tucker")]
    nonneg_core: bool,
    /// Keep the core at zero wherever the array in this file is zero or absent
    #[arg(long, value_name = "FILE", help_heading = "Tucker")]
    core_pattern: Option<PathBuf>,

    /// Convert dissimilarities to scalar products first
    #[arg(long, help_heading = "INDSCAL")]
    dissimilarities: bool,
    /// Fit CP, test whether its two matrices of coordinates agree, and average them
    #[arg(long, help_heading = "INDSCAL")]
    through_cp: bool,
    /// The mode of the subjects [default: the last that leaves square slices]
    #[arg(long, value_name = "MODE", help_heading = "INDSCAL")]
    subjects: Option<Mode>,

    /// The mode along which profiles vary [default: A]
    #[arg(long, value_name = "MODE", help_heading = "PARAFAC2")]
    shift_mode: Option<Mode>,
    /// The mode whose levels have their own profiles [default: B]
    #[arg(long, value_name = "MODE", help_heading = "PARAFAC2")]
    shift_by: Option<Mode>,
}

impl ModelOptions {
    pub(super) fn method(
        self,
        model: ModelName,
        ranks: &[RankEntry],
        data: &Labelled<'_>,
    ) -> Result<Method, Failure> {
        self.check(model)?;
        let single = || match ranks {
            [RankEntry(Some(rank))] => Ok(*rank),
            _ => Err(Failure::WrongCall("this model takes one number as its rank".to_owned())),
        };
        let mut rotations = self.rotations(data)?;
        Ok(match model {
            ModelName::Cp => Method::Cp { rank: single()? },
            ModelName::Pca if rotations.len() > 1 => {
                return Err(Failure::WrongCall("pca takes one rotation".to_owned()));
            }
            ModelName::Pca => Method::Pca { rank: single()?, rotation: rotations.pop() },
            ModelName::Tucker => {
                let mut rank: Vec<_> = ranks.iter().map(|entry| entry.0).collect();
                if let [every] = rank[..] {
                    rank.resize(data.array().modes(), every);
                }
                let core_pattern = self
                    .core_pattern
                    .as_deref()
                    .map(|path| read_pattern(path, &rank, data))
                    .transpose()?;
                Method::Tucker(TuckerOptions {
                    rank,
                    hosvd: self.hosvd,
                    non_negative_core: self.nonneg_core,
                    core_pattern,
                    rotations,
                })
            }
            ModelName::Indscal => Method::Indscal(IndscalOptions {
                rank: single()?,
                route: if self.through_cp { IndscalRoute::ThroughCp } else { IndscalRoute::Direct },
                subjects: self.subjects,
                dissimilarities: self.dissimilarities,
            }),
            ModelName::Parafac2 => Method::Parafac2 { rank: single()?, roles: self.roles() },
        })
    }

    fn roles(&self) -> Roles {
        let usual = Roles::default();
        Roles {
            varying: self.shift_mode.unwrap_or(usual.varying),
            slabs: self.shift_by.unwrap_or(usual.slabs),
        }
    }

    /// Refuses options that the model would ignore.
    fn check(&self, model: ModelName) -> Result<(), Failure> {
        use ModelName::{Indscal, Parafac2, Pca, Tucker};
        let options: [(&str, bool, &[ModelName]); 11] = [
            ("rotate", self.rotate.is_some(), &[Pca, Tucker]),
            ("target", !self.target.is_empty(), &[Pca, Tucker]),
            ("transform", !self.transform.is_empty(), &[Pca, Tucker]),
            ("hosvd", self.hosvd, &[Tucker]),
            ("nonneg-core", self.nonneg_core, &[Tucker]),
            ("core-pattern", self.core_pattern.is_some(), &[Tucker]),
            ("dissimilarities", self.dissimilarities, &[Indscal]),
            ("through-cp", self.through_cp, &[Indscal]),
            ("subjects", self.subjects.is_some(), &[Indscal]),
            ("shift-mode", self.shift_mode.is_some(), &[Parafac2]),
            ("shift-by", self.shift_by.is_some(), &[Parafac2]),
        ];
        match options.iter().find(|(_, given, models)| *given && !models.contains(&model)) {
            Some((name, _, models)) => {
                let names: Vec<_> = models
                    .iter()
                    .filter_map(|m| Some(m.to_possible_value()?.get_name().to_owned()))
                    .collect();
                Err(Failure::WrongCall(format!("--{name} is an option of {}", names.join(" and "))))
            }
            None => Ok(()),
        }
    }

    fn rotations(&self, data: &Labelled<'_>) -> Result<Vec<Rotation>, Failure> {
        let modes = self.rotate_modes.clone().unwrap_or_default().of(data.array().modes())?;
        let mut rotations = Vec::from_iter(self.rotate.map(|criterion| match criterion {
            Criterion::Varimax => Rotation::varimax(&modes),
            Criterion::Quartimax => Rotation::quartimax(&modes),
        }));
        for (mode, path) in &self.target {
            rotations.push(Rotation::Procrustes {
                mode: *mode,
                target: read_for_mode(path, *mode, data)?,
            });
        }
        for (mode, path) in &self.transform {
            rotations.push(Rotation::Given { mode: *mode, by: read_matrix(path)? });
        }
        Ok(rotations)
    }
}
