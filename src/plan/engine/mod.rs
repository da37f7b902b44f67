//! Computes a request on one set of rows. The `driver` takes it through the stages: `choose` a method for each source,
//! `cut` the call into steps, `pack` each step, run it on a back end, and apply the `chain_rule`.

mod chain_rule;
mod choose;
mod cut;
mod driver;
mod methods;
mod outputs;
mod pack;
mod request;
mod setting;
mod shares;
pub(super) mod staging;
mod table_index;

pub(crate) use driver::Engine;
pub(crate) use outputs::{Parameter, Wanted};
pub(crate) use request::{PictureMethod, Request};
