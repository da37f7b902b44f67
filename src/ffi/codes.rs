//! The named constants. They cross the boundary as plain integers, so that a bad one is an error like any other.

use std::ffi::c_int;

use crate::error::{Result, invalid};
use crate::model::field::FIELDS;
use crate::model::kind::KINDS;
use crate::{Field, Kind, Origin, Precision};

/// The floating-point format of a plan's arithmetic, or of an array.
#[repr(C)]
pub enum cittert_precision {
    CITTERT_DOUBLE = 0,
    CITTERT_SINGLE = 1,
}

/// Which way up an image is stored. East is always to the left.
#[repr(C)]
pub enum cittert_origin {
    /// Row 0 is the northernmost.
    CITTERT_ORIGIN_UPPER = 0,
    /// Row 0 is the southernmost, as in FITS.
    CITTERT_ORIGIN_LOWER = 1,
}

/// The pattern of the primary beam.
#[repr(C)]
pub enum cittert_beam {
    CITTERT_BEAM_NONE = 0,
    CITTERT_BEAM_GAUSSIAN = 1,
    /// The beam of a uniformly lit dish. It needs a frequency for each row.
    CITTERT_BEAM_AIRY = 2,
}

/// Defines the function that turns an integer into the value which its constant stands for.
macro_rules! decoder {
    ($function:ident: $constants:ident -> $target:ty { $($constant:ident => $value:expr,)+ }) => {
        pub(super) fn $function(code: c_int) -> Result<$target> {
            $(if code == $constants::$constant as c_int {
                return Ok($value);
            })+
            Err(invalid!("{} is {code}, which is no {}", stringify!($function), stringify!($constants)))
        }
    };
}

decoder!(precision: cittert_precision -> Precision {
    CITTERT_DOUBLE => Precision::Double,
    CITTERT_SINGLE => Precision::Single,
});

decoder!(origin: cittert_origin -> Origin {
    CITTERT_ORIGIN_UPPER => Origin::Upper,
    CITTERT_ORIGIN_LOWER => Origin::Lower,
});

decoder!(beam: cittert_beam -> cittert_beam {
    CITTERT_BEAM_NONE => cittert_beam::CITTERT_BEAM_NONE,
    CITTERT_BEAM_GAUSSIAN => cittert_beam::CITTERT_BEAM_GAUSSIAN,
    CITTERT_BEAM_AIRY => cittert_beam::CITTERT_BEAM_AIRY,
});

pub(super) fn kind(code: c_int) -> Result<Kind> {
    let row = KINDS.iter().find(|row| row.code == code);
    row.map(|row| row.kind).ok_or_else(|| invalid!("kind is {code}, which is no cittert_kind"))
}

pub(super) fn field(code: c_int) -> Result<Field> {
    let row = FIELDS.iter().find(|row| row.code == code);
    row.map(|row| row.field).ok_or_else(|| invalid!("field is {code}, which is no cittert_field"))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The tables of kinds and fields, spelled out for cbindgen, which expands no macro.
    fn spelled_out() -> String {
        let capitals = |field: Field| field.to_string().to_uppercase();
        let mut text = String::from(
            "// Generated from the tables in src/model by `make header`; do not edit.\n\n\
             /// What a component is, and the fields that it needs. Any source may also have PA, DRA, DDEC, \
             BLUR_SIGMA, and\n/// SPECTRAL_INDEX with REFERENCE_FREQUENCY. Profiles, closed forms and galaxies may have INC; profiles \
             and rings MODE,\n/// MODE_ANGLE and ASPECT; and profiles OPTICALLY_THIN.\n\
             #[repr(C)]\npub enum cittert_kind {\n",
        );
        for row in KINDS {
            let needed: Vec<_> = row.kind.required().iter().map(|slot| capitals(slot.field)).collect();
            let word = |letter: char| if letter.is_uppercase() { format!("_{letter}") } else { letter.into() };
            let name = format!("{:?}", row.kind).chars().map(word).collect::<String>().to_uppercase();
            let needs = if needed.is_empty() { String::new() } else { format!(" {}.", needed.join(", ")) };
            text += &format!("    ///{}{needs}\n    CITTERT_KIND{name} = {},\n", row.doc, row.code);
        }
        text += "}\n\n/// A parameter of a component.\n#[repr(C)]\npub enum cittert_field {\n";
        for row in FIELDS {
            text += &format!("    ///{}\n    CITTERT_{} = {},\n", row.doc, capitals(row.field), row.code);
        }
        text + "}\n"
    }

    #[test]
    fn the_generated_codes_follow_the_tables() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/src/ffi/generated.rs");
        if std::env::var_os("CITTERT_REGENERATE").is_some() {
            std::fs::write(path, spelled_out()).unwrap();
        }
        assert!(std::fs::read_to_string(path).unwrap() == spelled_out(), "{path} is stale: run make header");
    }
}
