//! Reads the package's model objects at the time of a call.

use cittert::{Component, Field, Kind, Model, Origin, Values};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyFloat, PyInt, PyString, PyTuple};

use crate::array::{Array, shown};
use crate::call::exception;

fn parse_kind(name: &str) -> PyResult<Kind> {
    name.parse().map_err(|error: cittert::Error| PyTypeError::new_err(error.to_string()))
}

pub fn parse_field(name: &str) -> PyResult<Field> {
    name.parse().map_err(exception)
}

pub fn parse_origin(origin: &Bound<'_, PyAny>) -> PyResult<Origin> {
    match origin.extract() {
        Ok("upper") => Ok(Origin::Upper),
        Ok("lower") => Ok(Origin::Lower),
        _ => Err(PyValueError::new_err(format!(r#"origin is {origin:?}, but must be "upper" or "lower""#))),
    }
}

/// How many axes a field has for one walker.
#[pyfunction]
pub fn rank(kind: &str, field: &str) -> PyResult<usize> {
    Ok(parse_kind(kind)?.axes(parse_field(field)?))
}

/// Whether one number may stand for a field's whole array.
#[pyfunction]
pub fn takes_one_for_all(kind: &str, field: &str) -> PyResult<bool> {
    Ok(parse_kind(kind)?.takes_one_for_all(parse_field(field)?))
}

/// The unit of a field, which is named as `sigma` or as `FlaredDisk.sigma`; or `None` if no component has one.
#[pyfunction]
pub fn unit(name: &str) -> Option<&'static str> {
    match name.split_once('.') {
        Some((kind, field)) => Some(kind.parse::<Kind>().ok()?.unit(field.parse().ok()?)),
        None => name.parse().ok().map(Field::unit),
    }
}

/// The name under which a field is converted. It has the kind in it only if that decides the unit.
#[pyfunction]
pub fn name_for_units(kind: &str, name: &str) -> PyResult<String> {
    let field = parse_field(name)?;
    Ok(if parse_kind(kind)?.unit(field) == field.unit() { name.into() } else { format!("{kind}.{name}") })
}

/// The least and the greatest value of a field.
#[pyfunction]
pub fn field_range(kind: &str, field: &str) -> PyResult<(f64, f64)> {
    Ok(parse_kind(kind)?.range(parse_field(field)?).into())
}

#[pyfunction]
pub fn has_derivative(kind: &str, field: &str) -> PyResult<bool> {
    Ok(parse_kind(kind)?.has_derivative(parse_field(field)?))
}

enum Value<'py> {
    Number(f64),
    Array(Array<'py>),
}

impl<'py> Value<'py> {
    fn plain(object: &Bound<'py, PyAny>) -> Option<Self> {
        if object.is_instance_of::<PyFloat>() || object.is_exact_instance_of::<PyInt>() {
            return object.extract().ok().map(Self::Number);
        }
        Array::of(object).filter(|array| !array.layout.complex && !array.layout.shape.is_empty()).map(Self::Array)
    }

    /// Floats and plain arrays never reach Python's converter, which keeps a small call quick.
    fn read(kind: Kind, name: &Bound<'py, PyString>, object: &Bound<'py, PyAny>) -> PyResult<Self> {
        if let Some(value) = Self::plain(object) {
            return Ok(value);
        }
        static CONVERT: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let arguments = (name_for_units(&format!("{kind:?}"), name.to_str()?)?, object);
        let converted = CONVERT.import(name.py(), "cittert._base.convert", "field")?.call1(arguments)?;
        Self::plain(&converted).ok_or_else(|| PyTypeError::new_err(format!("{name} must hold real numbers")))
    }

    fn shape(&self) -> &[usize] {
        match self {
            Self::Number(_) => &[],
            Self::Array(array) => &array.layout.shape,
        }
    }
}

/// Whether an optional field of `component` still holds its default, which the core then never sees.
fn is_unset(field: Field, object: &Bound<'_, PyAny>, component: &Bound<'_, PyAny>) -> PyResult<bool> {
    let is_zero =
        |object: &Bound<'_, PyAny>| object.is_exact_instance_of::<PyInt>() && matches!(object.extract(), Ok(0));
    Ok(match field {
        Field::SpectralIndex | Field::ReferenceFrequency | Field::BlurSigma => object.is_none(),
        Field::Mode | Field::Aspect => is_zero(object),
        Field::ModeAngle => is_zero(object) && is_zero(&component.getattr(intern!(object.py(), "mode"))?),
        Field::OpticallyThin => object.is(PyBool::new(object.py(), false)),
        _ => false,
    })
}

/// A field that is set.
pub struct Entry<'py> {
    pub name: Bound<'py, PyString>,
    pub field: Field,
    value: Value<'py>,
    batched: bool,
}

impl<'py> Entry<'py> {
    fn read(kind: Kind, name: Bound<'py, PyString>, component: &Bound<'py, PyAny>) -> PyResult<Option<Self>> {
        let (field, object) = (parse_field(name.to_str()?)?, component.getattr(&name)?);
        if is_unset(field, &object, component)? {
            return Ok(None);
        }
        let value = Value::read(kind, &name, &object)?;
        let shape = value.shape();
        let axes = if kind.takes_one_for_all(field) && shape.is_empty() { 0 } else { kind.axes(field) };
        if shape.len() != axes && shape.len() != axes + 1 {
            let one = if axes == 0 { "a number".into() } else { format!("{axes}-D") };
            return Err(PyValueError::new_err(format!(
                "{name} has shape {}, but in {kind:?} it must be {one}, or {}-D for a batch",
                shown(shape),
                axes + 1
            )));
        }
        Ok(Some(Self { name, field, batched: shape.len() > axes, value }))
    }

    pub fn array(&self) -> Option<&Array<'py>> {
        match &self.value {
            Value::Number(_) => None,
            Value::Array(array) => Some(array),
        }
    }

    pub fn shape_per_walker(&self) -> &[usize] {
        &self.value.shape()[self.batched.into()..]
    }

    fn values(&self) -> Values<'_> {
        match &self.value {
            Value::Number(number) => (*number).into(),
            Value::Array(array) if self.batched => Values::batched(array.values(), array.layout.shape[0]),
            Value::Array(array) => array.values(),
        }
    }
}

/// A component, converted.
pub struct Part<'py> {
    pub kind: Kind,
    origin: Origin,
    pub entries: Vec<Entry<'py>>,
}

impl<'py> Part<'py> {
    fn read(component: &Bound<'py, PyAny>) -> PyResult<Self> {
        let py = component.py();
        let kind = parse_kind(component.getattr(intern!(py, "_kind"))?.extract()?)?;
        let origin = if kind.has(Field::Pixels) {
            parse_origin(&component.getattr(intern!(py, "origin"))?)?
        } else {
            Origin::default()
        };
        let names = component.getattr(intern!(py, "_fields"))?.cast_into::<PyTuple>()?;
        let mut entries = Vec::with_capacity(names.len());
        for name in names {
            entries.extend(Entry::read(kind, name.cast_into()?, component)?);
        }
        Ok(Self { kind, origin, entries })
    }

    fn component(&self) -> Component<'_> {
        let mut component = Component::new(self.kind).origin(self.origin);
        for entry in &self.entries {
            if let (Field::Pixels, &[.., rows, columns]) = (entry.field, entry.value.shape()) {
                component = component.shape([rows, columns]);
            }
            component.set(entry.field, entry.values());
        }
        component
    }
}

/// A model, converted. It keeps alive the arrays that the core's [`Model`] borrows.
pub struct Parts<'py>(pub Vec<Part<'py>>);

impl<'py> Parts<'py> {
    pub fn read(model: &Bound<'py, PyAny>) -> PyResult<Self> {
        static MODEL: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let py = model.py();
        if !model.is_instance(MODEL.import(py, "cittert._engine.models", "Model")?)? {
            let found = model.get_type().name()?;
            return Err(PyTypeError::new_err(format!(
                "model must be a component, such as an Image or a Profile, or a sum of them, not {found}"
            )));
        }
        let components = model.getattr(intern!(py, "components"))?.cast_into::<PyTuple>()?;
        components.iter().map(|component| Part::read(&component)).collect::<PyResult<_>>().map(Self)
    }

    /// The core's model, and its number of walkers if it is a batch.
    pub fn model(&self) -> PyResult<(Model<'_>, Option<usize>)> {
        let model: Model<'_> = self.0.iter().map(Part::component).collect();
        let batch = model.batch().map_err(exception)?;
        Ok((model, batch))
    }

    pub fn arrays(&self) -> impl Iterator<Item = &Array<'py>> {
        self.0.iter().flat_map(|part| &part.entries).filter_map(Entry::array)
    }
}

/// The shape of a result that has `shape` for each walker.
pub fn with_batch(batch: Option<usize>, shape: &[usize]) -> Vec<usize> {
    batch.iter().chain(shape).copied().collect()
}
