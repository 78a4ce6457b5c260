use polyad::fit::FitError;
use polyad::{Mat, Mode, Parafac2, Tucker};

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
    assert_eq!(message(&[5, 5, 5], &data), "mode A has room for 4 independent components, not 5");
    assert!(message(&[3, 1, 2], &data).starts_with("mode A cannot have 3 components"));
    assert_eq!(message(&[2, 2, 2], &slab), "mode A has room for 1 independent components, not 2");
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
