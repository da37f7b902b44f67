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

impl<'a> Sink<'a> {
    pub fn target(self) -> Option<Target<'a>> {
        if let Self::Target { target, .. } = self { Some(target) } else { None }
    }

    pub fn is_wanted(&self) -> bool {
        !matches!(self, Self::None)
    }
}
