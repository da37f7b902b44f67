//! The one error type, and warnings.

use std::fmt;

/// What went wrong, broadly. The message of the [`Error`] names the cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An argument is wrong, or past a stated limit.
    InvalidInput,
    /// The work does not fit in host memory, in GPU memory or under the plan's memory limit.
    OutOfMemory,
    /// A GPU was asked for and cannot be used.
    Device,
    /// The plan's interrupt callback stopped the call.
    Interrupted,
}

/// A failed call. The plan that returned it still works.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    /// The result was not finite and no cause was found, so a caller with inputs of its own may look among those.
    is_overflow: bool,
}

/// The result of every fallible call in this crate.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), is_overflow: false }
    }

    pub(crate) fn overflow(message: String) -> Self {
        Self { kind: ErrorKind::InvalidInput, message, is_overflow: true }
    }

    pub(crate) fn is_overflow(&self) -> bool {
        self.is_overflow
    }

    /// The broad class of the failure.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Says where the failure lies, as in "walker 3: ...".
    pub(crate) fn within(self, place: impl fmt::Display) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// What a [`Warning`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum WarningKind {
    /// An angle looks to be in degrees or arcsec.
    Units,
    /// An extended component is so wide, or w so long, that the sky curves by more than 0.01 rad of phase across it.
    Curvature,
    /// χ² is computed on the rows, although the plan has a [field](crate::Options::field_radius).
    Field,
    /// The channels or a cube's planes do not suit the [spectral response](crate::Options::hanning).
    Channels,
}

/// A warning about a call that succeeded. Its text names the remedy, and holds no figure that changes in a fit, so
/// that repeats can be told from news.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    pub(crate) kind: WarningKind,
    pub(crate) message: String,
}

impl Warning {
    /// What it is about.
    pub fn kind(&self) -> WarningKind {
        self.kind
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

/// An [`ErrorKind::InvalidInput`] with a formatted message.
macro_rules! invalid {
    ($($message:tt)+) => {
        $crate::error::Error::new($crate::error::ErrorKind::InvalidInput, format!($($message)+))
    };
}

/// Returns an [`ErrorKind::InvalidInput`] unless the condition holds. NaN fails any comparison, and so the check.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::invalid!($($message)+));
        }
    };
}

pub(crate) use {invalid, require};

pub(crate) fn require_finite<const N: usize>(numbers: [(&str, f64); N]) -> Result<()> {
    for (name, number) in numbers {
        require!(number.is_finite(), "{name} is {number}");
    }
    Ok(())
}

pub(crate) fn require_positive(name: &str, number: f64) -> Result<()> {
    require!(number > 0.0 && number.is_finite(), "{name} is {number:e}, but must be positive and finite");
    Ok(())
}
