//! The choice of model, and the options that only some models take.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use polyad::analysis::{
    IndscalOptions, Method, Modes, ShiftedFamily, ShiftedOptions, TuckerOptions,
};
use polyad::array::Roles;
use polyad::fit::{IndscalRoute, Rotation};
use polyad::{Labelled, Mode};

use super::files::{assignment, read_for_mode, read_matrix, read_pattern};
use crate::failure::Failure;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum ModelName {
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
    /// Shifted factor analysis of a matrix: each source drifts by its own amount
    Sfa,
    /// The same with further modes, such as spectra
    ShiftedCp,
    /// Shifted profiles with a Tucker core; a rank of `all` for the slabs gives S-T2
    ShiftedTucker,
    /// Images that shift in their plane
    Spatial,
}

#[derive(Clone, Copy, ValueEnum)]
enum Criterion {
    Varimax,
    Quartimax,
}

/// One mode's entry of `--rank`.
pub(crate) fn rank_entry(text: &str) -> Result<RankEntry, String> {
    if text.trim().eq_ignore_ascii_case("all") {
        return Ok(RankEntry(None));
    }
    text.trim()
        .parse()
        .map(|rank| RankEntry(Some(rank)))
        .map_err(|_| "a rank is a whole number, or `all`".to_owned())
}

#[derive(Clone, Copy)]
pub(crate) struct RankEntry(Option<usize>);

#[derive(Args)]
pub(crate) struct ModelOptions {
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
    #[arg(long, value_name = "MODE=FILE", value_parser = assignment::<PathBuf>, help_heading = "Tucker")]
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
    #[arg(long, value_name = "MODE", help_heading = "PARAFAC2 and shifted models")]
    shift_mode: Option<Mode>,
    /// The mode whose levels have their own profiles [default: B]
    #[arg(long, value_name = "MODE", help_heading = "PARAFAC2 and shifted models")]
    shift_by: Option<Mode>,

    /// The largest shift, in levels either way [default: found from the data]
    #[arg(long, value_name = "S", help_heading = "Shifted models")]
    max_shift: Option<f64>,
    /// A second mode that shifts; for spatial, the other direction of the images
    #[arg(long, value_name = "MODE", help_heading = "Shifted models")]
    second_shift_mode: Option<Mode>,
    /// Shift by whole levels only
    #[arg(long, help_heading = "Shifted models")]
    whole_shifts: bool,
    /// Move all sources of a slab by the same shift
    #[arg(long, help_heading = "Shifted models")]
    synchronous: bool,
    /// Hold every weight at 1, so that sources only shift
    #[arg(long, help_heading = "Shifted models")]
    pure: bool,
    /// Let peaks broaden and narrow as well
    #[arg(long, help_heading = "Shifted models")]
    stretch: bool,
    /// Keep this many of the sources in place, as for a baseline
    #[arg(long, value_name = "N", help_heading = "Shifted models")]
    unshifted: Option<usize>,
}

impl ModelOptions {
    /// Returns the method for data of so many modes, without what [`read_files`](Self::read_files) adds.
    pub(crate) fn method(
        &self,
        model: ModelName,
        ranks: &[RankEntry],
        modes: usize,
    ) -> Result<Method, Failure> {
        self.check(model)?;
        let single = || match ranks {
            [RankEntry(Some(rank))] => Ok(*rank),
            _ => Err(Failure::WrongCall("this model takes one number as its rank".to_owned())),
        };
        let per_mode = || {
            let copies = if ranks.len() == 1 { modes } else { 1 };
            ranks.iter().map(|entry| entry.0).collect::<Vec<_>>().repeat(copies)
        };
        Ok(match model {
            ModelName::Cp => Method::Cp { rank: single()? },
            ModelName::Pca => Method::Pca { rank: single()?, rotation: None },
            ModelName::Tucker => Method::Tucker(TuckerOptions {
                rank: per_mode(),
                hosvd: self.hosvd,
                non_negative_core: self.nonneg_core,
                ..TuckerOptions::default()
            }),
            ModelName::Indscal => Method::Indscal(IndscalOptions {
                rank: single()?,
                route: if self.through_cp { IndscalRoute::ThroughCp } else { IndscalRoute::Direct },
                subjects: self.subjects,
                dissimilarities: self.dissimilarities,
            }),
            ModelName::Parafac2 => Method::Parafac2 { rank: single()?, roles: self.roles() },
            ModelName::Sfa => self.shifted(ShiftedFamily::Sfa(single()?)),
            ModelName::ShiftedCp => self.shifted(ShiftedFamily::Cp(single()?)),
            ModelName::ShiftedTucker => self.shifted(ShiftedFamily::Tucker(per_mode())),
            ModelName::Spatial => self.shifted(ShiftedFamily::Spatial(single()?)),
        })
    }

    /// Adds the rotations and the pattern of the core.
    pub(crate) fn read_files(
        &self,
        method: &mut Method,
        data: &Labelled<'_>,
    ) -> Result<(), Failure> {
        let mut rotations = self.rotations(data)?;
        match method {
            Method::Pca { .. } if rotations.len() > 1 => {
                return Err(Failure::WrongCall("pca takes one rotation".to_owned()));
            }
            Method::Pca { rotation, .. } => *rotation = rotations.pop(),
            Method::Tucker(options) => {
                let pattern = self
                    .core_pattern
                    .as_deref()
                    .map(|path| read_pattern(path, &options.rank, data));
                (options.core_pattern, options.rotations) = (pattern.transpose()?, rotations);
            }
            _ => {}
        }
        Ok(())
    }

    fn shifted(&self, family: ShiftedFamily) -> Method {
        let mut options = ShiftedOptions::new(family);
        (options.roles, options.second_mode, options.max_shift) =
            (self.roles(), self.second_shift_mode, self.max_shift);
        (options.whole_shifts, options.synchronous) = (self.whole_shifts, self.synchronous);
        (options.pure, options.stretch, options.unshifted) =
            (self.pure, self.stretch, self.unshifted.unwrap_or(0));
        Method::Shifted(options)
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
        use ModelName::{Indscal, Parafac2, Pca, Sfa, ShiftedCp, ShiftedTucker, Spatial, Tucker};
        let varying = &[Parafac2, Sfa, ShiftedCp, ShiftedTucker, Spatial];
        let shifted = &varying[1..];
        let options: [(&str, bool, &[ModelName]); _] = [
            ("rotate", self.rotate.is_some(), &[Pca, Tucker]),
            ("target", !self.target.is_empty(), &[Pca, Tucker]),
            ("transform", !self.transform.is_empty(), &[Tucker]),
            ("hosvd", self.hosvd, &[Tucker]),
            ("nonneg-core", self.nonneg_core, &[Tucker]),
            ("core-pattern", self.core_pattern.is_some(), &[Tucker]),
            ("dissimilarities", self.dissimilarities, &[Indscal]),
            ("through-cp", self.through_cp, &[Indscal]),
            ("subjects", self.subjects.is_some(), &[Indscal]),
            ("shift-mode", self.shift_mode.is_some(), varying),
            ("shift-by", self.shift_by.is_some(), varying),
            ("max-shift", self.max_shift.is_some(), shifted),
            ("second-shift-mode", self.second_shift_mode.is_some(), &shifted[1..]),
            ("whole-shifts", self.whole_shifts, shifted),
            ("synchronous", self.synchronous, shifted),
            ("pure", self.pure, &[Sfa, Spatial]),
            ("stretch", self.stretch, &shifted[..3]),
            ("unshifted", self.unshifted.is_some(), shifted),
        ];
        match options.iter().find(|(_, given, models)| *given && !models.contains(&model)) {
            Some((name, _, models)) => {
                let names: Vec<_> = models
                    .iter()
                    .filter_map(|m| Some(m.to_possible_value()?.get_name().to_owned()))
                    .collect();
                Err(Failure::WrongCall(format!("--{name} is an option of {}", names.join(", "))))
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
