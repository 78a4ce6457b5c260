use polyad::fit::FitError;
use polyad::{Array, Cp, Mat, Mode, Parafac2, Shifted, Tucker};

use crate::fixtures::*;

#[test]
fn an_exact_tucker_fit_has_a_tiny_loss_at_any_scale() {
    assert!((0.0..1e-18).contains(&Tucker::new(&[2, 2, 2]).fit(&p()).unwrap().summary().loss));
    for scale in [1e-170, 1e160] {
        let fit = Tucker::new(&[2, 2, 2]).fit(&p().map(|x| x * scale)).unwrap();
        assert!(error_of(&fit.model().to_array().unwrap().map(|x| x / scale), &p()) < 1e-12);
    }
}

#[test]
fn impossible_cores_are_explained() {
    let message = |ranks: &[usize], data| Tucker::new(ranks).fit(data).unwrap_err().to_string();
    let (data, slab) = (p(), p().select(Mode::A, &[0]).unwrap());
    assert_eq!(
        message(&[5, 5, 5], &data),
        "mode A cannot have 5 independent components: it has room for 4"
    );
    assert!(message(&[3, 1, 2], &data).starts_with("mode A cannot have 3 components"));
    assert_eq!(
        message(&[2, 2, 2], &slab),
        "mode A cannot have 2 independent components: it has room for 1"
    );
}

#[test]
fn parafac2_imputes_a_missing_cell() {
    let fit =
        Parafac2::new(2).roles(Mode::B, Mode::A).fit(&with(p(), &[3, 2, 2], f64::NAN)).unwrap();
    assert_near(fit.model().to_array().unwrap().get(&[3, 2, 2]).unwrap(), 26.0, 0.05);
}

#[test]
fn a_slab_shorter_than_the_rank_is_named() {
    let slabs = [3, 3, 3, 1].map(|rows| Mat::from_fn(rows, 3, |i, j| (1 + i * j) as f64));
    let error = Parafac2::new(2).fit_slabs(&slabs.each_ref().map(Mat::as_ref)).unwrap_err();
    assert!(
        matches!(error, FitError::ShortSlab { ref slab, rows: 1, .. } if slab.index == 3),
        "{error}"
    );
}

#[test]
fn a_delayed_profile_takes_one_shifted_source() {
    let profile = [0.0, 0.0, 1.0, 3.0, 1.0, 0.0, 0.0, 0.0];
    let delayed = |i: &[usize]| {
        i[0].checked_sub(i[1]).map_or(0.0, |at| profile[at]) * ((1 + i[1]) * (1 + i[2])) as f64
    };
    let data = Array::from_fn(&[8, 3, 2], delayed).unwrap();
    let fit = Shifted::new(1).fit(&data).unwrap();
    assert_near(fit.summary().explained_percent, 100.0, 1e-6);
    (0..3).for_each(|j| assert_near(fit.model().shifts()[(j, 0)], 1.0 - j as f64, 1e-3));
    assert_near(Cp::new(1).fit(&data).unwrap().summary().explained_percent, 76.2403, 1e-4);
}
