//! Building models.

use std::ffi::{c_int, c_void};
use std::ptr::null;

use super::status::{cittert_status, guard};
use super::storage::{Span, cittert_storage};
use super::{codes, pointer};
use crate::error::{Result, invalid, require};
use crate::model::Reals;
use crate::{Component, Field, Kind, Model, Origin, Values};

/// A sum of components, numbered from 0 in the order they were added.
///
/// It borrows its arrays: they must outlive its use, and may be changed between calls. Their values are checked on
/// each call. Many threads may evaluate one model at once, as long as none changes it.
#[derive(Default)]
pub struct cittert_model {
    parts: Vec<Part>,
    /// Keeps alive the arrays of a model that was made from others. It never changes, as `parts` point into it.
    _snapshot: Model<'static>,
}

struct Part {
    kind: Kind,
    shape: [usize; 2],
    origin: Origin,
    fields: Vec<(Field, Value)>,
}

#[derive(Clone, Copy)]
enum Value {
    Number(f64),
    Array(Span),
    Batch(Span, usize),
}

impl Part {
    fn new(kind: Kind, fields: Vec<(Field, Value)>) -> Self {
        Self { kind, shape: [0; 2], origin: Origin::Upper, fields }
    }
}

impl cittert_model {
    /// # Safety
    /// The model's arrays must be valid, and not written to, while the result lives.
    pub(super) unsafe fn borrow(&self) -> Result<Model<'_>> {
        let components = self.parts.iter().map(|part| {
            let mut component = Component::new(part.kind).shape(part.shape).origin(part.origin);
            for &(field, value) in &part.fields {
                // SAFETY: the caller vouches for the arrays.
                let values = unsafe {
                    match value {
                        Value::Number(number) => number.into(),
                        Value::Array(span) => span.values()?,
                        Value::Batch(span, walkers) => Values::batched(span.values()?, walkers),
                    }
                };
                component.set(field, values);
            }
            Ok(component)
        });
        components.collect()
    }

    /// A model with the numbers of `snapshot`, which was made from this one and borrows nothing. Each field keeps its
    /// form, unless all have been `stacked` into a batch of that many walkers.
    pub(super) fn alike(&self, snapshot: Model<'static>, stacked: Option<usize>) -> Self {
        let parts = self.parts.iter().zip(snapshot.components()).map(|(part, component)| {
            let fields = component.fields().map(|(field, values)| {
                let Reals::Double(numbers) = values.reals() else { unreachable!("a snapshot holds doubles") };
                let before = part.fields.iter().find(|(known, _)| *known == field).map(|&(_, value)| value);
                let value = match (stacked, before) {
                    (Some(walkers), _) | (_, Some(Value::Batch(_, walkers))) => Value::Batch(numbers.into(), walkers),
                    (_, Some(Value::Array(_))) => Value::Array(numbers.into()),
                    (_, Some(Value::Number(_)) | None) => Value::Number(numbers[0]),
                };
                (field, value)
            });
            Part { fields: fields.collect(), ..*part }
        });
        Self { parts: parts.collect(), _snapshot: snapshot }
    }

    pub(super) fn arrays(&self) -> impl Iterator<Item = Span> {
        self.parts.iter().flat_map(|part| &part.fields).filter_map(|(_, value)| match *value {
            Value::Number(_) => None,
            Value::Array(span) | Value::Batch(span, _) => Some(span),
        })
    }

    fn part(&mut self, component: usize) -> Result<&mut Part> {
        let count = self.parts.len();
        self.parts.get_mut(component).ok_or_else(|| invalid!("component is {component}, but the model has {count}"))
    }

    fn set(&mut self, component: usize, field: c_int, value: Value) -> Result<()> {
        let (part, field) = (self.part(component)?, codes::field(field)?);
        require!(part.kind.has(field), "component {component}: {:?} has no {field}", part.kind);
        part.fields.retain(|(known, _)| *known != field);
        part.fields.push((field, value));
        Ok(())
    }
}

/// How many results a call has room for: one for each walker, or one when the model is no batch.
pub(super) fn walkers_of(model: &Model<'_>) -> Result<usize> {
    Ok(model.batch()?.unwrap_or(1))
}

/// Makes an empty model. `*model` is NULL after a failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_model_new(model: *mut *mut cittert_model) -> cittert_status {
    // SAFETY: the header's contract.
    guard(|| unsafe { pointer::create("model", model, || Ok(cittert_model::default())) })
}

/// Frees a model, but not the arrays that it borrows. NULL is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_model_free(model: *mut cittert_model) -> cittert_status {
    // SAFETY: the header's contract.
    guard(|| unsafe { pointer::destroy("model", model) })
}

/// Adds a component of any `cittert_kind`, with no field set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_model_add(model: *mut cittert_model, kind: c_int) -> cittert_status {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        pointer::one_mut("model", model)?.parts.push(Part::new(codes::kind(kind)?, Vec::new()));
        Ok(())
    })
}

/// Adds an image of doubles in Jy/pixel, centred on pixel [rows / 2][columns / 2]. `origin` is a `cittert_origin`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_model_add_image(
    model: *mut cittert_model,
    pixels: *const f64,
    rows: usize,
    columns: usize,
    pixel_size: f64,
    origin: c_int,
) -> cittert_status {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        let pixels = Span::new::<1>("pixels", pixels.cast(), rows.saturating_mul(columns), null())?;
        let fields = vec![(Field::Pixels, Value::Array(pixels)), (Field::PixelSize, Value::Number(pixel_size))];
        let part = Part { kind: Kind::Image, shape: [rows, columns], origin: codes::origin(origin)?, fields };
        pointer::one_mut("model", model)?.parts.push(part);
        Ok(())
    })
}

/// Adds a radial profile of doubles in Jy/sr, at `count` increasing radii.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_model_add_profile(
    model: *mut cittert_model,
    radius: *const f64,
    intensity: *const f64,
    count: usize,
) -> cittert_status {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        let array = |name, values: *const f64| Span::new::<1>(name, values.cast(), count, null()).map(Value::Array);
        let fields =
            vec![(Field::Radius, array("radius", radius)?), (Field::Intensity, array("intensity", intensity)?)];
        pointer::one_mut("model", model)?.parts.push(Part::new(Kind::Profile, fields));
        Ok(())
    })
}

/// Sets a `cittert_field` to one number, which all walkers share.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_model_set(
    model: *mut cittert_model,
    component: usize,
    field: c_int,
    value: f64,
) -> cittert_status {
    // SAFETY: the header's contract.
    guard(|| unsafe { pointer::one_mut("model", model) }?.set(component, field, Value::Number(value)))
}

/// Points a `cittert_field` at `count` values. For a field that holds an array, such as CITTERT_INTENSITY, all
/// walkers share them. For one that holds a number, such as CITTERT_INC, they are a batch of `count` walkers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_model_set_array(
    model: *mut cittert_model,
    component: usize,
    field: c_int,
    values: *const c_void,
    count: usize,
    storage: *const cittert_storage,
) -> cittert_status {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        let span = Span::new::<1>("values", values, count, storage)?;
        pointer::one_mut("model", model)?.set(component, field, Value::Array(span))
    })
}

/// Points a `cittert_field` at `count` values in all: those of `walkers` walkers, one walker after another.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_model_set_batch(
    model: *mut cittert_model,
    component: usize,
    field: c_int,
    values: *const c_void,
    count: usize,
    walkers: usize,
    storage: *const cittert_storage,
) -> cittert_status {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        let span = Span::new::<1>("values", values, count, storage)?;
        pointer::one_mut("model", model)?.set(component, field, Value::Batch(span, walkers))
    })
}

/// Sets the shape and the `cittert_origin` of an image, or of each plane of a cube.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_model_set_shape(
    model: *mut cittert_model,
    component: usize,
    rows: usize,
    columns: usize,
    origin: c_int,
) -> cittert_status {
    guard(|| {
        // SAFETY: the header's contract.
        let part = unsafe { pointer::one_mut("model", model) }?.part(component)?;
        require!(part.kind.has(Field::Pixels), "component {component}: {:?} has no shape", part.kind);
        (part.shape, part.origin) = ([rows, columns], codes::origin(origin)?);
        Ok(())
    })
}

/// Gives the number of walkers in the model's batch, or 1 when no field holds a batch.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_model_get_walkers(model: *const cittert_model, walkers: *mut usize) -> cittert_status {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        *pointer::one_mut("walkers", walkers)? = walkers_of(&pointer::one("model", model)?.borrow()?)?;
        Ok(())
    })
}
