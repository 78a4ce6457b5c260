//! From raw data to the array that is fitted: first cleaning, then centring and scaling.

mod cleaning;
mod pick;
mod scalar_products;
mod scatter;
mod steps;

pub(crate) use self::cleaning::Cleaned;
pub use self::cleaning::{Blank, Cleaning, Missing, RawData};
pub use self::pick::Pick;
pub use self::scatter::Scatter;
pub use self::steps::{Operation, Preprocessing, Step};
