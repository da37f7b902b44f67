//! Evaluating a model on a plan.

use std::ffi::{c_int, c_void};

use super::codes;
use super::model::{cittert_model, walkers_of};
use super::plan::cittert_plan;
use super::pointer::{self, Growing, fill};
use super::status::{cittert_status, guard};
use super::storage::{Span, cittert_storage};
use crate::error::Result;
use crate::model::{OF_THE_MODEL, check_apart};
use crate::{Derivative, Field, Model, Plan};

/// One derivative to compute, and where to put it.
#[repr(C)]
pub struct cittert_derivative {
    /// `sizeof(cittert_derivative)`.
    pub size: usize,
    pub component: usize,
    /// A `cittert_field`: pixels, intensities, fluxes, the positions of points, the sizes and indices of closed forms
    /// and galaxies, geometry, a mode's angle, an aspect, a blur, a spectral index, or any field of a calibration.
    pub field: c_int,
    /// Walker after walker, even for a field that the walkers share.
    pub out: *mut c_void,
    /// The length of `out`: the walkers times the numbers that the field has for each.
    pub count: usize,
    /// How `out` is stored.
    pub storage: *const cittert_storage,
}

// SAFETY: it is repr(C), starts with its size, and holds only integers and raw pointers.
unsafe impl Growing for cittert_derivative {
    const LEAST: usize = std::mem::offset_of!(Self, storage);
}

/// # Safety
/// `first` must be null, or point to `count` structs whose `storage` is each null or valid.
unsafe fn read_derivatives(first: *const cittert_derivative, count: usize) -> Result<Vec<(usize, Field, Span)>> {
    // SAFETY: the caller vouches for `count` structs, and for what each points at.
    unsafe {
        pointer::read_each(["derivatives", "derivative"], first, count, |asked| {
            Ok((
                asked.component,
                codes::field(asked.field)?,
                Span::new::<1>("out", asked.out, asked.count, asked.storage)?,
            ))
        })
    }
}

/// # Safety
/// Each span must be writable, and used by nothing else while the result lives.
unsafe fn borrow_derivatives<'a>(asked: &[(usize, Field, Span)]) -> Result<Vec<Derivative<'a>>> {
    // SAFETY: the caller vouches for the spans.
    asked
        .iter()
        .map(|&(component, field, out)| Ok(Derivative::new(component, field, unsafe { out.output() }?)))
        .collect()
}

/// Computes the sum of weight * |observed - model|^2 for each walker. `walkers`, the length of `chi2`, is 1 for a
/// model that is no batch.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_chi2(
    plan: *const cittert_plan,
    model: *const cittert_model,
    chi2: *mut f64,
    walkers: usize,
) -> cittert_status {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        let (plan, model) = (&pointer::one("plan", plan)?.plan, pointer::one("model", model)?.borrow()?);
        fill("chi2", chi2, walkers, &[(walkers_of(&model)?, "walker(s)")], move || plan.chi2_batch(&model))
    })
}

/// Computes -chi-squared / 2 plus the sum of ln(weight / 2 pi) over the live rows, with the weights that the model's
/// calibration gives. `walkers` is as for `cittert_chi2`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_log_likelihood(
    plan: *const cittert_plan,
    model: *const cittert_model,
    out: *mut f64,
    walkers: usize,
) -> cittert_status {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        let (plan, model) = (&pointer::one("plan", plan)?.plan, pointer::one("model", model)?.borrow()?);
        fill("out", out, walkers, &[(walkers_of(&model)?, "walker(s)")], move || plan.log_likelihood_batch(&model))
    })
}

/// Writes the model's visibilities, walker after walker and in the order of the rows. `out` holds `count` complex
/// numbers, the walkers times the rows, and must not overlap the model's arrays.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_sample(
    plan: *const cittert_plan,
    model: *const cittert_model,
    out: *mut c_void,
    count: usize,
    storage: *const cittert_storage,
) -> cittert_status {
    // SAFETY: the header's contract, and the check that the output is no input.
    guard(|| unsafe {
        let (plan, model) = (&pointer::one("plan", plan)?.plan, pointer::one("model", model)?);
        let out = Span::new::<2>("out", out, count, storage)?;
        check_apart([out.bytes()].into_iter(), (OF_THE_MODEL, model.arrays().map(Span::bytes)))?;
        plan.sample_into(&model.borrow()?, out.output()?)
    })
}

/// Computes chi-squared, as `cittert_chi2` does, and `count` of its exact derivatives. Their arrays must not overlap
/// each other or the model's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_gradient(
    plan: *const cittert_plan,
    model: *const cittert_model,
    chi2: *mut f64,
    walkers: usize,
    derivatives: *const cittert_derivative,
    count: usize,
) -> cittert_status {
    // SAFETY: the header's contract.
    unsafe { differentiate(Plan::gradient_into, (plan, model), (chi2, walkers), (derivatives, count)) }
}

/// As `cittert_gradient`, for the marginal chi-squared: -2 times the log-likelihood less its normalisation. It differs
/// from chi-squared only under gains, by the logarithm of the determinant of their curvature.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_marginal_gradient(
    plan: *const cittert_plan,
    model: *const cittert_model,
    chi2: *mut f64,
    walkers: usize,
    derivatives: *const cittert_derivative,
    count: usize,
) -> cittert_status {
    // SAFETY: the header's contract.
    unsafe { differentiate(Plan::marginal_gradient_into, (plan, model), (chi2, walkers), (derivatives, count)) }
}

/// # Safety
/// The header's contract for `cittert_gradient`.
unsafe fn differentiate(
    call: fn(&Plan, &Model<'_>, &mut [Derivative<'_>]) -> Result<Vec<f64>>,
    (plan, model): (*const cittert_plan, *const cittert_model),
    (chi2, walkers): (*mut f64, usize),
    (derivatives, count): (*const cittert_derivative, usize),
) -> cittert_status {
    // SAFETY: the header's contract, and the check that no output is an input or another output.
    guard(|| unsafe {
        let (plan, model) = (&pointer::one("plan", plan)?.plan, pointer::one("model", model)?);
        let asked = read_derivatives(derivatives, count)?;
        check_apart(asked.iter().map(|(.., out)| out.bytes()), (OF_THE_MODEL, model.arrays().map(Span::bytes)))?;
        let model = model.borrow()?;
        fill("chi2", chi2, walkers, &[(walkers_of(&model)?, "walker(s)")], move || {
            call(plan, &model, &mut borrow_derivatives(&asked)?)
        })
    })
}

/// Computes `count` derivatives of the sum of Re(conj(c) V), where V is what `cittert_sample` writes and `cotangent`
/// holds a c for each of those, `samples` complex numbers in all. With c = dL/dRe(V) + i dL/dIm(V), they are the
/// derivatives of any function L of the samples. Their arrays must not overlap each other, the model's or `cotangent`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_pull_back(
    plan: *const cittert_plan,
    model: *const cittert_model,
    cotangent: *const c_void,
    samples: usize,
    storage: *const cittert_storage,
    derivatives: *const cittert_derivative,
    count: usize,
) -> cittert_status {
    // SAFETY: the header's contract, and the checks that no output is an input or another output.
    guard(|| unsafe {
        let (plan, model) = (&pointer::one("plan", plan)?.plan, pointer::one("model", model)?);
        let cotangent = Span::new::<2>("cotangent", cotangent, samples, storage)?;
        let asked = read_derivatives(derivatives, count)?;
        let outputs = asked.iter().map(|(.., out)| out.bytes());
        check_apart(outputs.clone(), (OF_THE_MODEL, model.arrays().map(Span::bytes)))?;
        check_apart(outputs, ("the cotangent", [cotangent.bytes()].into_iter()))?;
        plan.pull_back_into(&model.borrow()?, cotangent.values()?, &mut borrow_derivatives(&asked)?)
    })
}

/// Writes the normal equations for the multiples of `basis`, a batch of `walkers`, that fit the data best when added to
/// `model`, which may be NULL. With B for the basis and V for the model, `matrix` gets the `walkers` by `walkers` sums
/// of weight * Re(conj(B_i) B_j), and `vector` the `walkers` sums of weight * Re(conj(B_i) (observed - V)).
///
/// If `differences` is not 0, each B is a walker less the model. When walker i is the model with parameter i moved by a
/// small step, the solution is then the Gauss-Newton step, counted in those steps.
/// A calibration in the model also scales the weights, and applies to a basis that has none of its own.
/// Under gains the matrix lacks what those can take up of the basis, and the vector is the log-likelihood's gradient.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_normal_equations(
    plan: *const cittert_plan,
    basis: *const cittert_model,
    model: *const cittert_model,
    differences: c_int,
    matrix: *mut f64,
    vector: *mut f64,
    walkers: usize,
) -> cittert_status {
    // SAFETY: the header's contract. The outputs are written in turn, once the inputs have been read.
    guard(|| unsafe {
        let (plan, basis) = (&pointer::one("plan", plan)?.plan, pointer::one("basis", basis)?.borrow()?);
        let model = if model.is_null() { Model::default() } else { pointer::one("model", model)?.borrow()? };
        let (mut sums, elements) = (Vec::new(), walkers.saturating_mul(walkers));
        pointer::check("matrix", matrix, elements)?;
        fill("vector", vector, walkers, &[(walkers_of(&basis)?, "walker(s)")], || {
            let equations = match differences {
                0 => plan.normal_equations(&basis, Some(&model))?,
                _ => plan.normal_equations_of_differences(&basis, &model)?,
            };
            sums = equations.matrix;
            Ok(equations.vector)
        })?;
        pointer::array_mut("matrix", matrix, elements)?.copy_from_slice(&sums);
        Ok(())
    })
}

/// Writes the weighted dirty image in Jy/beam: of the data when `model` is NULL, or else of each walker's residuals.
/// A mosaic's image is weighted by the beams, and corrected for them.
/// `count`, the length of `out`, is the walkers times `rows` times `columns`. `origin` is a `cittert_origin`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_dirty_image(
    plan: *const cittert_plan,
    model: *const cittert_model,
    rows: usize,
    columns: usize,
    pixel_size: f64,
    origin: c_int,
    out: *mut f64,
    count: usize,
) -> cittert_status {
    // SAFETY: the header's contract.
    unsafe { cittert_dirty_image_at(plan, model, 0.0, 0.0, rows, columns, pixel_size, origin, out, count) }
}

/// As `cittert_dirty_image`, centred `dra` to the east and `ddec` to the north.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_dirty_image_at(
    plan: *const cittert_plan,
    model: *const cittert_model,
    dra: f64,
    ddec: f64,
    rows: usize,
    columns: usize,
    pixel_size: f64,
    origin: c_int,
    out: *mut f64,
    count: usize,
) -> cittert_status {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        let plan = &pointer::one("plan", plan)?.plan;
        let model = if model.is_null() { None } else { Some(pointer::one("model", model)?.borrow()?) };
        let shape = [(model.as_ref().map_or(Ok(1), walkers_of)?, "walker(s)"), (rows, "rows"), (columns, "columns")];
        fill("out", out, count, &shape, move || {
            plan.dirty_image_at([dra, ddec], [rows, columns], pixel_size, codes::origin(origin)?, model.as_ref())
        })
    })
}

/// Gives the largest relative change of the beam across any profile or closed form, in a plan whose `exact_beam` is -1.
/// In any other it is 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_beam_variation(
    plan: *const cittert_plan,
    model: *const cittert_model,
    variation: *mut f64,
) -> cittert_status {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        let plan = &pointer::one("plan", plan)?.plan;
        *pointer::one_mut("variation", variation)? = plan.beam_variation(&pointer::one("model", model)?.borrow()?)?;
        Ok(())
    })
}
