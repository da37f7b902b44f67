//! The arrays that a call writes a model's derivatives to.

use cittert::{Derivative, Field, Precision};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::array::Array;
use crate::layout::Layout;
use crate::model::{Entry, Parts, parse_field, with_batch};

/// A component, a field, and any array to write the derivative to. The package has checked that such an array is
/// writable, and shares no memory with another of the call.
pub type Requested<'py> = (usize, String, Option<Bound<'py, PyAny>>);

pub struct Slots<'a, 'py> {
    py: Python<'py>,
    components: usize,
    slots: Vec<(usize, &'a Entry<'py>, Array<'py>)>,
}

/// The derivative of an array has its precision and its device; that of a number is a double on the host.
fn derivative_layout(entry: &Entry<'_>, batch: Option<usize>) -> Layout {
    let shape = with_batch(batch, entry.shape_per_walker());
    match entry.array().filter(|_| !entry.shape_per_walker().is_empty()) {
        Some(array) => Layout { shape, ..array.layout },
        None => Layout { shape, precision: Precision::Double, complex: false, gpu: None },
    }
}

impl<'a, 'py> Slots<'a, 'py> {
    /// For the derivatives that are `asked` for, or for all that exist.
    pub fn new(
        py: Python<'py>,
        parts: &'a Parts<'py>,
        batch: Option<usize>,
        asked: Option<Vec<Requested<'py>>>,
    ) -> PyResult<Self> {
        let parse = |(index, name, out): Requested<'py>| Ok(((index, parse_field(&name)?), out));
        let asked: Option<Vec<((usize, Field), _)>> =
            asked.map(|asked| asked.into_iter().map(parse).collect::<PyResult<_>>()).transpose()?;
        let mut slots = Vec::new();
        for (index, part) in parts.0.iter().enumerate() {
            for entry in &part.entries {
                let out = match &asked {
                    None => part.kind.has_derivative(entry.field).then_some(&None),
                    Some(asked) => asked.iter().find(|(slot, _)| *slot == (index, entry.field)).map(|(_, out)| out),
                };
                let array = match out {
                    None => continue,
                    Some(None) => Array::empty(py, derivative_layout(entry, batch))?,
                    Some(Some(out)) => Array::of(out).ok_or_else(|| PyValueError::new_err("out is not contiguous"))?,
                };
                slots.push((index, entry, array));
            }
        }
        Ok(Self { py, components: parts.0.len(), slots })
    }

    pub fn requests(&mut self) -> Vec<Derivative<'_>> {
        // SAFETY: each array is new, or the package has vouched for it.
        let requests =
            self.slots.iter_mut().map(|(index, entry, array)| (*index, entry.field, unsafe { array.output() }));
        requests.map(|(index, field, out)| Derivative::new(index, field, out)).collect()
    }

    /// For each component, a dictionary of its derivatives.
    pub fn into_dictionaries(self) -> PyResult<Vec<Bound<'py, PyDict>>> {
        let fields: Vec<_> = (0..self.components).map(|_| PyDict::new(self.py)).collect();
        for (index, entry, array) in self.slots {
            fields[index].set_item(&entry.name, array.into_result()?)?;
        }
        Ok(fields)
    }
}
