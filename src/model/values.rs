//! The value of one field of a component, for one walker or for a batch.

use std::borrow::Cow;

use super::array::{DeviceArray, Reals};

#[derive(Clone, Debug)]
enum Storage<'a> {
    Number(f64),
    Single(&'a [f32]),
    Double(Cow<'a, [f64]>),
    Device(DeviceArray<'a>),
}

/// The value of a [`Field`](crate::Field): made from an `f64`, a slice of `f64` or `f32`, a `Vec<f64>` or a
/// [`DeviceArray`].
///
/// An array given for a field that holds one number is a batch, with one number for each walker. An array for a
/// field that holds an array is shared by all walkers, unless it is marked with [`Values::batched`].
#[derive(Clone, Debug)]
pub struct Values<'a> {
    storage: Storage<'a>,
    pub(super) batch: Option<usize>,
}

impl<'a> Values<'a> {
    /// Marks `values` as the arrays of `walkers` walkers, one after another.
    pub fn batched(values: impl Into<Self>, walkers: usize) -> Self {
        Self { batch: Some(walkers), ..values.into() }
    }

    pub(crate) fn reals(&self) -> Reals<'_> {
        match &self.storage {
            Storage::Number(number) => Reals::Double(std::slice::from_ref(number)),
            Storage::Single(values) => Reals::Single(values),
            Storage::Double(values) => Reals::Double(values),
            Storage::Device(array) => Reals::Device(*array),
        }
    }

    pub(super) fn is_number(&self) -> bool {
        matches!(self.storage, Storage::Number(_))
    }

    /// Other numbers, for the same number of walkers.
    pub(crate) fn replaced(&self, values: Vec<f64>) -> Values<'static> {
        Values { batch: self.batch, ..values.into() }
    }

    pub(super) fn len_per_walker(&self) -> usize {
        self.reals().len() / self.batch.unwrap_or(1).max(1)
    }

    pub(crate) fn of_walker(&self, walker: usize) -> Reals<'_> {
        let len = self.len_per_walker();
        let start = if self.batch.is_some() { walker * len } else { 0 };
        self.reals().slice(start..start + len)
    }
}

macro_rules! values_from {
    ($($source:ty => $storage:expr;)+) => {$(
        impl<'a> From<$source> for Values<'a> {
            fn from(source: $source) -> Self {
                Self { storage: $storage(source), batch: None }
            }
        }
    )+};
}

values_from! {
    f64 => Storage::Number;
    &'a [f32] => Storage::Single;
    &'a Vec<f32> => |values: &'a Vec<f32>| Storage::Single(values);
    &'a [f64] => |values| Storage::Double(Cow::Borrowed(values));
    &'a Vec<f64> => |values| Storage::Double(Cow::from(values));
    Vec<f64> => |values| Storage::Double(Cow::Owned(values));
    DeviceArray<'a> => Storage::Device;
}

impl<'a, const N: usize> From<&'a [f64; N]> for Values<'a> {
    fn from(values: &'a [f64; N]) -> Self {
        values.as_slice().into()
    }
}
