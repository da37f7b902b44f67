//! The rows as the back ends read them: one named array for each quantity.

use std::borrow::Cow;

use bytemuck::{NoUninit, Pod};

use crate::error::Result;
use crate::runtime::shared::{Member, Shared};
use crate::runtime::{try_collect, try_filled};

/// Defines the columns, each with its type here and in the kernels. `T` is the plan's precision.
macro_rules! columns {
    ($($(#[$doc:meta])* $name:ident: $type:ident as $cuda:literal,)+) => {
        /// A column that a plan does not have is empty.
        #[derive(Clone, Debug, Default)]
        pub(crate) struct Columns<'a, T: Clone> {
            $($(#[$doc])* pub $name: Cow<'a, [$type]>,)+
        }

        /// One value for each column.
        #[derive(Clone, Copy, Debug, Default)]
        #[repr(C)]
        pub(crate) struct PerColumn<A> {
            $(pub $name: A,)+
        }

        impl<T: Pod> Columns<'_, T> {
            pub fn as_bytes(&self) -> PerColumn<&[u8]> {
                PerColumn { $($name: bytemuck::cast_slice(&self.$name),)+ }
            }

            /// Columns of as many bytes as `size` gives for each source, which `fill` writes.
            pub fn read<A>(
                sources: PerColumn<A>,
                size: impl Fn(&A) -> usize,
                fill: impl Fn(&A, &mut [u8]) -> Result<()>,
            ) -> Result<Columns<'static, T>> {
                Ok(Columns { $($name: {
                    let mut column = try_filled(bytemuck::Zeroable::zeroed(), size(&sources.$name) / size_of::<$type>())?;
                    fill(&sources.$name, bytemuck::cast_slice_mut::<$type, u8>(&mut column))?;
                    column.into()
                },)+ })
            }

            /// A copy of these rows.
            pub fn pick(&self, rows: &[u32]) -> Result<Columns<'static, T>> {
                Ok(Columns { $($name: pick(&self.$name, rows, |value| value)?.into(),)+ })
            }
        }

        impl<T: Pod + Into<f64>> Columns<'_, T> {
            pub fn to_double(&self) -> Result<Columns<'static, f64>> {
                Ok(Columns { $($name: try_collect(self.$name.iter().map(|&value| value.into()))?.into(),)+ })
            }
        }

        impl<A> PerColumn<A> {
            pub const COUNT: usize = [$(stringify!($name)),+].len();

            pub fn as_ref(&self) -> PerColumn<&A> {
                PerColumn { $($name: &self.$name,)+ }
            }

            pub fn zip<B>(self, other: PerColumn<B>) -> PerColumn<(A, B)> {
                PerColumn { $($name: (self.$name, other.$name),)+ }
            }

            pub fn map<B>(self, mut convert: impl FnMut(A) -> B) -> PerColumn<B> {
                PerColumn { $($name: convert(self.$name),)+ }
            }

            pub fn try_map<B>(self, mut convert: impl FnMut(A) -> Result<B>) -> Result<PerColumn<B>> {
                Ok(PerColumn { $($name: convert(self.$name)?,)+ })
            }

            pub fn values(self) -> impl Iterator<Item = A> {
                [$(self.$name),+].into_iter()
            }
        }

        /// The kernels see the columns' addresses, of which those that a plan lacks are null.
        impl Shared for PerColumn<u64> {
            fn definition() -> String {
                concat!("struct Columns {", $(" const ", $cuda, " *", stringify!($name), ";",)+ " };\n").into()
            }
        }
    };
}

columns! {
    u: f64 as "double",
    v: f64 as "double",
    w: f64 as "double",
    re: T as "real",
    im: T as "real",
    weight: T as "real",
    /// The index of each row's group, never falling from one row to the next. Empty means that all are in one.
    group: u32 as "u32",
    /// The index of each row's setup. Empty means that all have the first.
    setup: u32 as "u32",
    /// The index of each row's cell, in a plan with gains.
    cell: u32 as "u32",
    /// Where the caller had each row. Empty means that the rows have not moved.
    origin: u32 as "u32",
}

impl Member for PerColumn<u64> {
    fn declare(name: &str) -> String {
        format!("Columns {name}")
    }
}

// SAFETY: it is repr(C), and its fields are all of one type that has no padding.
unsafe impl<A: NoUninit> NoUninit for PerColumn<A> {}

/// The converted values of a column at `rows`; none if it is empty.
pub(super) fn pick<S: Copy, T>(column: &[S], rows: &[u32], convert: impl Fn(S) -> T) -> Result<Vec<T>> {
    if column.is_empty() { Ok(Vec::new()) } else { try_collect(rows.iter().map(|&row| convert(column[row as usize]))) }
}

impl<T: Pod> Columns<'_, T> {
    pub fn len(&self) -> usize {
        self.u.len()
    }

    pub fn bytes(&self) -> usize {
        self.as_bytes().values().map(<[u8]>::len).sum()
    }

    #[inline(always)]
    pub fn origin_of(&self, row: usize) -> usize {
        self.origin.get(row).map_or(row, |&origin| origin as usize)
    }
}

impl Columns<'_, f64> {
    /// The same baselines and labels, with other observations.
    pub fn observing<'a, T: Clone>(&'a self, [re, im, weight]: [impl Into<Cow<'a, [T]>>; 3]) -> Columns<'a, T> {
        let Self { u, v, w, group, setup, cell, origin, .. } = self;
        let [u, v, w] = [u, v, w].map(|column| Cow::Borrowed(&**column));
        let [group, setup, cell, origin] = [group, setup, cell, origin].map(|column| Cow::Borrowed(&**column));
        Columns { u, v, w, re: re.into(), im: im.into(), weight: weight.into(), group, setup, cell, origin }
    }
}
