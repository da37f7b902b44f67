//! The guard around every entry point, and the message that it leaves.

use std::cell::RefCell;
use std::ffi::{CString, c_char, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};

use self::cittert_status_code::*;
use super::pointer::c_string;
use crate::{ErrorKind, Result};

/// One of `cittert_status_code`. Later releases may add failures, so compare with CITTERT_OK.
pub type cittert_status = c_int;

/// The values of a `cittert_status`.
#[repr(C)]
pub enum cittert_status_code {
    CITTERT_OK = 0,
    /// An argument is wrong, or past a stated limit.
    CITTERT_INVALID_INPUT = 1,
    /// The work does not fit in host memory, in GPU memory or under the plan's memory limit.
    CITTERT_OUT_OF_MEMORY = 2,
    /// A GPU was asked for and cannot be used.
    CITTERT_DEVICE_ERROR = 3,
    /// The plan's interrupt callback stopped the call.
    CITTERT_INTERRUPTED = 4,
    /// A bug in the library.
    CITTERT_INTERNAL_ERROR = 5,
}

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
}

/// Runs the body of an entry point, and turns an error or a panic into a status and a message.
pub(super) fn guard(body: impl FnOnce() -> Result<()>) -> cittert_status {
    let (code, message) = match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => return CITTERT_OK as cittert_status,
        Ok(Err(error)) => (code_of(error.kind()), error.to_string()),
        Err(panic) => {
            let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            (CITTERT_INTERNAL_ERROR, format!("a bug in cittert: {}", cause.unwrap_or("no cause was given")))
        }
    };
    // A thread that is exiting has nowhere left to keep the message.
    let _ = MESSAGE.try_with(|kept| kept.replace(c_string(&message)));
    code as cittert_status
}

fn code_of(kind: ErrorKind) -> cittert_status_code {
    match kind {
        ErrorKind::InvalidInput => CITTERT_INVALID_INPUT,
        ErrorKind::OutOfMemory => CITTERT_OUT_OF_MEMORY,
        ErrorKind::Device => CITTERT_DEVICE_ERROR,
        ErrorKind::Interrupted => CITTERT_INTERRUPTED,
    }
}

/// Why this thread's latest failed call failed, in UTF-8; empty if none has. It is never NULL, and lasts until
/// another call fails on this thread.
#[unsafe(no_mangle)]
pub extern "C" fn cittert_last_error() -> *const c_char {
    MESSAGE.try_with(|kept| kept.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status_and_a_message() {
        assert_eq!(guard(|| panic!("planted")), CITTERT_INTERNAL_ERROR as cittert_status);
        assert_eq!(MESSAGE.take().to_str(), Ok("a bug in cittert: planted"));
    }
}
