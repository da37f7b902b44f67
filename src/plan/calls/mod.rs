//! The public calls. Each checks its arguments, resolves its model, and hands a request down.

mod chi2;
mod dirty;
mod drawing;
mod gains;
mod gradient;
mod grids;
mod normal;
mod pieces;
mod plan;
mod sample;
mod warnings;

pub use drawing::{Canvas, to_image, to_image_at, to_image_with};
pub use gradient::{Derivative, Derivatives, Gradient};
pub use grids::{image_size, pixel_coordinates};
pub use pieces::{Pieces, enclosing_radius};
pub use plan::Plan;
