//! The core against independent references. Each check runs on the CPU and, where there is one, on a GPU.

#[macro_use]
mod devices;

mod bad_input;
mod batches;
mod components;
mod compression;
mod gains;
mod gpu;
mod gradients;
mod images;
mod imaging;
mod interrupts;
mod likelihoods;
mod lines;
mod normal_equations;
mod observations;
mod profiles;
mod properties;
mod reference;
mod samples;
