//! Computes a request on one set of rows. The `driver` takes it through the stages: `choose` a method for each source,
//! `cut` the call into steps, `pack` each step, run it on a back end, and apply the `chain_rule`.

mod chain_rule;
mod choose;
mod cut;
mod driver;
mod entries;
mod methods;
mod outputs;
mod pack;
mod request;
mod setting;
mod shares;
mod spare_planes;
pub(super) mod staging;
mod sweeps;
mod table_index;
mod trust;

pub(crate) use driver::Engine;
pub(crate) use methods::across::Attenuation;
pub(crate) use methods::smearing::{AXIS_TOLERANCE, colour};
pub(crate) use outputs::{Parameter, Wanted};
pub(crate) use request::{PictureMethod, Request};
pub(crate) use spare_planes::Lent;
