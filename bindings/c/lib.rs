//! Links the core, whose `src/ffi` is the C ABI, into a shared and a static library.

extern crate cittert;
