//! Numbers as people write them.

use std::borrow::Cow;
use std::str::FromStr;

/// The mark between a number's whole part and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    /// `1.5`
    Point,
    /// `1,5`
    Comma,
}

impl FromStr for DecimalMark {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.to_lowercase().as_str() {
            "." | "point" => Ok(Self::Point),
            "," | "comma" => Ok(Self::Comma),
            _ => Err("the decimal mark is `point` or `comma`".to_owned()),
        }
    }
}

const MISSING: [&str; 12] =
    ["", "nan", "na", "n/a", "#n/a", "<na>", "null", "none", "missing", "-", ".", "?"];

/// Marks that group thousands and can mean nothing else.
const GROUPING: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];

pub(super) fn is_missing(field: &str) -> bool {
    MISSING.iter().any(|spelling| field.eq_ignore_ascii_case(spelling))
}

/// Reads a number with the given decimal mark. The other mark may group thousands.
pub(super) fn parse_with(field: &str, mark: DecimalMark) -> Option<f64> {
    let (decimal, other) = if mark == DecimalMark::Point { ('.', ',') } else { (',', '.') };
    let groups = |c: char| c == other || GROUPING.contains(&c);
    let field = if field.is_ascii() { Cow::from(field) } else { field.replace('−', "-").into() };
    let (whole, fraction) = field.split_once(decimal).unwrap_or((&field, ""));
    let mut parts = whole.split(groups);
    let mut digits = parts.next()?.to_owned();
    let lead = digits.trim_start_matches(['-', '+']);
    if digits.len() < whole.len() && (!(1..=3).contains(&lead.len()) || lead.starts_with('0')) {
        return None;
    }
    for group in parts {
        (group.len() == 3 && group.bytes().all(|b| b.is_ascii_digit()))
            .then(|| digits.push_str(group))?;
    }
    if whole.len() < field.len() {
        digits.extend([".", fraction]);
    }
    digits.parse().ok().filter(|x: &f64| !x.is_nan())
}

/// Reads a number with either mark, the point first.
pub(super) fn parse_loosely(field: &str) -> Option<f64> {
    let plain = field.parse().ok().filter(|x: &f64| !x.is_nan());
    plain
        .or_else(|| parse_with(field, DecimalMark::Comma))
        .or_else(|| parse_with(field, DecimalMark::Point))
}

/// Returns a label with any number in it spelled as Rust and Python spell it.
pub(super) fn label_of(field: &str, mark: DecimalMark) -> String {
    let number = field.parse().ok().filter(|_| field.contains(['.', 'e', 'E'])).or_else(|| {
        parse_with(field, mark)
            .or_else(|| parse_loosely(field))
            .filter(|_| field.parse::<f64>().is_err())
    });
    number
        .filter(|number: &f64| number.is_finite())
        .map_or_else(|| super::write::unguard(field).to_owned(), |number| number.to_string())
}

/// Reads the values of one file and learns its decimal mark on the way. A value such as `1,234` has two
/// readings, and waits until the file has shown which is meant.
pub(super) struct Values {
    mark: Option<DecimalMark>,
    values: Vec<f64>,
    /// The values that hold their reading with a point, and what they are with a decimal comma.
    undecided: Vec<(usize, f64)>,
    /// The first undecided value.
    first_doubt: Option<String>,
}

impl Values {
    pub(super) fn new(mark: Option<DecimalMark>) -> Self {
        Self { mark, values: Vec::new(), undecided: Vec::new(), first_doubt: None }
    }

    /// Adds a value, or says why the field is none.
    pub(super) fn push(&mut self, field: &str) -> Result<(), String> {
        let value = match field.parse::<f64>() {
            Ok(value) if self.mark == Some(DecimalMark::Point) || !field.contains('.') => value,
            _ if is_missing(field) => f64::NAN,
            _ => self.read(field)?,
        };
        self.values.push(value);
        Ok(())
    }

    fn read(&mut self, field: &str) -> Result<f64, String> {
        let readings = [DecimalMark::Point, DecimalMark::Comma].map(|mark| parse_with(field, mark));
        let (value, mark) = match (readings, self.mark) {
            ([None, None], _) => return Err(format!("{field:?} is not a number")),
            ([Some(value), _], Some(DecimalMark::Point))
            | ([_, Some(value)], Some(DecimalMark::Comma)) => {
                return Ok(value);
            }
            (_, Some(_)) => {
                return Err(format!(
                    "{field:?} has another decimal mark than the values before it"
                ));
            }
            ([Some(with_point), Some(with_comma)], None) => {
                self.first_doubt.get_or_insert_with(|| field.to_owned());
                self.undecided.push((self.values.len(), with_comma));
                return Ok(with_point);
            }
            ([Some(value), None], None) => (value, DecimalMark::Point),
            ([None, Some(value)], None) => (value, DecimalMark::Comma),
        };
        self.mark = Some(mark);
        Ok(value)
    }

    /// Returns the values and the decimal mark. Semicolons between fields speak for a decimal comma.
    pub(super) fn finish(mut self, separator: u8) -> Result<(Vec<f64>, DecimalMark), String> {
        let some_whole =
            self.values.iter().filter(|x| x.abs() > 0.0).count() > self.undecided.len();
        let mark = match (self.mark, self.first_doubt) {
            (Some(mark), _) => mark,
            (None, None) => DecimalMark::Point,
            // Three decimals throughout are a format; beside whole numbers, they may be thousands.
            (None, Some(field)) if field.contains('.') && (separator != b';' || !some_whole) => {
                DecimalMark::Point
            }
            (None, Some(field)) if field.contains(',') && separator == b';' => DecimalMark::Comma,
            (None, Some(field)) => {
                return Err(format!(
                    "the mark in {field:?} may be a decimal mark or group thousands; set the `decimal` option \
                     to `comma` or `point`"
                ));
            }
        };
        if mark == DecimalMark::Comma {
            self.undecided.iter().for_each(|&(index, value)| self.values[index] = value);
        }
        Ok((self.values, mark))
    }
}
