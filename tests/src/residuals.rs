//! Residuals, and the page that shows them.

use polyad::analysis::{Method, Resources, Simulation, Spec, analyse};
use polyad::{Labelled, Mode, Order};

use crate::fixtures::*;

#[test]
fn residuals_sum_to_the_loss_by_every_mode() {
    // The array spans several blocks.
    let simulated =
        Simulation { missing: 0.05, ..Simulation::cp(&[70, 64, 65], 2) }.run().unwrap().data;
    for (order, method) in [
        (Order::C, Method::Cp { rank: 2 }),
        (Order::Fortran, Method::Cp { rank: 2 }),
        (Order::C, Method::tucker(&[2, 2, 2])),
    ] {
        let data =
            Labelled::new(simulated.array().in_order(order), simulated.axes().to_vec()).unwrap();
        let mut spec = Spec::new(method);
        (spec.center, spec.scale, spec.starts) = (Mode::A.into(), Mode::B.into(), Some(1));
        let analysis = analyse(&data, &spec, &Resources::default()).unwrap();
        let (residuals, misfit) =
            (analysis.model.residuals(&data).unwrap(), analysis.model.misfit(&data).unwrap());
        assert_near(residuals.sum_of_squares() / analysis.report.fit.loss, 1.0, 1e-8);

        let root_mean_square = |cells: polyad::Array| {
            (cells.sum_of_squares() / (cells.values().len() - cells.missing_count()) as f64).sqrt()
        };
        for (mode, found) in Mode::all(3).zip(&misfit.by_level) {
            let expected: Vec<_> = (0..found.len())
                .map(|level| root_mean_square(residuals.slice(mode, level).unwrap()))
                .collect();
            assert_all_near(found, &expected, 1e-9);
        }
        assert_near(
            misfit.map[(5, 64)],
            root_mean_square(residuals.slice(Mode::C, 64).unwrap().slice(Mode::B, 5).unwrap()),
            1e-9,
        );
    }
}

#[test]
fn a_page_keeps_labels_as_text_and_refuses_other_data() {
    let simulated = Simulation::cp(&[3, 5, 4], 1).run().unwrap().data;
    let labelled = |labels: [&str; 3]| {
        let axes = [&[polyad::array::Axis::new("<b>", labels)], &simulated.axes()[1..]].concat();
        Labelled::new(simulated.array().view(), axes).unwrap()
    };
    let data = labelled(["<img>", "a&b", "=1+1"]);
    let analysis =
        analyse(&data, &Spec::new(Method::Cp { rank: 1 }), &Resources::default()).unwrap();
    let page = polyad::report::of_fit(&analysis, &data, None, Some("polyad <img>")).unwrap();
    assert!(page.contains("&lt;img&gt;") && !page.contains("<img") && !page.contains("NaN"));

    let refusal = polyad::report::of_fit(&analysis, &labelled(["<img>", "c", "d"]), None, None);
    assert!(refusal.unwrap_err().to_string().contains("\"c\" where the model has \"a&b\""));
}
