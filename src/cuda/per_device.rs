//! State that each device has once, for the life of the process.

use crate::runtime::Guarded;

pub(super) struct PerDevice<T: 'static>(Guarded<Vec<(usize, &'static T)>>);

impl<T> PerDevice<T> {
    pub const fn new() -> Self {
        Self(Guarded::new(Vec::new()))
    }

    pub fn find(&self, ordinal: usize) -> Option<&'static T> {
        self.0.with(|values| find_in(values, ordinal))
    }

    /// The device's value, which `make` gives on first use. It runs behind the gate of [`Guarded`].
    pub fn get(&self, ordinal: usize, make: impl FnOnce() -> T) -> &'static T {
        self.0.with(|values| {
            find_in(values, ordinal).unwrap_or_else(|| {
                let value = &*Box::leak(Box::new(make()));
                values.push((ordinal, value));
                value
            })
        })
    }
}

fn find_in<T>(values: &[(usize, &'static T)], ordinal: usize) -> Option<&'static T> {
    values.iter().find(|(known, _)| *known == ordinal).map(|&(_, value)| value)
}
