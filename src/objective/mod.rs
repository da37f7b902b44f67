//! How a prediction meets the data.

mod likelihood;
mod normal;
mod seam;

pub(crate) use likelihood::log_likelihood;
pub use normal::NormalEquations;
pub(crate) use normal::Products;
pub(crate) use seam::{Cotangent, Objective, RowTarget, chi2, quadratic};
