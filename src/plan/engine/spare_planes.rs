//! Memory for the planes of stand-ins, which is kept from call to call.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use crate::backend::Planes;
use crate::error::Result;
use crate::runtime::{Guarded, Meter, total_memory};
use crate::{cpu, cuda};

/// Beyond one set of planes, no more than this is kept.
const MOST_SPARE_BYTES: usize = 512 << 20;

#[derive(Default)]
pub(crate) struct SparePlanes(Guarded<Vec<Box<dyn Planes>>>);

/// Planes that go back among the spare ones when they are dropped.
pub(crate) struct Lent<'a> {
    planes: Option<Box<dyn Planes>>,
    spare: &'a SparePlanes,
    most_bytes: usize,
}

impl SparePlanes {
    /// Planes on this GPU, or on the host, of a plan with this limit on its memory.
    pub fn lend(&self, gpu: Option<usize>, memory_limit: Option<usize>, meter: &Arc<Meter>) -> Result<Lent<'_>> {
        let spare = self.0.with(|all| Some(all.remove(all.iter().rposition(|planes| planes.gpu() == gpu)?)));
        let new = || gpu.map_or_else(|| Ok(cpu::planes()), |ordinal| cuda::planes(ordinal, meter.clone()));
        let most_bytes = memory_limit.map_or(MOST_SPARE_BYTES, |limit| MOST_SPARE_BYTES.min(limit / 4));
        Ok(Lent { planes: Some(spare.map_or_else(new, Ok)?), spare: self, most_bytes })
    }

    /// The bytes held on the host and on the devices.
    pub fn memory(&self) -> [usize; 2] {
        let placed =
            |planes: &dyn Planes| if planes.gpu().is_some() { [0, planes.bytes()] } else { [planes.bytes(), 0] };
        self.0.with(|all| total_memory(all.iter().map(|planes| placed(&**planes))))
    }
}

impl Deref for Lent<'_> {
    type Target = dyn Planes;

    fn deref(&self) -> &Self::Target {
        self.planes.as_deref().expect("they are in use")
    }
}

impl DerefMut for Lent<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.planes.as_deref_mut().expect("they are in use")
    }
}

impl Drop for Lent<'_> {
    fn drop(&mut self) {
        let bytes = self.bytes();
        self.spare.0.with(|all| {
            if all.is_empty() || bytes + all.iter().map(|planes| planes.bytes()).sum::<usize>() <= self.most_bytes {
                all.extend(self.planes.take());
            }
        });
    }
}
