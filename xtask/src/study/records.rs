//! What replicates measure.

use std::collections::BTreeMap;

use polyad::theory::Frequency;
use serde::{Deserialize, Serialize};

/// The named numbers of one replicate. A yes is 1 and a no is 0.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Record(BTreeMap<String, Option<f64>>);

impl Record {
    #[must_use]
    pub(super) fn with(mut self, name: &str, value: impl Into<f64>) -> Self {
        self.0.insert(name.to_owned(), Some(value.into()).filter(|value| value.is_finite()));
        self
    }
}

/// A line of `records.jsonl`.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Entry {
    pub(super) case: usize,
    pub(super) replicate: usize,
    #[serde(flatten)]
    pub(super) record: Record,
}

/// The replicates of one case.
pub(super) struct Case {
    pub(super) name: String,
    pub(super) records: Vec<Record>,
}

impl Case {
    /// Returns a quantity from each replicate that has it, in ascending order.
    pub(super) fn values(&self, quantity: &str) -> Vec<f64> {
        let mut values: Vec<_> =
            self.records.iter().filter_map(|record| *record.0.get(quantity)?).collect();
        values.sort_by(f64::total_cmp);
        values
    }

    /// Returns how many replicates have a quantity that passes `test`.
    pub(super) fn count_where(&self, quantity: &str, test: impl Fn(f64) -> bool) -> Frequency {
        Frequency::new(
            self.values(quantity).into_iter().filter(|&value| test(value)).count(),
            self.records.len(),
        )
    }

    pub(super) fn count(&self, quantity: &str) -> Frequency {
        self.count_where(quantity, |value| value != 0.0)
    }

    /// Returns the value at a share of the way from the least to the greatest, or NaN if there is none.
    pub(super) fn quantile(&self, quantity: &str, share: f64) -> f64 {
        let values = self.values(quantity);
        values
            .get((share * (values.len() as f64 - 1.0)).round() as usize)
            .copied()
            .unwrap_or(f64::NAN)
    }

    pub(super) fn least(&self, quantity: &str) -> f64 {
        self.quantile(quantity, 0.0)
    }

    pub(super) fn greatest(&self, quantity: &str) -> f64 {
        self.quantile(quantity, 1.0)
    }
}
