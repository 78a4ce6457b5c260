//! Criterion benchmarks of the inner loops: `cargo bench -p polyad-benches`.

#![allow(missing_docs, clippy::unwrap_used, reason = "a benchmark has no users and no bad input")]

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use polyad::array::Mttkrp;
use polyad::array::random::{normal_array, normal_matrix};
use polyad::linalg::{Bounds, NormalSolver, gram, unimodal_regression, vectorize};
use polyad::search::random_stream;
use polyad::{CpModel, Mode};

fn contractions(criterion: &mut Criterion) {
    let random = &mut random_stream(1, 0);
    for (size, rank) in [(8, 4), (100, 5), (100, 30)] {
        let array = normal_array(random, &[size; 3]).unwrap();
        let model = CpModel::new(&[(); 3].map(|()| normal_matrix(random, size, rank))).unwrap();
        let mut group = criterion.benchmark_group(format!("{size}^3, rank {rank}"));
        group.throughput(Throughput::Elements(array.values().len() as u64));
        group.bench_function("one pass", |bench| bench.iter(|| array.sum_of_squares()));
        group.bench_function("MTTKRP of every mode", |bench| {
            let mut out = vec![0.0; size * rank];
            bench.iter(|| {
                let mut products = Mttkrp::new(&array);
                model.modes().for_each(|mode| products.compute(&model, mode, &mut out).unwrap());
            });
        });
        group.bench_function("mode product", |bench| {
            bench.iter(|| array.mode_product(Mode::B, model.factor(Mode::B).transpose()));
        });
        group
            .bench_function("loss from residuals", |bench| bench.iter(|| model.loss(&array, None)));
    }
}

fn updates(criterion: &mut Criterion) {
    const ROWS: usize = 200;
    let random = &mut random_stream(2, 0);
    let mut group = criterion.benchmark_group("update of 200 rows");
    for rank in [4, 12] {
        let gram = vectorize(gram(normal_matrix(random, 3 * rank, rank).as_ref()).as_ref());
        let rhs = vectorize(normal_matrix(random, ROWS, rank).as_ref());
        let (mut solver, mut rows) = (NormalSolver::new(rank), vec![0.0; ROWS * rank]);
        group.bench_function(format!("free, rank {rank}"), |bench| {
            bench.iter(|| {
                solver.share_gram(&gram).and_then(|()| solver.solve_shared(&rhs, &mut rows))
            });
        });
        group.bench_function(format!("non-negative, warm, rank {rank}"), |bench| {
            let bounds = Bounds { non_negative: true, zeros: None };
            bench.iter(|| solver.solve_each(|_| &gram, bounds, &rhs, &mut rows));
        });
    }
    let target = vectorize(normal_matrix(random, ROWS, 1).as_ref());
    group.bench_function("unimodal column", |bench| {
        bench.iter(|| unimodal_regression(&target, &[1.0; ROWS], true));
    });
}

criterion_group!(kernels, contractions, updates);
criterion_main!(kernels);
