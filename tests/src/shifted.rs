//! The shifted models against signals built from their formulas, with no spline in them.

use std::ops::Range;

use polyad::analysis::{
    Method, Parameters, ShiftedFamily, ShiftedOptions, Simulation, Spec, Unique,
};
use polyad::array::random::{normal_array, normal_matrix, uniform};
use polyad::array::shift::{ShiftedModel, Stretch};
use polyad::search::{Random, random_stream};
use polyad::theory::uniqueness::shift_conditions;
use polyad::{Array, Constraint, Fit, Mat, Mode, Shifted};
use proptest::prelude::*;

use crate::fixtures::*;

const NOISE: f64 = 0.05;

/// Curves of Gaussian peaks, and where each slab reads them.
struct Curves {
    peaks: Vec<Vec<[f64; 3]>>,
    shifts: Mat<f64>,
}

fn draws(random: &mut Random, rows: usize, columns: usize, range: Range<f64>) -> Mat<f64> {
    Mat::from_fn(rows, columns, |_, _| uniform(random, range.start, range.end))
}

impl Curves {
    fn new(
        random: &mut Random,
        length: usize,
        slabs: usize,
        rank: usize,
        peaks: usize,
        bound: f64,
    ) -> Self {
        let mut peak = |_| {
            [
                uniform(random, 0.1, 0.9) * length as f64,
                uniform(random, 2.0, 4.0),
                uniform(random, 0.4, 1.0),
            ]
        };
        let peaks = (0..rank).map(|_| (0..peaks).map(&mut peak).collect()).collect();
        Self { peaks, shifts: draws(random, slabs, rank, -bound..bound) }
    }

    fn at(&self, r: usize, position: f64) -> f64 {
        self.peaks[r]
            .iter()
            .map(|[centre, width, height]| {
                height * (-0.5 * ((position - centre) / width).powi(2)).exp()
            })
            .sum()
    }

    fn seen(&self, r: usize, i: usize, j: usize) -> f64 {
        self.at(r, i as f64 + self.shifts[(j, r)])
    }
}

fn signal(shape: &[usize], terms: usize, term: impl Fn(&[usize], usize) -> f64) -> Array {
    Array::from_fn(shape, |i| (0..terms).map(|r| term(i, r)).sum()).unwrap()
}

/// A least-squares fit with `parameters` free numbers keeps that many cells' worth of the noise. This checks
/// that the fit is within 1.2 times that distance of the signal, and that its loss is true and low enough.
#[track_caller]
fn assert_recovers(
    model: Shifted,
    signal: &Array,
    parameters: usize,
    missing: f64,
    seed: u64,
) -> Fit<ShiftedModel> {
    let data = spoil(signal, seed, NOISE, missing);
    let fit = model.fit(&data).unwrap();
    let fitted = fit.model().to_array().unwrap();
    assert_near(fit.summary().loss / loss_of(&fitted, &data, None), 1.0, 1e-8);
    assert!(
        fit.summary().converged() && fit.summary().loss < loss_of(signal, &data, None),
        "{}",
        fit.summary()
    );
    let expected = NOISE
        * (parameters as f64 / (data.values().len() - data.missing_count()) as f64).sqrt()
        / (1.0 - missing).sqrt();
    assert!(
        error_of(&fitted, signal) < 1.2 * expected,
        "{} against {expected}",
        error_of(&fitted, signal)
    );
    fit
}

/// The worst root mean square error of the shifts, after matching the sources and their origins.
fn shift_error(found: &Mat<f64>, truth: &Mat<f64>) -> f64 {
    let error = |r: usize, s: usize| {
        let gap = found.col(s) - truth.col(r);
        (gap.squared_norm_l2() / gap.nrows() as f64 - (gap.sum() / gap.nrows() as f64).powi(2))
            .max(0.0)
            .sqrt()
    };
    (0..truth.ncols())
        .map(|r| (0..found.ncols()).map(|s| error(r, s)).fold(f64::INFINITY, f64::min))
        .fold(0.0, f64::max)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3, ..few_cases() })]

    #[test]
    fn two_way_sources_are_separated_and_their_shifts_returned(seed: u64, signed: bool) {
        let random = &mut random_stream(seed, 0);
        let (curves, weights) = (Curves::new(random, 60, 50, 3, 3, 5.0), draws(random, 50, 3, 0.3..1.5));
        let sign = |j: usize, r: usize| if signed && (j * 7 + r * j / 3).is_multiple_of(2) { -1.0 } else { 1.0 };
        let x = signal(&[60, 50], 3, |i, r| curves.seen(r, i[0], i[1]) * weights[(i[1], r)] * sign(i[1], r));
        let (model, _) = assert_recovers(Shifted::new(3), &x, 3 * (70 + 100), 0.0, seed).into_parts();
        prop_assert!(shift_error(&model.shifts(), &curves.shifts) < 0.5 && shift_conditions(&model).unwrap().are_met());
        for r in 0..3 {
            prop_assert!(model.shifts().col(r).sum().abs() < 1e-9 && (model.profiles().unshifted().col(r).norm_l2() - 1.0).abs() < 1e-12);
        }
    }

    #[test]
    fn pure_and_synchronous_shifts_are_fitted_as_such(seed: u64) {
        let random = &mut random_stream(seed, 0);
        let (curves, weights) = (Curves::new(random, 50, 40, 2, 3, 4.0), draws(random, 40, 2, 0.3..1.5));
        let pure = assert_recovers(Shifted::new(2).pure(), &signal(&[50, 40], 2, |i, r| curves.seen(r, i[0], i[1])), 2 * (58 + 40), 0.0, seed);
        prop_assert!(pure.model().weights() == Mat::<f64>::ones(40, 2));
        let x = signal(&[50, 40], 2, |i, r| curves.at(r, i[0] as f64 + curves.shifts[(i[1], 0)]) * weights[(i[1], r)]);
        let (together, _) = assert_recovers(Shifted::new(2).synchronous(), &x, 2 * 58 + 3 * 40, 0.0, seed).into_parts();
        prop_assert!(together.shifts().col(0) == together.shifts().col(1));
        prop_assert_eq!(shift_conditions(&together).unwrap().together, [[0, 1]]);
    }

    #[test]
    fn rough_profiles_at_whole_shifts_are_fitted_exactly(seed: u64, whole: bool) {
        let random = &mut random_stream(seed, 0);
        let (mut curves, weights, texture) = (Curves::new(random, 50, 40, 2, 3, 4.0), draws(random, 40, 2, 0.3..1.5), normal_matrix(random, 58, 2));
        curves.shifts = Mat::from_fn(40, 2, |j, r| curves.shifts[(j, r)].round());
        let rough = |i: &[usize], r: usize| curves.seen(r, i[0], i[1]) + 0.15 * texture[((i[0] as f64 + 4.0 + curves.shifts[(i[1], r)]) as usize, r)];
        let model = if whole { Shifted::new(2).whole_shifts() } else { Shifted::new(2) };
        let (model, summary) = model.fit(&signal(&[50, 40], 2, |i, r| rough(i, r) * weights[(i[1], r)])).unwrap().into_parts();
        prop_assert!(summary.loss < 1e-9 * summary.sum_of_squares && shift_error(&model.shifts(), &curves.shifts) < 1e-3);
        prop_assert!(!whole || model.shifts().col(0).iter().all(|shift| shift.fract() == 0.0));
    }

    /// Four modes, samples first, and a baseline that stays put.
    #[test]
    fn constraints_missing_cells_and_a_baseline_go_together(seed: u64) {
        let random = &mut random_stream(seed, 0);
        let (curves, weights) = (Curves::new(random, 40, 15, 2, 1, 3.0), draws(random, 15, 3, 0.3..1.5));
        let (c, d) = (draws(random, 6, 3, 0.0..1.0), draws(random, 3, 3, 0.0..1.0));
        let profile = |i: &[usize], r: usize| if r < 2 { curves.seen(r, i[2], i[0]) } else { 0.1 + 0.005 * i[2] as f64 };
        let x = signal(&[15, 6, 40, 3], 3, |i, r| profile(i, r) * weights[(i[0], r)] * c[(i[1], r)] * d[(i[3], r)]);
        let model = Shifted::new(3).roles(Mode::C, Mode::A).unshifted(1).constrain(Mode::C, Constraint::Unimodal);
        let model = Mode::all(4).fold(model, |model, mode| model.constrain(mode, Constraint::NonNegative));
        let (model, _) = assert_recovers(model, &x, 3 * (46 + 30 + 9), 0.2, seed).into_parts();
        let long = model.profiles().long().0;
        let rounded = Mat::from_fn(long.nrows(), 3, |i, r| (long[(i, r)] * 1e9).round());
        prop_assert!(is_non_negative(long.as_ref()) && is_unimodal(rounded.as_ref()) && is_non_negative(model.weights()));
        prop_assert!(model.loadings().all(|(_, own)| is_non_negative(own)) && model.shifts().col(2).norm_max() == 0.0);
        prop_assert!(shift_error(&model.shifts(), &curves.shifts) < 0.1);
    }

    #[test]
    fn tucker_cores_are_fitted_with_one_or_two_shifted_modes(seed: u64) {
        let random = &mut random_stream(seed, 0);
        let (rows, columns) = (Curves::new(random, 40, 24, 2, 3, 3.0), Curves::new(random, 30, 24, 2, 3, 3.0));
        let (b, c, core) = (normal_matrix(random, 24, 2), normal_matrix(random, 30, 2), normal_array(random, &[2, 2, 2]).unwrap());
        let term = |i: &[usize], at: usize, across: f64| rows.seen(at / 4, i[0], i[1]) * b[(i[1], at / 2 % 2)] * across * core.values()[at];
        let single = signal(&[40, 24, 30], 8, |i, at| term(i, at, c[(i[2], at % 2)]));
        let (t3, _) = assert_recovers(Shifted::tucker(&[Some(2); 3]), &single, 2 * (46 + 48 + 30), 0.0, seed).into_parts();
        prop_assert!(is_orthogonal(t3.weights()) && t3.loadings().all(|(_, own)| is_orthogonal(own)));
        assert_recovers(Shifted::tucker(&[Some(2), None, Some(2)]), &single, 2 * (46 + 72 + 30), 0.0, seed);
        let double = signal(&[40, 24, 30], 8, |i, at| term(i, at, columns.seen(at % 2, i[2], i[1])));
        assert_recovers(Shifted::tucker(&[Some(2); 3]).second_shift_mode(Mode::C), &double, 2 * (46 + 36 + 72), 0.0, seed);
    }

    #[test]
    fn doubly_shifted_profiles_and_images_are_recovered(seed: u64) {
        let random = &mut random_stream(seed, 0);
        let (rows, columns) = (Curves::new(random, 24, 16, 2, 2, 2.0), Curves::new(random, 20, 16, 2, 2, 2.0));
        let weights = draws(random, 16, 2, 0.3..1.5);
        let x = signal(&[24, 16, 20], 2, |i, r| rows.seen(r, i[0], i[1]) * weights[(i[1], r)] * columns.seen(r, i[2], i[1]));
        let (double, _) = assert_recovers(Shifted::new(2).second_shift_mode(Mode::C), &x, 2 * (28 + 24 + 48), 0.0, seed).into_parts();
        prop_assert!(shift_error(&double.sources().profiles[1].placement_table(0), &columns.shifts) < 0.2);
        let (images, _) = assert_recovers(Shifted::new(2).spatial(Mode::C), &x, 2 * (28 * 24 + 48), 0.0, seed).into_parts();
        prop_assert!(shift_error(&images.profiles().placement_table(1), &columns.shifts) < 0.5);
    }

    #[test]
    fn peaks_that_broaden_need_and_get_a_stretch(seed: u64) {
        let random = &mut random_stream(seed, 0);
        let (curves, weights) = (Curves::new(random, 50, 20, 2, 2, 3.0), draws(random, 20, 2, 0.3..1.5));
        let (stretch, c) = (draws(random, 20, 2, -3.0..3.0), normal_matrix(random, 5, 2));
        let position = |i: &[usize], r: usize| i[0] as f64 + curves.shifts[(i[1], r)] + stretch[(i[1], r)] * (i[0] as f64 / 24.5 - 1.0);
        let x = signal(&[50, 20, 5], 2, |i, r| curves.at(r, position(i, r)) * weights[(i[1], r)] * c[(i[2], r)]);
        let (model, summary) = assert_recovers(Shifted::new(2).warp(Stretch), &x, 2 * (60 + 60 + 5), 0.0, seed).into_parts();
        prop_assert!(shift_error(&model.profiles().placement_table(1), &stretch) < 0.6);
        let highest = |column: &[f64]| (0..50).max_by(|&a, &b| column[a].abs().total_cmp(&column[b].abs())).unwrap() as f64;
        let (own, at_peak) = (model.profiles(), model.profiles().peak_shifts(0));
        for (j, r) in (0..20).flat_map(|j| [(j, 0), (j, 1)]) {
            let peak = highest(own.unshifted().col_as_slice(r));
            let (level, [shift, stretch]) = (peak - at_peak[(j, r)], [0, 1].map(|at| own.placement_table(at)[(j, r)]));
            prop_assert!((level + shift + stretch * (level / 24.5 - 1.0) - peak).abs() < 1e-9);
        }
        prop_assert!(Shifted::new(2).starts(2).fit(&spoil(&x, seed, NOISE, 0.0)).unwrap().summary().loss > 1.2 * summary.loss);
    }
}

fn drifting(shape: &[usize], rank: usize, bound: f64) -> (Array, ShiftedModel) {
    let simulated = Simulation::shifted(shape, rank, bound).run().unwrap();
    let Parameters::Shifted(truth) = simulated.truth else {
        panic!("the truth is of another kind")
    };
    (simulated.data.into_array(), truth)
}

#[test]
fn the_default_bound_widens_and_a_given_one_is_kept_and_flagged() {
    let (data, truth) = drifting(&[70, 20, 5], 1, 16.0);
    let (model, summary) = Shifted::new(1).fit(&data).unwrap().into_parts();
    assert!(
        shift_error(&model.shifts(), &truth.shifts()) < 0.1
            && summary.shifts.unwrap().on_bound.is_empty()
    );
    let (model, summary) = Shifted::new(1).max_shift(12.0).fit(&data).unwrap().into_parts();
    let flagged = summary.shifts.unwrap().on_bound;
    assert!(model.shifts().norm_max() <= 12.0 && !flagged.is_empty());
    assert!(flagged.iter().all(|&[j, r]| model.shifts()[(j, r)].abs() > 11.99));
}

/// The starts see only every second slab of so many, and the second source is in none of those.
#[test]
fn a_missing_level_is_read_from_shifted_slabs_or_flagged() {
    for (step, flagged) in [(0.5, 0), (0.0, 1)] {
        let peak = |at: &[usize]| {
            let from_centre = at[0] as f64 - 15.0 + step * (at[1] as f64 - 4.0);
            (1 + at[1] % 3) as f64 * (-from_centre * from_centre / 18.0).exp()
        };
        let signal = Array::from_fn(&[30, 9], peak).unwrap();
        let data = with(signal.clone(), &[15], f64::NAN);
        let (model, summary) = Shifted::new(1).fit(&data).unwrap().into_parts();
        assert_eq!(summary.sparse_levels.len(), flagged);
        assert!(flagged > 0 || error_of(&model.to_array().unwrap(), &signal) < 0.01);
    }
}

#[test]
fn a_rare_source_among_many_slabs_is_found() {
    let (_, truth) = drifting(&[40, 160, 6], 2, 3.0);
    let mut sources = truth.sources().clone();
    (0..160).filter(|j| j % 16 != 1).for_each(|j| sources.weights.0[(j, 1)] = 0.0);
    let x = ShiftedModel::new(truth.layout().clone(), sources).unwrap().to_array().unwrap();
    assert_recovers(Shifted::new(2), &x, 2 * (46 + 320 + 6), 0.0, 1);
}

#[test]
fn scale_and_a_warm_start_lead_to_the_same_shifts_and_a_missing_slab_is_marked() {
    let (data, truth) = drifting(&[50, 10, 6], 2, 4.0);
    let plain = Shifted::new(2).fit(&data).unwrap();
    let (noiseless, _) = Shifted::new(2).fit(&truth.to_array().unwrap()).unwrap().into_parts();
    for fit in [
        Shifted::new(2).fit(&data.map(|x| x * 1e160)),
        Shifted::new(2).warm_start(noiseless).fit(&data),
    ] {
        let fit = fit.unwrap();
        assert!(shift_error(&fit.model().shifts(), &plain.model().shifts()) < 0.01);
        assert_near(fit.summary().explained_percent, plain.summary().explained_percent, 1e-3);
    }
    let holed =
        Array::from_fn(data.shape(), |i| if i[1] == 3 { f64::NAN } else { data.get(i).unwrap() })
            .unwrap();
    assert_eq!(
        Shifted::new(2).fit(&holed).unwrap().model().to_array().unwrap().missing_count(),
        50 * 6
    );
}

#[test]
fn sources_that_shift_together_are_named_and_not_called_unique() {
    let random = &mut random_stream(1, 0);
    let (curves, weights) =
        (Curves::new(random, 50, 40, 2, 3, 4.0), draws(random, 40, 2, 0.3..1.5));
    let spec = Spec::new(Method::Shifted(ShiftedOptions::new(ShiftedFamily::Sfa(2))));
    let verdict = |apart: usize| {
        let x = signal(&[50, 40], 2, |i, r| {
            curves.at(r, i[0] as f64 + curves.shifts[(i[1], r * apart)]) * weights[(i[1], r)]
        });
        run(&spoil(&x, 1, 0.005, 0.0), &spec).report.verdict
    };
    assert_eq!(verdict(1).unique, Unique::Yes);
    let together = verdict(0);
    assert!(
        together.unique == Unique::Unknown
            && together
                .notes
                .iter()
                .any(|note| note.starts_with("Components 1 and 2 shift together")),
        "{together:?}"
    );
}
