//! Structs that the host shares with the CUDA kernels. Each is written once, in Rust, and yields its own C++.

/// A type that a shared struct can hold.
pub(crate) trait Member {
    /// The C++ that declares `name` to be one.
    fn declare(name: &str) -> String;
}

/// A type that the kernels define from this text.
pub(crate) trait Shared {
    fn definition() -> String;
}

macro_rules! members {
    ($($rust:ty => $cuda:literal),+) => {$(
        impl Member for $rust {
            fn declare(name: &str) -> String {
                format!("{} {name}", $cuda)
            }
        }
    )+};
}

members!(f64 => "double", u32 => "u32", u64 => "u64", i64 => "long long");

impl<T: Member, const N: usize> Member for [T; N] {
    fn declare(name: &str) -> String {
        T::declare(&format!("{name}[{N}]"))
    }
}

/// Defines structs for both sides. An address gives its pointer type with `as`.
macro_rules! shared_structs {
    (@declare $field:ident: $type:ty) => {
        <$type as $crate::runtime::shared::Member>::declare(stringify!($field))
    };
    (@declare $field:ident: $type:ty as $pointer:literal) => {
        format!("{}{}", $pointer, stringify!($field))
    };
    ($($(#[$doc:meta])* $vis:vis struct $name:ident {
        $($(#[$field_doc:meta])* pub $field:ident: $type:ty $(as $pointer:literal)?,)+
    })+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, bytemuck::NoUninit)]
        #[repr(C)]
        $vis struct $name {
            $($(#[$field_doc])* pub $field: $type,)+
        }

        impl $crate::runtime::shared::Member for $name {
            fn declare(name: &str) -> String {
                format!("{} {name}", stringify!($name))
            }
        }

        impl $crate::runtime::shared::Shared for $name {
            fn definition() -> String {
                let fields = [$($crate::runtime::shared::shared_structs!(@declare $field: $type $(as $pointer)?)),+];
                let (name, size) = (stringify!($name), size_of::<Self>());
                format!("struct {name} {{ {}; }};\nstatic_assert(sizeof({name}) == {size});\n", fields.join("; "))
            }
        }
    )+};
}

pub(crate) use shared_structs;
