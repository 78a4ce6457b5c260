//! Small inputs on which other tools fail, with the right answers.

mod cp;
mod others;
