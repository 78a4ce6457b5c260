//! The counts of Tables 1-3 of Appendix II, out of 100 arrays.

use polyad::theory::Distribution;

use super::tables::Table;

pub(super) const SYMMETRIC: &[&str] = &[
    "non_equivalent",
    "degenerate_all",
    "degenerate_some",
    "saddle_cp",
    "saddle_indscal",
    "different_fit",
];
const GENERAL: &[&str] = &[
    "degenerate_all",
    "degenerate_some",
    "saddle_unmarked",
    "saddle_near_singular",
    "different_fit",
];

pub(super) const TABLE_1: Table = Table {
    name: "table1",
    about: "Appendix II, Table 1: CP of positive definite slices",
    distribution: Distribution::Definite,
    columns: SYMMETRIC,
    rows: &[
        ([3, 3, 2], 2, &[0, 0, 0, 0, 0, 4]),
        ([3, 3, 3], 2, &[0, 0, 0, 0, 0, 12]),
        ([3, 3, 3], 3, &[0, 2, 2, 0, 0, 5]),
        ([3, 3, 4], 2, &[0, 0, 0, 0, 0, 17]),
        ([3, 3, 4], 3, &[0, 3, 0, 0, 0, 8]),
        ([3, 3, 5], 2, &[0, 0, 0, 0, 0, 10]),
        ([3, 3, 5], 3, &[0, 0, 1, 0, 0, 7]),
        ([3, 3, 5], 4, &[0, 40, 7, 0, 0, 20]),
        ([3, 3, 6], 2, &[0, 0, 0, 0, 0, 10]),
        ([3, 3, 6], 3, &[0, 0, 0, 0, 0, 7]),
        ([3, 3, 6], 4, &[0, 45, 7, 2, 2, 7]),
    ],
    disputed: &[
        ("5x3x3, r = 2", "different_fit"),
        ("6x3x3, r = 2", "different_fit"),
        ("4x3x3, r = 3", "degenerate_all"),
    ],
};

pub(super) const TABLE_2: Table = Table {
    name: "table2",
    about: "Appendix II, Table 2: CP of indefinite symmetric slices",
    distribution: Distribution::Uniform,
    columns: SYMMETRIC,
    rows: &[
        ([3, 3, 2], 2, &[0, 38, 19, 2, 1, 32]),
        ([3, 3, 3], 2, &[0, 21, 39, 3, 3, 62]),
        ([3, 3, 3], 3, &[3, 63, 11, 1, 1, 19]),
        ([3, 3, 4], 2, &[0, 24, 39, 0, 0, 64]),
        ([3, 3, 4], 3, &[3, 55, 15, 0, 0, 26]),
        ([3, 3, 5], 2, &[0, 23, 39, 0, 0, 72]),
        ([3, 3, 5], 3, &[2, 59, 15, 1, 1, 25]),
        ([3, 3, 5], 4, &[1, 81, 5, 1, 1, 10]),
        ([3, 3, 6], 2, &[0, 20, 48, 0, 0, 76]),
        ([3, 3, 6], 3, &[0, 63, 16, 1, 1, 27]),
        ([3, 3, 6], 4, &[0, 86, 5, 0, 0, 7]),
    ],
    disputed: &[],
};

pub(super) const TABLE_3: Table = Table {
    name: "table3",
    about: "Appendix II, Table 3: CP of general arrays",
    distribution: Distribution::Uniform,
    columns: GENERAL,
    rows: &[
        ([2, 2, 2], 1, &[0, 0, 0, 0, 13]),
        ([3, 2, 2], 1, &[0, 0, 0, 0, 25]),
        ([3, 2, 2], 2, &[18, 2, 0, 1, 1]),
        ([3, 3, 2], 1, &[0, 0, 0, 0, 39]),
        ([3, 3, 2], 2, &[25, 6, 0, 0, 14]),
        ([3, 3, 3], 1, &[0, 0, 0, 0, 43]),
        ([3, 3, 3], 2, &[19, 15, 1, 0, 30]),
        ([3, 3, 3], 3, &[50, 12, 0, 1, 17]),
        ([4, 2, 2], 1, &[0, 0, 1, 0, 32]),
        ([4, 2, 2], 2, &[22, 2, 0, 1, 2]),
        ([4, 3, 2], 1, &[0, 0, 1, 0, 43]),
        ([4, 3, 2], 2, &[17, 12, 0, 0, 22]),
        ([4, 3, 2], 3, &[54, 4, 1, 2, 4]),
        ([4, 4, 2], 1, &[0, 0, 0, 0, 41]),
        ([4, 4, 2], 2, &[28, 12, 0, 1, 26]),
        ([4, 4, 2], 3, &[53, 8, 0, 3, 3]),
        ([4, 3, 3], 1, &[0, 0, 0, 1, 57]),
        ([4, 3, 3], 2, &[15, 32, 1, 0, 54]),
        ([4, 3, 3], 3, &[52, 15, 0, 0, 17]),
        ([4, 3, 3], 4, &[68, 15, 1, 1, 17]),
        ([5, 2, 2], 1, &[0, 0, 0, 0, 36]),
        ([5, 2, 2], 2, &[22, 0, 0, 0, 0]),
        ([5, 3, 2], 1, &[0, 0, 0, 0, 44]),
        ([5, 3, 2], 2, &[23, 11, 0, 1, 29]),
        ([5, 3, 2], 3, &[59, 0, 0, 0, 0]),
        ([5, 4, 2], 1, &[0, 0, 0, 0, 57]),
        ([5, 4, 2], 2, &[14, 14, 0, 1, 27]),
        ([5, 4, 2], 3, &[47, 11, 0, 1, 15]),
        ([5, 4, 2], 4, &[78, 6, 0, 1, 7]),
    ],
    disputed: &[],
};
