//! The named values of a MATLAB or NumPy file, and which of them are the data and its axes.

use polyad_array::{Array, Axis, Labelled, Mode, Order, Shape};

use crate::{Dataset, Labels, Problem, ReadOptions};

/// What a variable holds.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Value {
    Numbers(Array),
    /// A text per row.
    Text(Vec<String>),
    /// The number of rows, and the items column by column.
    Cells(usize, Vec<Value>),
    /// A struct, or an object.
    Fields(Vec<(String, Value)>),
    /// Anything else, by its kind.
    Other(&'static str),
}

/// The most variables that a message lists.
const MOST_LISTED: usize = 30;

impl Value {
    fn field(&self, name: &str) -> Option<&Self> {
        let Self::Fields(fields) = self else { return None };
        fields.iter().find(|(own, _)| own == name).map(|(_, value)| value)
    }

    /// Returns the array of a plain variable, or that of a DataSet object of PLS_Toolbox.
    fn array(&self) -> Option<&Array> {
        match self {
            Self::Numbers(array) => Some(array),
            _ => self.field("axisscale").and(self.field("data"))?.array(),
        }
    }

    /// Returns the entry of a DataSet's `field` for a mode: in column 0 the value, and in column 1 its name.
    fn of_mode(&self, field: &str, mode: Mode, column: usize) -> Option<&Self> {
        let Self::Cells(rows, items) = self.field(field)? else { return None };
        items.get(column * rows + mode.index()).filter(|_| mode.index() < *rows)
    }

    fn labels(&self) -> Option<Vec<String>> {
        match self {
            Self::Numbers(array) if long_modes(array) <= 1 => {
                Some(array.values().iter().map(f64::to_string).collect())
            }
            Self::Text(rows) => Some(rows.clone()),
            Self::Cells(_, items) => items.iter().map(Self::text).collect(),
            _ => None,
        }
    }

    fn text(&self) -> Option<String> {
        match self {
            Self::Text(rows) => {
                rows.first().filter(|row| rows.len() == 1 && !row.is_empty()).cloned()
            }
            Self::Cells(_, items) if items.len() == 1 => items[0].text(),
            _ => None,
        }
    }

    fn describe(&self) -> String {
        match (self.array(), self) {
            (Some(array), _) => Shape::from(array.shape()).to_string(),
            (_, Self::Other(kind)) => (*kind).to_owned(),
            (_, Self::Cells(_, items)) => format!("{} cells", items.len()),
            _ => "text".to_owned(),
        }
    }
}

fn long_modes(array: &Array) -> usize {
    array.shape().iter().filter(|&&levels| levels > 1).count()
}

/// The variables of a file. Those within structs and cells go by paths such as `run.spectra{2}`.
pub(crate) struct Variables(Vec<(String, Value)>);

impl Variables {
    pub(crate) fn new(top: Vec<(String, Value)>) -> Self {
        let mut all = Self(Vec::new());
        top.into_iter().for_each(|(name, value)| all.add(name, value));
        all
    }

    fn add(&mut self, name: String, value: Value) {
        let whole = value.array().is_some() || value.labels().is_some();
        match value {
            Value::Fields(fields) if !whole => fields
                .into_iter()
                .for_each(|(field, value)| self.add(format!("{name}.{field}"), value)),
            Value::Cells(_, items) if !whole => (1..)
                .zip(items)
                .for_each(|(n, value): (usize, _)| self.add(format!("{name}{{{n}}}"), value)),
            value => self.0.push((name, value)),
        }
    }

    fn get(&self, name: &str) -> Option<&Value> {
        self.0.iter().find(|(own, _)| own == name).map(|(_, value)| value)
    }

    fn list<'v>(variables: impl Iterator<Item = &'v (String, Value)>) -> Vec<String> {
        variables.map(|(name, value)| format!("{name} ({})", value.describe())).collect()
    }

    fn refuse(why: &str, listed: &[String]) -> Problem {
        let more = if listed.len() > MOST_LISTED { ", …" } else { "" };
        Problem::Content(format!(
            "{why}: {}{more}",
            listed[..listed.len().min(MOST_LISTED)].join(", ")
        ))
    }

    /// Returns the shape that `DimX` gives the unfolded matrix `X`, as in the N-way toolbox.
    fn folded_shape(&self, name: &str, array: &Array) -> Option<Vec<usize>> {
        let lengths = self.get(&format!("Dim{name}"))?.array()?.values();
        let fits = array.modes() == 2
            && lengths.len() > 2
            && lengths[0] == array.shape()[0] as f64
            && lengths.iter().product::<f64>() == array.values().len() as f64;
        (fits && lengths.iter().all(|length| *length >= 1.0 && length.fract() == 0.0))
            .then(|| lengths.iter().map(|&length| length as usize).collect())
    }

    /// The evident array is the only one with the most modes, or a matrix ten times the size of any other.
    fn choose(&self, wanted: Option<&str>) -> Result<&(String, Value), Problem> {
        let all = || Self::list(self.0.iter());
        if let Some(wanted) = wanted {
            let found =
                self.0.iter().find(|(name, value)| name == wanted && value.array().is_some());
            return found.ok_or_else(|| {
                Self::refuse(
                    &format!("there is no array of real numbers called {wanted:?}; the file holds"),
                    &all(),
                )
            });
        }
        let merit = |(name, value): &(String, Value)| {
            let array = value.array()?;
            Some((
                self.folded_shape(name, array)
                    .map_or(long_modes(array), |shape| shape.len())
                    .min(3),
                array.values().len(),
            ))
        };
        let Some((modes, cells)) = self.0.iter().filter_map(merit).max() else {
            return Err(Self::refuse("it has no array of real numbers, only", &all()));
        };
        let rivals: Vec<_> = self
            .0
            .iter()
            .filter(|own| {
                merit(own).is_some_and(|own| own.0 == modes && (modes == 3 || own.1 * 10 > cells))
            })
            .collect();
        match rivals[..] {
            [only] => Ok(only),
            _ => Err(Self::refuse(
                "it holds several arrays; name one with the `variable` option",
                &Self::list(rivals.into_iter()),
            )),
        }
    }

    /// Takes the data out, with their axes. `kind` names the format.
    pub(crate) fn into_dataset(
        self,
        kind: &str,
        options: &ReadOptions,
    ) -> Result<Dataset, Problem> {
        let (name, value) = self.choose(options.variable.as_deref())?;
        let (mut array, mut remarks) = (
            value.array().cloned().ok_or(Problem::Content(String::new()))?,
            vec![format!("{kind}, variable {name}")],
        );
        if let Some(shape) = self.folded_shape(name, &array) {
            array =
                Array::new(array.in_order(Order::Fortran).into_values(), &shape, Order::Fortran)?;
            remarks.push(format!("folded by Dim{name}"));
        }
        let mut axes = if matches!(value, Value::Fields(_)) {
            own_axes(value, array.shape())
        } else {
            self.axes_beside(name, array.shape(), &mut remarks)
        };
        for (mode, labels) in &options.axes {
            let Labels::Variable(source) = labels else { continue };
            let labels = self.get(source).and_then(Value::labels);
            let labels = labels.ok_or_else(|| {
                Self::refuse(
                    &format!("there is no vector called {source:?}; the file holds"),
                    &Self::list(self.0.iter()),
                )
            })?;
            let last = axes.len() - 1;
            let place = mode.within(axes.len())?;
            axes[if options.transpose && last > 0 && place + 1 >= last {
                2 * last - 1 - place
            } else {
                place
            }] = Axis::new(&axis_name(source), labels);
        }
        let mut data = Labelled::new(array, axes)?;
        for mode in Mode::all(data.axes().len()).filter(|_| !options.include_all) {
            let Some(list) = ["include", "includ"]
                .into_iter()
                .find_map(|field| value.of_mode(field, mode, 0)?.array())
            else {
                continue;
            };
            let (kept, levels): (Vec<_>, _) = (
                list.values().iter().map(|&level| (level as usize).wrapping_sub(1)).collect(),
                data.array().shape()[mode.index()],
            );
            if kept.len() > levels {
                return Err(Problem::Content(format!(
                    "the include list of mode {mode} is longer than the mode"
                )));
            } else if !kept.iter().copied().eq(0..levels) {
                data = data.select(mode, &kept)?;
                remarks.push(format!(
                    "its include list keeps {} of the {levels} levels of mode {mode}",
                    kept.len()
                ));
            }
        }
        Ok(Dataset { data, description: remarks.join(", "), variables: Self::list(self.0.iter()) })
    }

    /// A mode takes the variable that is named after it, or else the only one of its length that could be an axis:
    /// numbers that rise or fall throughout, or distinct short texts.
    fn axes_beside(&self, data: &str, shape: &[usize], remarks: &mut Vec<String>) -> Vec<Axis> {
        let as_axis = |(name, value): &(String, Value)| {
            let axis = Axis::new(
                &axis_name(name),
                value.labels().filter(|_| name != data && !name.ends_with("_labels"))?,
            );
            let (labels, named) = (axis.labels.as_ref()?, axis.name.as_ref() != Some(name));
            let is_text = value.array().is_none()
                && labels.iter().all(|label| label.len() <= 40)
                && labels.iter().collect::<std::collections::HashSet<_>>().len() == labels.len();
            // A few concentrations can rise by chance.
            (is_text || (axis.is_monotone() && (named || labels.len() > 6)))
                .then_some((name.clone(), axis))
        };
        let candidates: Vec<_> = self.0.iter().filter_map(as_axis).collect();
        let of_mode = |(mode, &levels): (Mode, &usize)| {
            if let Some(labels) = self
                .get(&format!("{mode}_labels"))
                .and_then(Value::labels)
                .filter(|labels| labels.len() == levels)
            {
                return Axis {
                    name: self.get(&format!("{mode}_name")).and_then(Value::text),
                    labels: Some(labels),
                };
            }
            let fitting: Vec<_> = candidates
                .iter()
                .filter(|(_, axis)| {
                    levels > 1 && axis.labels.as_ref().is_some_and(|labels| labels.len() == levels)
                })
                .collect();
            match &fitting[..] {
                [] => {}
                [(source, axis)] if shape.iter().filter(|&&other| other == levels).count() == 1 => {
                    remarks.push(format!("axis {mode} from {source}"));
                    return axis.clone();
                }
                [(source, _), ..] => remarks.push(format!(
                    "axis {mode} left open (the `axis` option sets it, as in {mode}={source})"
                )),
            }
            Axis::default()
        };
        Mode::all(shape.len()).zip(shape).map(of_mode).collect()
    }
}

/// Spells out the customary names of fluorescence axes.
fn axis_name(variable: &str) -> String {
    match variable.rsplit('.').next().unwrap_or_default().to_lowercase().as_str() {
        "em" | "emax" | "emaxis" => crate::EMISSION.to_owned(),
        "ex" | "exax" | "exaxis" => crate::EXCITATION.to_owned(),
        _ => variable.to_owned(),
    }
}

/// A DataSet has both labels and a scale per mode. The scale wins if it is an axis, and not just numbers for samples.
fn own_axes(object: &Value, shape: &[usize]) -> Vec<Axis> {
    let of_mode = |(mode, &levels): (Mode, &usize)| {
        let [scale, labels] = ["axisscale", "label"].map(|field| {
            let labels =
                object.of_mode(field, mode, 0)?.labels().filter(|labels| labels.len() == levels)?;
            Some(Axis {
                name: object.of_mode(field, mode, 1).and_then(Value::text),
                labels: Some(labels),
            })
        });
        let title = object.of_mode("title", mode, 0).and_then(Value::text);
        match scale.clone().filter(Axis::is_monotone) {
            Some(Axis { name: Some(unit), labels }) if title.is_some() => {
                Axis { name: title.map(|title| format!("{title} ({unit})")), labels }
            }
            chosen => {
                let axis = chosen.or(labels).or(scale).unwrap_or_default();
                Axis { name: title.or(axis.name), ..axis }
            }
        }
    };
    Mode::all(shape.len()).zip(shape).map(of_mode).collect()
}
