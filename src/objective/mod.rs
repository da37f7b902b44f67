//! How a prediction meets the data.

mod gains;
mod likelihood;
mod normal;
mod seam;

pub(crate) use gains::{Absorber, Network, Slope, Solution, Sums, SumsTarget};
pub(crate) use likelihood::log_likelihood;
pub use normal::NormalEquations;
pub(crate) use normal::Products;
pub(crate) use seam::{Cotangent, Objective, RowTarget, chi2, quadratic};
