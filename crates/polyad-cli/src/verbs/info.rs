use clap::Args;
use polyad::Mode;
use polyad::array::{Axis, Shape};
use serde_json::json;

use super::Answer;
use crate::failure::Failure;
use crate::input::Input;
use crate::summary::{fact_list, printable, table};

/// Show how a file is read: its shape, labels and missing cells
#[derive(Args)]
#[command(
    after_help = "Example:\n  polyad info panel.csv --columns judge,wine,attribute --value score"
)]
pub(crate) struct Info {
    #[command(flatten)]
    input: Input,
}

impl Info {
    pub(crate) fn run(self) -> Result<Answer, Failure> {
        let dataset = self.input.read()?;
        let (array, axes) = (dataset.data.array(), dataset.data.axes());
        let (cells, missing) = (array.values().len(), array.missing_count());
        let missing_percent = 100.0 * missing as f64 / cells as f64;
        let widen = |(low, high): (f64, f64), &x: &f64| (low.min(x), high.max(x));
        let (least, greatest) = array.values().iter().fold((f64::NAN, f64::NAN), widen);

        let mut facts = vec![
            ("read", printable(&dataset.description)),
            ("shape", Shape::from(array.shape()).to_string()),
            ("missing", format!("{missing} of {cells} cells ({missing_percent:.2} %)")),
            (
                "values",
                if missing < cells {
                    format!("{least:?} to {greatest:?}")
                } else {
                    "none".to_owned()
                },
            ),
        ];
        facts.extend(
            (dataset.variables.len() > 1)
                .then(|| ("file holds", printable(&dataset.variables.join(", ")))),
        );
        let facts = fact_list(&facts);
        let modes =
            Mode::all(axes.len()).zip(axes).zip(array.shape()).map(|((mode, axis), &levels)| {
                let name = printable(axis.name.as_deref().unwrap_or_default());
                [format!("{mode} {name}"), levels.to_string(), first_and_last(axis, levels)]
            });
        let words = format!("{facts}\n\n{}", table(["mode", "levels", "labels"], modes));
        let facts = json!({
            "read": dataset.description,
            "variables": dataset.variables,
            "shape": array.shape(),
            "missing": missing,
            "missing_percent": missing_percent,
            "minimum": least,
            "maximum": greatest,
            "axes": axes,
        });
        Answer::new(words, &facts)
    }
}

fn first_and_last(axis: &Axis, levels: usize) -> String {
    printable(&match axis.labels.as_deref() {
        None => "none".to_owned(),
        Some([first, second, .., last]) if levels > 4 => format!("{first}, {second} ... {last}"),
        Some(all) => all.join(", "),
    })
}
