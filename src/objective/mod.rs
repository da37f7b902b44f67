//! How a prediction meets the data.

mod likelihood;
mod seam;

pub(crate) use likelihood::log_likelihood;
pub(crate) use seam::{Cotangent, Objective, RowTarget, chi2, quadratic};
