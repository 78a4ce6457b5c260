//! The crate graph, against the floors that `docs/architecture.md` lists.

use std::collections::HashMap;
use std::process::Command;

use serde_json::Value;

#[test]
fn a_crate_uses_only_those_on_lower_floors_and_no_reader_reaches_the_mathematics() {
    let rows = include_str!("../../docs/architecture.md")
        .lines()
        .map(|line| line.split('|').collect::<Vec<_>>());
    let listed =
        rows.filter_map(|cells| Some((cells.get(1)?.trim().parse::<u8>().ok()?, *cells.get(2)?)));
    let floors: HashMap<_, _> = listed
        .flat_map(|(floor, names)| {
            names.split('`').skip(1).step_by(2).map(move |name| (name, floor))
        })
        .collect();

    let output = Command::new(env!("CARGO"))
        .args(["metadata", "--no-deps", "--format-version", "1"])
        .output()
        .unwrap();
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let crates =
        metadata["packages"].as_array().unwrap().iter().filter(|own| {
            !["polyad-tests", "polyad-benches"].contains(&own["name"].as_str().unwrap())
        });
    for own in crates {
        let name = own["name"].as_str().unwrap();
        let needed =
            own["dependencies"].as_array().unwrap().iter().filter(|other| other["kind"].is_null());
        for other in needed.map(|other| other["name"].as_str().unwrap()) {
            assert!(
                floors.get(other).is_none_or(|floor| *floor < floors[name]),
                "{name} uses {other}"
            );
            assert!(other != "polyad-io" || name == "polyad", "{name} uses the readers");
            assert!(other != "faer" || name == "polyad-linalg", "{name} uses faer");
        }
    }
}
