//! The observation: its columns, their checks, and the groups that the rows are sorted into. It knows no model.

mod cells;
mod check;
mod columns;
mod data;
mod groups;
mod numbering;
mod sort;

pub(crate) use cells::{Cells, Interval};
pub(crate) use check::{Fault, LONGEST_BASELINE, LOWEST_FREQUENCY, Row, check_frequency};
pub(crate) use columns::{Columns, PerColumn};
pub use data::{Data, OwnedData};
pub(crate) use data::{own_setup, unsmeared};
pub(crate) use groups::{Coverage, DatasetTotals, Extent, Group};
pub(crate) use sort::{length, restore, sorted, sum_of_logarithms, z_order};
