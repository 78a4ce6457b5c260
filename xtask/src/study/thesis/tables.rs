//! How often plain alternating least squares degenerates, halts at a saddle, or ends at different losses.

use anyhow::Result;
use polyad::array::Shape;
use polyad::search::Outcome;
use polyad::search::Random;
use polyad::stationary::{Objective, Point};
use polyad::theory::degeneracy::{DEGENERATE_COSINE, least_triple_cosine};
use polyad::theory::{Distribution, Format};
use polyad::{Array, CpModel};

use super::{PAIR, STOPPING, is_equivalent, plain_fits, published};
use crate::study::findings::{AGREEMENT, Published};
use crate::study::{Case, Findings, Parameter, Parameters, Record, Study};

/// The columns whose definitions are known well enough to reproduce their counts.
const DEFINED: [&str; 3] = ["degenerate_all", "degenerate_some", "different_fit"];

/// The thesis calls a Hessian nearly singular if an eigenvalue is smaller than this.
const NEARLY_SINGULAR: f64 = 0.1;

/// Runs that crawl stop while their symmetric modes are still approaching each other.
const UNSETTLED: f64 = 0.01;

pub(super) struct Table {
    pub(super) name: &'static str,
    pub(super) about: &'static str,
    pub(super) distribution: Distribution,
    pub(super) columns: &'static [&'static str],
    /// The shape, the rank, and a published count per column.
    pub(super) rows: &'static [([usize; 3], usize, &'static [usize])],
    /// The cells that no definition has reproduced, in runs of hundreds of arrays.
    pub(super) disputed: &'static [(&'static str, &'static str)],
}

/// Whether some end point is a saddle with a regular Hessian, and with a nearly singular one.
#[derive(Default)]
struct Saddles([bool; 2]);

impl Saddles {
    fn examine(&mut self, objective: &Objective<'_>, model: &CpModel) -> Result<()> {
        if objective.classify(model)?.point == Point::Saddle {
            let eigenvalues = objective.derivatives(model)?.eigenvalues()?;
            self.0[usize::from(eigenvalues.iter().any(|value| value.abs() < NEARLY_SINGULAR))] =
                true;
        }
        Ok(())
    }
}

impl Table {
    fn is_symmetric(&self) -> bool {
        self.columns == published::SYMMETRIC
    }

    /// With symmetric slices, the thesis prints their number first.
    fn printed_size(&self, [p, q, m]: [usize; 3]) -> String {
        Shape(if self.is_symmetric() { vec![m, p, q] } else { vec![p, q, m] }).to_string()
    }

    /// Classifies one end point of each distinct loss, for CP and for INDSCAL.
    fn saddles(&self, array: &Array, mut sound: Vec<&Outcome<CpModel>>) -> Result<[Saddles; 2]> {
        sound.sort_by(|a, b| a.loss.total_cmp(&b.loss));
        sound.dedup_by(|later, earlier| later.loss - earlier.loss < 1e-5 * earlier.loss);
        let ([mut cp, mut indscal], tied): ([Saddles; 2], _) =
            (Default::default(), Objective::indscal(array, PAIR));
        for end in sound {
            cp.examine(&Objective::cp(array), &end.point)?;
            if self.is_symmetric() && tied.require_feasible(&end.point).is_ok() {
                indscal.examine(&tied, &end.point)?;
            }
        }
        Ok([cp, indscal])
    }

    /// Returns a row in the published layout, each count after its header. A mark covers all the arrays of its count.
    fn layout(&self, case: &Case, shape: [usize; 3], rank: usize) -> Vec<(&'static str, String)> {
        let mark = |mark: &str, column: &str, unmarked: &str| {
            if case.count(column).count > 0 && case.count(unmarked).count == 0 { mark } else { "" }
                .to_owned()
        };
        let mut row = vec![("printed_size", self.printed_size(shape))];
        row.extend(
            ["p", "q", "m", "r"]
                .into_iter()
                .zip(shape.into_iter().chain([rank]).map(|n| n.to_string())),
        );
        for &column in self.columns {
            row.push((column, case.count(column).count.to_string()));
            row.extend(match column {
                "non_equivalent" => {
                    Some(("non_equivalent_mark", mark("*", column, "non_equivalent_sound")))
                }
                "saddle_indscal" => {
                    Some(("saddle_mark", mark("**", "saddle_cp", "saddle_unmarked")))
                }
                _ => None,
            });
        }
        row
    }
}

impl Study for Table {
    fn name(&self) -> &'static str {
        self.name
    }

    fn about(&self) -> &'static str {
        self.about
    }

    fn parameters(&self) -> Vec<Parameter> {
        let (tolerance, sweeps) = (
            Parameter::number("tolerance", STOPPING.relative),
            Parameter::count("sweeps", STOPPING.max_iterations, STOPPING.max_iterations),
        );
        vec![Parameter::replicates(100, 3), Parameter::count("starts", 100, 16), tolerance, sweeps]
    }

    fn cases(&self) -> Vec<String> {
        self.rows
            .iter()
            .map(|&(shape, rank, _)| format!("{}, r = {rank}", self.printed_size(shape)))
            .collect()
    }

    fn replicate(
        &self,
        case: usize,
        parameters: &Parameters,
        random: &mut Random,
    ) -> Result<Record> {
        let (shape, rank, _) = self.rows[case];
        let array =
            Format { shape, symmetric: self.is_symmetric() }.draw(self.distribution, random)?;
        let stopping = polyad::fit::Stopping::relative(parameters.number("tolerance")?)
            .max_iterations(parameters.count("sweeps")?);
        let ends = plain_fits(&array, rank, parameters.count("starts")?, stopping, random)?;
        let (mut sound, mut unequal) = (Vec::new(), [false; 2]);
        for end in &ends {
            let flagged =
                least_triple_cosine(&end.point)?.is_some_and(|cosine| cosine < DEGENERATE_COSINE);
            unequal[usize::from(flagged)] |=
                self.is_symmetric() && !is_equivalent(&end.point, UNSETTLED)?;
            sound.extend((!flagged).then_some(end));
        }
        let losses = || ends.iter().map(|end| end.loss);
        let spread = losses().fold(0.0, f64::max) - losses().fold(f64::INFINITY, f64::min);
        let record = Record::default()
            .with("degenerate_all", sound.is_empty())
            .with("degenerate_some", !sound.is_empty() && sound.len() < ends.len())
            .with("different_fit", !sound.is_empty() && spread > 1e-4)
            .with("non_equivalent", unequal.contains(&true))
            .with("non_equivalent_sound", unequal[0])
            .with("sweeps", ends.iter().map(|end| end.iterations as f64).sum::<f64>());
        let [Saddles(cp), Saddles(indscal)] = self.saddles(&array, sound)?;
        Ok(record
            .with("saddle_cp", cp.contains(&true))
            .with("saddle_indscal", indscal.contains(&true))
            .with("saddle_unmarked", cp[0])
            .with("saddle_near_singular", cp[1]))
    }

    fn conclude(&self, cases: &[Case], findings: &mut Findings) {
        let mut differing = Vec::new();
        for (case, &(shape, rank, counts)) in cases.iter().zip(self.rows) {
            for (&column, &count) in self
                .columns
                .iter()
                .zip(counts)
                .filter(|(column, count)| **count + case.count(column).count > 0)
            {
                let z =
                    findings.share(case, column, case.count(column), Published::Count(count, 100));
                if z.abs() > AGREEMENT
                    && DEFINED.contains(&column)
                    && !self.disputed.contains(&(&case.name, column))
                {
                    differing.push(format!("; not {column} of {}", case.name));
                }
            }
            let (header, row): (Vec<_>, _) = self
                .layout(case, shape, rank)
                .into_iter()
                .map(|(name, cell)| (name.to_owned(), cell))
                .unzip();
            let header = findings.layout.is_empty().then_some(header);
            findings.layout.extend(header.into_iter().chain([row]));
        }
        let aside = if self.disputed.is_empty() {
            String::new()
        } else {
            format!(", leaving {} disputed cells aside", self.disputed.len())
        };
        findings.claim(
            format!(
                "the counts of degeneracy and of different fits agree with the printed \
         ones{aside}{}",
                differing.concat()
            ),
            differing.is_empty(),
        );
        let is_rare = |column: &str| {
            cases.iter().map(|case| case.count(column).share).sum::<f64>()
                < 0.05 * cases.len() as f64
        };
        findings.claim(
            "fewer than 5 % of the arrays have a start that ends at a saddle",
            is_rare("saddle_cp"),
        );
        if self.is_symmetric() {
            findings.claim(
                "fewer than 5 % have a sound solution whose two symmetric modes differ",
                is_rare("non_equivalent_sound"),
            );
        }
    }
}
