//! Comparing a model with another, or with reference spectra, by congruence (Tucker 1951).

use polyad_array::{Alignment, Axis, Labelled, Mat, Mode, Table, label_key};
use polyad_linalg::{column_space, unit_columns};
use serde::Serialize;

use crate::parts::{Part, Parts, Role};
use crate::samples::rows_of;
use crate::{AnalysisError, Model, Operation};

/// The fewest levels that two axes must have in common.
const FEWEST: usize = 3;

/// A component and its partner.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Match {
    /// The model's component or, where those can be rotated, their span.
    pub own: String,
    /// Its partner, unless the other side has too few.
    pub other: Option<String>,
    /// The product of the congruences in the modes.
    pub congruence: f64,
    /// The congruence in each mode, up to sign.
    pub by_mode: Vec<(String, f64)>,
}

/// The result of a comparison. The mode of the samples takes no part in it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The shape of the model's data.
    pub shape: Vec<usize>,
    /// Per mode, how many of its levels both sides have.
    pub levels: Vec<usize>,
    /// The pairs with the greatest sum of congruences.
    pub matches: Vec<Match>,
    /// Per mode, the congruence of every pair: `congruence_B` and so on.
    #[serde(skip)]
    pub tables: Vec<Table>,
}

/// One mode's columns on both sides, over the same levels.
struct Pair {
    parts: [Part; 2],
    names: Vec<String>,
}

impl Pair {
    /// Loadings of centred data have lost their means, so the other side must lose its own.
    fn centred_if(mut self, either_is: bool) -> Self {
        for Part { values, .. } in self.parts.iter_mut().filter(|_| either_is) {
            let means: Vec<_> =
                values.col_iter().map(|column| column.sum() / column.nrows() as f64).collect();
            *values =
                Mat::from_fn(values.nrows(), values.ncols(), |i, r| values[(i, r)] - means[r]);
        }
        self
    }
}

fn component(r: usize) -> String {
    format!("component {}", r + 1)
}

impl Model {
    /// Compares the shared loadings of two models. Modes are matched by name, or else by letter. Numeric axes that
    /// differ are compared where they overlap, by linear interpolation.
    ///
    /// # Errors
    ///
    /// If they share no mode, or a mode has too few levels in common.
    pub fn compare(&self, other: &Self) -> Result<Comparison, AnalysisError> {
        let (own, theirs) = (self.shared_parts()?, other.shared_parts()?);
        let name_of = |model: &Self, part: &Part| {
            model.axes[part.modes[0].0.index()].name.as_deref().map(label_key)
        };
        let partner = |part: &Part| {
            let by_name = theirs.list.iter().find(|their| {
                name_of(self, part).is_some() && name_of(other, their) == name_of(self, part)
            });
            by_name.or_else(|| theirs.list.iter().find(|their| their.name == part.name))
        };
        let pair = |(part, their): (&Part, &Part)| {
            let names = (0..their.values.ncols()).map(component).collect();
            let pair =
                self.pair(part, their.clone(), &other.axes[their.modes[0].0.index()], names)?;
            Ok(pair.centred_if(self.is_centred_across(part) || other.is_centred_across(their)))
        };
        let pairs = own.list.iter().filter_map(|part| Some((part, partner(part)?))).map(pair);
        self.comparison(&pairs.collect::<Result<Vec<_>, AnalysisError>>()?, own.tied && theirs.tied)
    }

    /// Compares the loadings of some modes with matrices of reference spectra, a column each. Where several modes are
    /// given, their columns are the same substances in the same order.
    ///
    /// # Errors
    ///
    /// If a mode has no shared loadings or too few levels in common, or the numbers of columns differ.
    pub fn compare_with(
        &self,
        references: &[(Mode, Labelled<'_>)],
    ) -> Result<Comparison, AnalysisError> {
        let own = self.shared_parts()?;
        let pair = |(mode, matrix): &(Mode, Labelled<'_>)| {
            let lacking = || {
                AnalysisError::InvalidSetting(format!(
                    "the samples of this model share no loadings in mode {mode}"
                ))
            };
            let (part, table) = (
                own.list.iter().find(|part| part.name == mode.to_string()).ok_or_else(lacking)?,
                Table::from_matrix("", matrix)?,
            );
            matrix.array().magnitude()?;
            let theirs = Part { values: table.values().to_owned(), turns: false, ..part.clone() };
            Ok(self
                .pair(part, theirs, &matrix.axes()[0], table.column_labels().to_vec())?
                .centred_if(self.is_centred_across(part)))
        };
        let pairs: Vec<_> = references.iter().map(pair).collect::<Result<_, AnalysisError>>()?;
        let keys = |pair: &Pair| pair.names.iter().map(|name| label_key(name)).collect::<Vec<_>>();
        if own.tied && pairs.iter().any(|pair| keys(pair) != keys(&pairs[0])) {
            return Err(AnalysisError::Mismatch(
                "the references must have the same columns, in the same order".to_owned(),
            ));
        }
        self.comparison(&pairs, own.tied)
    }

    fn is_centred_across(&self, part: &Part) -> bool {
        self.preprocessing
            .steps()
            .iter()
            .any(|step| (step.operation, step.mode) == (Operation::Center, part.modes[0].0))
    }

    fn shared_parts(&self) -> Result<Parts, AnalysisError> {
        self.check()?;
        let mut parts = Parts::of(&self.parameters, &self.options, self.samples)?;
        parts.list.retain(Part::is_shared);
        // Spectra are compared in the units of the data.
        for Part { modes, values, .. } in parts.list.iter_mut().filter(|part| part.modes.len() == 1)
        {
            for divisors in self.preprocessing.divisors(Operation::Scale, modes[0].0) {
                *values = Mat::from_fn(values.nrows(), values.ncols(), |i, r| {
                    values[(i, r)] * divisors[i]
                });
            }
        }
        Ok(parts)
    }

    /// Brings the other side to this model's levels, and keeps those that both have.
    fn pair(
        &self,
        own: &Part,
        mut other: Part,
        axis: &Axis,
        names: Vec<String>,
    ) -> Result<Pair, AnalysisError> {
        let (own_axis, (levels, count)) =
            (&self.axes[own.modes[0].0.index()], (own.values.nrows(), other.values.nrows()));
        let by_label = own.modes.len() == 1 && own_axis.labels.is_some() && axis.labels.is_some();
        let positions = own_axis.values().zip(axis.values().filter(|_| axis.is_monotone()));
        let keys: std::collections::HashMap<_, _> =
            (0..count).map(|i| (label_key(&axis.label(i)), i)).collect();
        // The two rows to blend, and the share of the second.
        let source = |i: usize| match &positions {
            _ if !by_label => (levels == count).then_some((i, i, 0.0)),
            _ if let Some(&row) = keys.get(&label_key(&own_axis.label(i))) => Some((row, row, 0.0)),
            Some((wanted, given)) => {
                let share =
                    |row: usize| (wanted[i] - given[row - 1]) / (given[row] - given[row - 1]);
                (1..count)
                    .find(|&row| (0.0..=1.0).contains(&share(row)))
                    .map(|row| (row - 1, row, share(row)))
            }
            None => None,
        };
        let is_known = |&(i, (low, high, _)): &(usize, (usize, usize, f64))| {
            own.values.row(i).is_all_finite()
                && other.values.row(low).is_all_finite()
                && other.values.row(high).is_all_finite()
        };
        let (rows, sources): (Vec<_>, Vec<_>) =
            (0..levels).filter_map(|i| Some((i, source(i)?))).filter(is_known).unzip();
        if rows.len() < FEWEST.min(levels) {
            return Err(AnalysisError::Mismatch(format!(
                "mode {} has {levels} levels on one side and {count} on the other, with {} in common; label both alike",
                own.name,
                rows.len()
            )));
        }
        other.values = Mat::from_fn(rows.len(), names.len(), |i, r| {
            let (low, high, share) = sources[i];
            (1.0 - share) * other.values[(low, r)] + share * other.values[(high, r)]
        });
        // Two models put the origin of a profile in different places.
        if let Role::Shared { reach: reach @ 1.. } = &mut other.role {
            *reach *= 2;
        }
        Ok(Pair {
            parts: [Part { values: rows_of(own.values.as_ref(), &rows), ..own.clone() }, other],
            names,
        })
    }

    fn comparison(&self, pairs: &[Pair], tied: bool) -> Result<Comparison, AnalysisError> {
        if pairs.is_empty() {
            return Err(AnalysisError::Mismatch(
                "the two sides have no mode of shared loadings in common".to_owned(),
            ));
        }
        let table = |Pair { parts: [own, other], names }: &Pair| {
            let values = own.congruences(other)?;
            Ok(Table::new(
                format!("congruence_{}", own.name),
                values.as_ref(),
                "component",
                component,
                |r| names[r].clone(),
            ))
        };
        let tables: Vec<_> = pairs.iter().map(table).collect::<Result<_, AnalysisError>>()?;
        let mut matches = Vec::new();
        let group = if tied { pairs.len() } else { 1 };
        for (pairs, tables) in pairs.chunks(group).zip(tables.chunks(group)) {
            let is_span = pairs[0].parts.iter().any(|part| part.turns);
            matches.extend(if is_span { in_span(&pairs[0])? } else { paired(pairs, tables)? });
        }
        Ok(Comparison {
            shape: self.parameters.shape(),
            levels: pairs.iter().map(|pair| pair.parts[0].values.nrows()).collect(),
            matches,
            tables,
        })
    }
}

fn paired(pairs: &[Pair], tables: &[Table]) -> Result<Vec<Match>, AnalysisError> {
    let (rows, columns) = tables[0].values().shape();
    let product = Mat::from_fn(rows, columns, |r, s| {
        tables.iter().map(|table| table.values()[(r, s)]).product()
    });
    let Alignment { partners, congruences } = Alignment::of(product.as_ref())?;
    let of_row = |(r, partner): (usize, Option<usize>)| {
        let in_mode = |(pair, table): (&Pair, &Table)| {
            Some((pair.parts[0].name.clone(), table.values()[(r, partner?)]))
        };
        let by_mode = pairs.iter().zip(tables).filter_map(in_mode).collect();
        Match {
            own: component(r),
            other: partner.map(|s| pairs[0].names[s].clone()),
            congruence: congruences[r],
            by_mode,
        }
    };
    Ok(partners.into_iter().enumerate().map(of_row).collect())
}

/// Where one side can be rotated, each column of the other is set against its projection on that span.
fn in_span(Pair { parts: [own, other], names }: &Pair) -> Result<Vec<Match>, AnalysisError> {
    let (span, columns) = if own.turns { (own, other) } else { (other, own) };
    let projected =
        column_space(span.values.as_ref())?.transpose() * unit_columns(columns.values.as_ref());
    let of_column = |r: usize| {
        let (span, congruence) =
            (format!("span of {}", own.name), projected.col(r).norm_l2().min(1.0));
        let (first, second) =
            if own.turns { (span, names[r].clone()) } else { (component(r), span) };
        Match {
            own: first,
            other: Some(second),
            congruence,
            by_mode: vec![(own.name.clone(), congruence)],
        }
    };
    Ok((0..projected.ncols()).map(of_column).collect())
}
