//! Work that is sent elsewhere, against the same work done here.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use polyad::analysis::{Method, Resources, Spec, Validate, Workers, analyse, select, work};
use polyad::array::random::normal_array;
use polyad::search::random_stream;
use polyad::{Array, Labelled};

use crate::fixtures::*;

/// Shares nothing with its caller but the data and the bytes of the jobs.
#[derive(Debug)]
struct Elsewhere {
    data: Labelled<'static>,
    rounds: AtomicUsize,
}

impl Workers for Elsewhere {
    fn run(&self, jobs: Vec<Vec<u8>>) -> Result<Vec<Vec<u8>>, String> {
        self.rounds.fetch_add(1, Ordering::Relaxed);
        let resources = Resources { threads: Some(1), ..Resources::default() };
        jobs.iter()
            .map(|job| work(&self.data, None, job, &resources).map_err(|error| error.to_string()))
            .collect()
    }
}

/// Returns how many rounds of jobs the task took.
fn assert_same<T: std::fmt::Debug>(
    data: &Array,
    task: impl Fn(&Labelled<'_>, &Resources) -> T,
) -> usize {
    let workers = Arc::new(Elsewhere { data: data.clone().into(), rounds: AtomicUsize::new(0) });
    let [here, there] = [None, Some(workers.clone() as _)].map(|workers_if_any| {
        format!(
            "{:?}",
            task(&workers.data, &Resources { workers: workers_if_any, ..Resources::default() })
        )
    });
    assert!(here == there, "{here}\n{there}");
    workers.rounds.load(Ordering::Relaxed)
}

fn fit(spec: &Spec) -> impl Fn(&Labelled<'_>, &Resources) -> String {
    move |data, resources| {
        let found = analyse(data, spec, resources).unwrap();
        format!("{:?} {:?}", found.model, found.report.fit)
    }
}

#[test]
fn the_starts_of_every_model_give_the_same_bits() {
    for (spec, data) in every_kind() {
        assert!(assert_same(&data, fit(&spec)) > 0 || matches!(spec.method, Method::Pca { .. }));
    }
}

#[test]
fn so_does_a_search_of_several_rounds_or_of_many_starts() {
    let (noise, mut spec) = (
        normal_array(&mut random_stream(0, 0), &[14, 13, 12]).unwrap(),
        Spec::new(Method::Cp { rank: 2 }),
    );
    assert!(assert_same(&noise, fit(&spec)) > 1);
    spec.starts = Some(150);
    assert_same(&noise, fit(&spec));
}

#[test]
fn so_do_scans_and_validations() {
    let (spec, data) = every_kind().swap_remove(0);
    let model = run(&data, &spec).model;
    assert_eq!(
        assert_same(&data, |data, resources| select(data, None, &spec, resources).unwrap()),
        1
    );
    assert_eq!(
        assert_same(&data, |data, resources| model
            .validate(data, None, &Validate::default(), resources)
            .unwrap()),
        1
    );
}
