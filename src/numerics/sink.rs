//! Where the derivatives by a table's parameters go.

use crate::model::Target;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Sink<'a> {
    None,
    /// Back to the plan, in the step's adjoint.
    Return,
    /// Several tables may add to one target.
    Target {
        target: Target<'a>,
        add: bool,
    },
}

impl Sink<'_> {
    pub fn is_wanted(&self) -> bool {
        !matches!(self, Self::None)
    }
}
