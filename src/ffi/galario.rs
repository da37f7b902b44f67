//! What `galario.h` is written on.

use std::ffi::{c_char, c_int, c_void};

use super::codes;
use super::pointer::{self, Growing};
use super::status::{cittert_status, guard};
use super::storage::{Span, cittert_storage};
use crate::error::{Result, require};
use crate::galario::{self, Brightness, Call, Observed, Profile};
use crate::model::{OF_THE_MODEL, check_apart};
use crate::{Device, Values};

/// A profile on evenly spaced radii, and the square image that galario sweeps it over.
#[repr(C)]
pub struct cittert_galario_profile {
    /// `sizeof(cittert_galario_profile)`.
    pub size: usize,
    /// Jy/sr at the `count` radii `first_radius + k * radius_step`.
    pub intensity: *const c_void,
    pub count: usize,
    pub first_radius: f64,
    pub radius_step: f64,
    pub side: usize,
    pub pixel_size: f64,
    pub inc: f64,
}

/// One of galario's four main calls. Every array of a `cittert_galario_` function is in host memory and has the
/// precision that comes with it; a complex number is two reals. C++ programs use these through galario.h.
#[repr(C)]
pub struct cittert_galario_call {
    /// `sizeof(cittert_galario_call)`.
    pub size: usize,
    /// A `cittert_precision`.
    pub precision: c_int,
    /// Negative for galario's own approximations. Otherwise a plan's methods are used, at its default tolerance.
    pub exact: c_int,
    /// One device; NULL is "cpu".
    pub device: *const c_char,
    /// NULL to sample `image`.
    pub profile: *const cittert_galario_profile,
    pub image: *const c_void,
    pub image_rows: usize,
    pub image_columns: usize,
    /// The image's `cittert_origin`.
    pub origin: c_int,
    /// 1 / (side × duv), for a profile too.
    pub pixel_size: f64,
    pub pa: f64,
    pub dra: f64,
    pub ddec: f64,
    /// The length of `u` and of `v`.
    pub rows: usize,
    pub u: *const c_void,
    pub v: *const c_void,
}

// SAFETY: it is repr(C), starts with its size, and holds only numbers and raw pointers.
unsafe impl Growing for cittert_galario_profile {}
// SAFETY: as above.
unsafe impl Growing for cittert_galario_call {}

/// Borrows a caller's arrays of one precision, and remembers where they lie.
struct Arrays {
    precision: c_int,
    borrowed: Vec<Span>,
}

impl Arrays {
    fn new(precision: c_int) -> Self {
        Self { precision, borrowed: Vec::new() }
    }

    fn span<const WIDTH: usize>(&self, name: &str, start: *const c_void, count: usize) -> Result<Span> {
        let (device, stream) = (std::ptr::null(), std::ptr::null_mut());
        let storage = cittert_storage { size: size_of::<cittert_storage>(), precision: self.precision, device, stream };
        // SAFETY: the struct is valid, and has no string.
        unsafe { Span::new::<WIDTH>(name, start, count, &storage) }
    }

    /// # Safety
    /// `start` must be null, or point to `count` elements of `WIDTH` reals that nothing writes to for `'a`.
    unsafe fn read<'a, const WIDTH: usize>(
        &mut self,
        name: &str,
        start: *const c_void,
        count: usize,
    ) -> Result<Values<'a>> {
        let span = self.span::<WIDTH>(name, start, count)?;
        self.borrowed.push(span);
        // SAFETY: the header's contract.
        unsafe { span.values() }
    }

    /// # Safety
    /// `out` must be null, or have room for `reals`. The inputs must no longer be in use, as it may be one of them.
    unsafe fn write(&self, name: &str, out: *mut c_void, reals: Vec<f64>) -> Result<()> {
        // SAFETY: the header's contract.
        unsafe { self.span::<1>(name, out, reals.len())?.output() }?.0.store(0, reals, false);
        Ok(())
    }

    /// # Safety
    /// As for [`Self::read`], with `rows` reals in each array.
    unsafe fn uv<'a>(&mut self, u: *const c_void, v: *const c_void, rows: usize) -> Result<[Values<'a>; 2]> {
        // SAFETY: the header's contract.
        unsafe { Ok([self.read::<1>("u", u, rows)?, self.read::<1>("v", v, rows)?]) }
    }

    /// # Safety
    /// As for [`Self::read`], with `rows` reals in each array.
    unsafe fn observed<'a>(&mut self, [re, im, weights]: [*const c_void; 3], rows: usize) -> Result<Observed<'a>> {
        // SAFETY: the header's contract.
        let mut read = |name, start| unsafe { self.read::<1>(name, start, rows) };
        Ok(Observed([read("re", re)?, read("im", im)?, read("weights", weights)?]))
    }

    /// # Safety
    /// `profile` must be null or valid, and nothing may write to its intensities for `'a`.
    unsafe fn profile<'a>(&mut self, profile: *const cittert_galario_profile) -> Result<Profile<'a>> {
        // SAFETY: the header's contract.
        unsafe {
            let cittert_galario_profile { intensity, count, first_radius, radius_step, side, pixel_size, inc, .. } =
                pointer::read("profile", profile)?;
            let intensity = self.read::<1>("intensity", intensity, count)?;
            Ok(Profile { intensity, first_radius, radius_step, side, pixel_size, inc })
        }
    }
}

/// # Safety
/// `call` must be null or valid, as must its profile, and nothing may write to their arrays for `'a`.
unsafe fn read_call<'a>(call: *const cittert_galario_call) -> Result<(Call<'a>, Arrays, usize)> {
    // SAFETY: the header's contract.
    unsafe {
        let given = pointer::read("call", call)?;
        let mut arrays = Arrays::new(given.precision);
        require!(given.profile.is_null() || given.image.is_null(), "call has both a profile and an image");
        let brightness = if given.profile.is_null() {
            let shape = [given.image_rows, given.image_columns];
            let pixels = arrays.read::<1>("image", given.image, shape[0].saturating_mul(shape[1]))?;
            Brightness::Image { pixels, shape, origin: codes::origin(given.origin)? }
        } else {
            Brightness::Profile(arrays.profile(given.profile)?)
        };
        let call = Call {
            brightness,
            pixel_size: given.pixel_size,
            pa: given.pa,
            offset: [given.dra, given.ddec],
            uv: arrays.uv(given.u, given.v, given.rows)?,
            exact: given.exact >= 0,
            interrupt: None,
            precision: codes::precision(given.precision)?,
            device: if given.device.is_null() {
                Device::Cpu
            } else {
                pointer::text("device", given.device)?.parse()?
            },
        };
        Ok((call, arrays, given.rows))
    }
}

/// Writes the call's `rows` complex visibilities.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_galario_sample(call: *const cittert_galario_call, out: *mut c_void) -> cittert_status {
    // SAFETY: the header's contract, and `out` is checked to overlap no input.
    guard(|| unsafe {
        let (call, arrays, rows) = read_call(call)?;
        let out = arrays.span::<2>("out", out, rows)?;
        check_apart([out.bytes()].into_iter(), (OF_THE_MODEL, arrays.borrowed.into_iter().map(Span::bytes)))?;
        call.sample(out.output()?)
    })
}

/// Gives χ² against the call's `rows` observations, in double whatever the precision.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_galario_chi2(
    call: *const cittert_galario_call,
    re: *const c_void,
    im: *const c_void,
    weights: *const c_void,
    chi2: *mut f64,
) -> cittert_status {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        let (call, mut arrays, rows) = read_call(call)?;
        *pointer::one_mut("chi2", chi2)? = call.chi2(&arrays.observed([re, im, weights], rows)?)?;
        Ok(())
    })
}

/// Writes the profile's image in Jy/pixel. It is padded: each of its `side` rows has `side + 2` reals.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_galario_sweep(
    precision: c_int,
    profile: *const cittert_galario_profile,
    padded: *mut c_void,
) -> cittert_status {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        let mut arrays = Arrays::new(precision);
        let image = arrays.profile(profile)?.sweep(2)?;
        arrays.write("padded", padded, image)
    })
}

type Step = fn(&Values<'_>, [usize; 2]) -> Result<Vec<f64>>;

/// # Safety
/// `padded` must be null, or point to `shape[0]` writable rows of `shape[1] + 2` reals that nothing else uses.
unsafe fn in_place(step: Step, precision: c_int, shape: [usize; 2], padded: *mut c_void) -> cittert_status {
    // SAFETY: the caller vouches for the image.
    guard(|| unsafe {
        let (mut arrays, reals) = (Arrays::new(precision), shape[0].saturating_mul(shape[1].saturating_add(2)));
        let result = step(&arrays.read::<1>("padded", padded, reals)?, shape)?;
        arrays.write("padded", padded, result)
    })
}

/// Replaces a padded image by its half transform, which has `columns / 2 + 1` complex numbers in each row.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_galario_fft2d(
    precision: c_int,
    rows: usize,
    columns: usize,
    padded: *mut c_void,
) -> cittert_status {
    // SAFETY: the header's contract.
    unsafe { in_place(galario::fft2d, precision, [rows, columns], padded) }
}

/// Swaps the opposite quadrants of a padded image.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_galario_fftshift(
    precision: c_int,
    rows: usize,
    columns: usize,
    padded: *mut c_void,
) -> cittert_status {
    // SAFETY: the header's contract.
    unsafe { in_place(galario::fftshift, precision, [rows, columns], padded) }
}

/// Writes `rows` complex samples of a half transform, whose middle row is v = 0 and whose cells are `duv` apart.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_galario_interpolate(
    precision: c_int,
    table: *const c_void,
    table_rows: usize,
    table_columns: usize,
    origin: c_int,
    duv: f64,
    u: *const c_void,
    v: *const c_void,
    rows: usize,
    out: *mut c_void,
) -> cittert_status {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        let (mut arrays, shape) = (Arrays::new(precision), [table_rows, table_columns]);
        let table = arrays.read::<2>("table", table, table_rows.saturating_mul(table_columns))?;
        let samples = galario::interpolate(&table, shape, duv, codes::origin(origin)?, &arrays.uv(u, v, rows)?)?;
        arrays.write("out", out, samples)
    })
}

/// Turns `rows` baselines into the frame of an image at this position angle. The results may replace `u` and `v`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_galario_rotate(
    precision: c_int,
    pa: f64,
    u: *const c_void,
    v: *const c_void,
    rows: usize,
    u_out: *mut c_void,
    v_out: *mut c_void,
) -> cittert_status {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        let mut arrays = Arrays::new(precision);
        let [u, v] = galario::rotate(pa, &arrays.uv(u, v, rows)?)?;
        arrays.write("u_out", u_out, u)?;
        arrays.write("v_out", v_out, v)
    })
}

/// Changes `rows` complex visibilities into those of the source moved to the east and north.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_galario_shift_phase(
    precision: c_int,
    dra: f64,
    ddec: f64,
    u: *const c_void,
    v: *const c_void,
    rows: usize,
    vis: *mut c_void,
) -> cittert_status {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        let mut arrays = Arrays::new(precision);
        let shifted = galario::shift_phase([dra, ddec], &arrays.uv(u, v, rows)?, &arrays.read::<2>("vis", vis, rows)?)?;
        arrays.write("vis", vis, shifted)
    })
}

/// Gives χ² of `rows` complex visibilities against as many observations.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_galario_reduce_chi2(
    precision: c_int,
    re: *const c_void,
    im: *const c_void,
    weights: *const c_void,
    vis: *const c_void,
    rows: usize,
    chi2: *mut f64,
) -> cittert_status {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        let mut arrays = Arrays::new(precision);
        let observed = arrays.observed([re, im, weights], rows)?;
        *pointer::one_mut("chi2", chi2)? = galario::reduce_chi2(&observed, &arrays.read::<2>("vis", vis, rows)?)?;
        Ok(())
    })
}
