//! The C ABI. `make header` turns this module, its doc comments included, into `include/cittert.h`.
//!
//! Released functions, constants and struct fields never change. A struct grows only at its end, leaves no padding
//! there, and gives a new field its old behaviour at zero. The contract that makes each function safe to call is
//! stated once, at the top of the header: pointers are null or valid for the counts given.

#![allow(non_camel_case_types)]

mod algebra;
mod codes;
mod evaluate;
mod gains;
mod galario;
#[allow(dead_code, reason = "cbindgen alone reads it")]
mod generated;
mod grid;
mod inputs;
mod library;
mod model;
mod pieces;
mod plan;
mod pointer;
mod status;
mod storage;
