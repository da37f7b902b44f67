//! Turns a caller's pointers into references, refusing what can be seen to be wrong.

use std::ffi::{CStr, CString, c_char};
use std::{mem, slice};

use crate::error::{Result, invalid, require};

/// No address space holds more, so a larger count is a negative number or an unset variable.
const MOST_BYTES: u64 = 1 << 47;
/// No struct will grow past this, so a larger size was never set.
const LARGEST_STRUCT: usize = 1024;

/// Checks that `count` elements could lie at `pointer`. Any pointer will do for none.
pub(super) fn check<T>(name: &str, pointer: *const T, count: usize) -> Result<()> {
    let bytes = count.checked_mul(size_of::<T>()).filter(|&bytes| (bytes as u64) < MOST_BYTES.min(isize::MAX as u64));
    require!(
        bytes.is_some_and(|bytes| pointer.addr().checked_add(bytes).is_some()),
        "{name} is said to hold {count} values, more than any memory does"
    );
    require!(count == 0 || !pointer.is_null(), "{name} is NULL");
    require!(count == 0 || pointer.is_aligned(), "{name} is not aligned to {} bytes", align_of::<T>());
    Ok(())
}

/// # Safety
/// `pointer` must be null, or point to `count` values that nothing writes to for `'a`.
pub(super) unsafe fn array<'a, T>(name: &str, pointer: *const T, count: usize) -> Result<&'a [T]> {
    check(name, pointer, count)?;
    // SAFETY: checked above as far as can be; the caller vouches for the rest.
    Ok(if count == 0 { &[] } else { unsafe { slice::from_raw_parts(pointer, count) } })
}

/// # Safety
/// `pointer` must be null, or point to `count` writable values that nothing else uses for `'a`.
pub(super) unsafe fn array_mut<'a, T>(name: &str, pointer: *mut T, count: usize) -> Result<&'a mut [T]> {
    check(name, pointer, count)?;
    // SAFETY: checked above as far as can be; the caller vouches for the rest.
    Ok(if count == 0 { &mut [] } else { unsafe { slice::from_raw_parts_mut(pointer, count) } })
}

/// # Safety
/// As for [`array`]. Null gives `None`.
pub(super) unsafe fn optional<'a, T>(name: &str, pointer: *const T, count: usize) -> Result<Option<&'a [T]>> {
    // SAFETY: the caller vouches for the pointer.
    (!pointer.is_null()).then(|| unsafe { array(name, pointer, count) }).transpose()
}

/// # Safety
/// As for [`array`], with one value.
pub(super) unsafe fn one<'a, T>(name: &str, pointer: *const T) -> Result<&'a T> {
    // SAFETY: the caller vouches for the pointer.
    Ok(&unsafe { array(name, pointer, 1) }?[0])
}

/// # Safety
/// As for [`array_mut`], with one value.
pub(super) unsafe fn one_mut<'a, T>(name: &str, pointer: *mut T) -> Result<&'a mut T> {
    // SAFETY: the caller vouches for the pointer.
    Ok(&mut unsafe { array_mut(name, pointer, 1) }?[0])
}

/// Fills `count` results from `compute`, which runs only if that is as many as `shape` holds. It has finished with
/// its inputs before the first is written, so they may be the same memory.
///
/// # Safety
/// `out` must be null, or point to `count` writable values that nothing else uses once `compute` has returned.
pub(super) unsafe fn fill(
    name: &str,
    out: *mut f64,
    count: usize,
    shape: &[(usize, &str)],
    compute: impl FnOnce() -> Result<Vec<f64>>,
) -> Result<()> {
    check(name, out, count)?;
    if shape.iter().try_fold(1usize, |product, (len, _)| product.checked_mul(*len)) != Some(count) {
        let needed: Vec<_> = shape.iter().map(|(len, unit)| format!("{len} {unit}")).collect();
        return Err(invalid!("{name} has room for {count} values, but must hold {}", needed.join(" by ")));
    }
    let results = compute()?;
    // SAFETY: the caller vouches for the pointer.
    unsafe { array_mut(name, out, count) }?.copy_from_slice(&results);
    Ok(())
}

/// Hands the caller a new handle, or null if `make` fails.
///
/// # Safety
/// `out` must be null, or point to a writable pointer that nothing else uses during the call.
pub(super) unsafe fn create<T>(name: &str, out: *mut *mut T, make: impl FnOnce() -> Result<T>) -> Result<()> {
    // SAFETY: the caller vouches for the pointer.
    let out = unsafe { one_mut(name, out) }?;
    *out = std::ptr::null_mut();
    *out = Box::into_raw(Box::new(make()?));
    Ok(())
}

/// # Safety
/// `handle` must be null, or come from [`create`] and be in use neither now nor later.
pub(super) unsafe fn destroy<T>(name: &str, handle: *mut T) -> Result<()> {
    if !handle.is_null() {
        // SAFETY: the caller vouches that the handle came from `create` and is not in use.
        drop(unsafe { Box::from_raw(one_mut(name, handle)?) });
    }
    Ok(())
}

/// # Safety
/// `pointer` must be null, or point to a terminated string that nothing writes to for `'a`.
pub(super) unsafe fn text<'a>(name: &str, pointer: *const c_char) -> Result<&'a str> {
    check(name, pointer, 1)?;
    // SAFETY: the caller vouches that the string is terminated.
    unsafe { CStr::from_ptr(pointer) }.to_str().map_err(|error| invalid!("{name} is not UTF-8: {error}"))
}

pub(super) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', " ")).unwrap_or_default()
}

/// A struct that can grow, and that the caller may know in an older or a newer form.
///
/// # Safety
/// It is `repr(C)`, starts with its size as a `usize`, and is valid whatever its bytes.
pub(super) unsafe trait Growing: Sized {
    /// The size below which a field that has no default is missing.
    const LEAST: usize = size_of::<usize>();
}

/// # Safety
/// `pointer` must be null, or point to a readable `usize`.
unsafe fn size_given<T: Growing>(name: &str, pointer: *const T) -> Result<usize> {
    // SAFETY: the caller vouches for the pointer, and every form of the struct starts with its size.
    let size = *unsafe { one(name, pointer.cast::<usize>()) }?;
    require!(
        (T::LEAST..=LARGEST_STRUCT).contains(&size) && size.is_multiple_of(align_of::<T>()),
        "{name}.size is {size}, but must be the struct's sizeof, which is {} in this release",
        size_of::<T>()
    );
    Ok(size)
}

/// Reads the caller's struct. Fields that it lacks are zero; fields that this release lacks must be.
///
/// # Safety
/// `pointer` must be null, or point to as many readable bytes as its leading size says.
pub(super) unsafe fn read<T: Growing>(name: &str, pointer: *const T) -> Result<T> {
    // SAFETY: the caller vouches for `size` bytes, no more are read, and any bytes make a valid `T`.
    unsafe {
        let size = size_given(name, pointer)?;
        let (bytes, known) = (pointer.cast::<u8>(), size.min(size_of::<T>()));
        require!(
            array(name, bytes.add(known), size - known)?.iter().all(|&byte| byte == 0),
            "{name} sets a field that cittert {} does not have; the header is newer than the library",
            crate::VERSION
        );
        let mut value = mem::zeroed::<T>();
        bytes.copy_to_nonoverlapping((&raw mut value).cast(), known);
        Ok(value)
    }
}

/// Decodes an array of structs, which lie as far apart as the caller's header makes them long. `names` are those of
/// the array and of one element.
///
/// # Safety
/// `first` must be null, or valid for `count` structs.
pub(super) unsafe fn read_each<T: Growing, R>(
    [name, each]: [&str; 2],
    first: *const T,
    count: usize,
    decode: impl Fn(T) -> Result<R>,
) -> Result<Vec<R>> {
    check(name, first, count)?;
    let mut stride = 0;
    // SAFETY: the caller vouches for the structs.
    let mut read_one = |index: usize| unsafe {
        let element = first.wrapping_byte_add(index * stride);
        let size = size_given(each, element)?;
        require!(index == 0 || size == stride, "size is {size}, but the first {each}'s is {stride}");
        stride = size;
        decode(read(each, element)?)
    };
    (0..count).map(|index| read_one(index).map_err(|error| error.within(format_args!("{name}[{index}]")))).collect()
}

/// As [`read`], with null standing for a struct of zeros.
///
/// # Safety
/// As for [`read`].
pub(super) unsafe fn read_or_default<T: Growing>(name: &str, pointer: *const T) -> Result<T> {
    // SAFETY: the caller vouches for the pointer, and any bytes make a valid `T`.
    unsafe { if pointer.is_null() { Ok(mem::zeroed()) } else { read(name, pointer) } }
}

/// Writes the fields that the caller's struct has, except its size. Fields that this release lacks become zero.
///
/// # Safety
/// `pointer` must be null, or point to as many writable bytes as its leading size says.
pub(super) unsafe fn write<T: Growing>(name: &str, pointer: *mut T, value: T) -> Result<()> {
    // SAFETY: the caller vouches for `size` bytes, and no more are written.
    unsafe {
        let size = size_given(name, pointer)?;
        pointer.cast::<u8>().write_bytes(0, size);
        pointer.cast::<u8>().copy_from_nonoverlapping((&raw const value).cast(), size.min(size_of::<T>()));
        pointer.cast::<usize>().write(size);
    }
    Ok(())
}
