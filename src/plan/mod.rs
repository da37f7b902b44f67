//! The public [`Plan`]. A call runs one way through it: `choose` a method for each source, `cut` the call into
//! steps, `pack` each step, `run` it on a back end, and apply the `chain_rule`.

mod band;
mod chain_rule;
mod choose;
mod cluster;
mod compression;
mod correlated;
mod curvature;
mod cut;
mod device;
mod dirty;
mod drawing;
mod exact_beam;
mod flagged;
mod gradient;
mod grids;
mod method;
mod normal;
mod options;
mod outputs;
mod pack;
mod pieces;
mod prepared;
mod pull_back;
mod render;
mod router;
mod run;
mod scattered;
mod setting;
mod staging;
mod table_index;
mod warnings;

pub use compression::Compressed;
pub use device::{Device, add_cuda_library_path, describe, devices};
pub use drawing::{Canvas, to_image, to_image_at, to_image_with};
pub use gradient::{Derivative, Derivatives, Gradient};
pub use grids::{image_size, pixel_coordinates};
pub use options::Options;
pub use pieces::Pieces;
pub use prepared::Plan;
pub use router::enclosing_radius;
pub(crate) use run::{Engine, Request};
pub(crate) use setting::PictureMethod;
