//! Runs a whitening's recurrence on a GPU, on vectors that stay there.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::arguments::{Address, MOST_IN_LAUNCH, ProductArguments, WhiteningArguments};
use super::compile::{Kernels, Program};
use super::context::{Context, Entered};
use super::memory::{DeviceMemory, PinnedMemory};
use super::products::Tiling;
use super::stream::Stream;
use crate::backend::{RowVectors, Whitener, WhiteningPass};
use crate::error::Result;
use crate::instrument::{BUNDLE, Whitening};
use crate::model::{DeviceArray, Reals, Target};
use crate::objective::NormalEquations;
use crate::runtime::{Meter, Pool, Precision, Team};

const PREFERRED_BYTES: usize = 256 << 20;

/// The memory that one call works in. Its stream is idle between the methods of [`RowVectors`].
struct Workspace {
    vectors: DeviceMemory,
    partials: DeviceMemory,
    /// The kernels read the scales here, and write their sums after those.
    pinned: PinnedMemory,
    stream: Stream,
}

struct GpuWhitener {
    context: &'static Context,
    whitening: Arc<Whitening>,
    /// The whitening's links, starts and factors.
    tables: [DeviceMemory; 3],
    workspaces: Pool<Workspace>,
    meter: Arc<Meter>,
}

pub(crate) fn whitener(ordinal: usize, whitening: Arc<Whitening>, meter: Arc<Meter>) -> Result<Box<dyn Whitener>> {
    let context = Context::get(ordinal)?;
    let [links, starts, factors] = whitening.as_bytes().map(|table| DeviceMemory::holding(context, &[table]));
    let tables = [links?, starts?, factors?];
    meter.bytes_to_device.fetch_add(tables.iter().map(|table| table.bytes as u64).sum(), Relaxed);
    Ok(Box::new(GpuWhitener { context, whitening, tables, workspaces: Pool::new(), meter }))
}

impl Whitener for GpuWhitener {
    fn preferred_bytes(&self) -> usize {
        PREFERRED_BYTES
    }

    fn lend<'a>(&'a self, vectors: usize, _: Team<'a>) -> Result<Box<dyn RowVectors + 'a>> {
        let (context, entered) = (self.context, self.context.enter()?);
        let mut workspace = match self.workspaces.take() {
            Some(workspace) => workspace,
            None => Workspace {
                vectors: DeviceMemory::empty(context),
                partials: DeviceMemory::empty(context),
                pinned: PinnedMemory::empty(context),
                stream: Stream::new(context)?,
            },
        };
        let reals = vectors.saturating_mul(2 * self.whitening.rows);
        workspace.vectors.reserve(reals.saturating_mul(size_of::<f64>()))?;
        Ok(Box::new(GpuVectors { whitener: self, workspace: Some(workspace), reals, _entered: entered }))
    }

    fn memory(&self) -> [usize; 2] {
        let tables: usize = self.tables.iter().map(|table| table.bytes).sum();
        let on_device = self.workspaces.sum(|workspace| workspace.vectors.bytes + workspace.partials.bytes);
        [self.workspaces.sum(|workspace| workspace.pinned.bytes), tables + on_device]
    }
}

struct GpuVectors<'a> {
    whitener: &'a GpuWhitener,
    /// `None` once it has gone back to the pool.
    workspace: Option<Workspace>,
    reals: usize,
    _entered: Entered,
}

impl GpuVectors<'_> {
    fn array(&self) -> DeviceArray<'_> {
        let Workspace { vectors, stream, .. } = self.workspace.as_ref().expect("the vectors are in use");
        let (ordinal, stream) = (self.whitener.context.ordinal, stream.handle.0 as u64);
        // SAFETY: the memory and the stream are from the primary context, and the result borrows them.
        unsafe { DeviceArray::new(vectors.address, self.reals, Precision::Double, ordinal, stream) }
    }
}

impl Workspace {
    /// Waits for the stream, and returns `len` of the pinned numbers from `first` on.
    fn results(&mut self, first: usize, len: usize, meter: &Meter) -> Result<&[f64]> {
        self.stream.wait()?;
        meter.bytes_from_device.fetch_add(8 * len as u64, Relaxed);
        // SAFETY: the stream is idle.
        Ok(bytemuck::cast_slice(unsafe { self.pinned.slice(8 * first..8 * (first + len)) }))
    }
}

impl RowVectors for GpuVectors<'_> {
    fn target(&mut self) -> Target<'_> {
        Target::Device(self.array())
    }

    fn values(&self) -> Reals<'_> {
        Reals::Device(self.array())
    }

    fn whiten(&mut self, pass: WhiteningPass<'_>) -> Result<&[f64]> {
        let GpuWhitener { whitening, tables: [links, starts, factors], meter, .. } = self.whitener;
        let (lanes, count, rows) = (whitening.lanes(), pass.vectors.len(), whitening.rows);
        assert!(2 * pass.vectors.end * rows <= self.reals && count <= MOST_IN_LAUNCH, "a pass leaves its vectors");
        let workspace = self.workspace.as_mut().expect("the vectors are in use");
        workspace.pinned.reserve(8 * (1 + count) * lanes)?;
        let (vectors, pinned) = (workspace.vectors.address, workspace.pinned.address());
        let arguments = WhiteningArguments {
            links: links.address,
            starts: starts.address,
            factors: factors.address,
            vectors: vectors + (16 * pass.vectors.start * rows) as Address,
            origin: if pass.differences { vectors } else { 0 },
            scales: if pass.scales.is_empty() { 0 } else { pinned },
            sums: pinned + 8 * lanes as Address,
            rows: rows as u64,
            is_weighted: pass.is_weighted.into(),
            pulls_back: pass.pulls_back.into(),
        };
        let kernel = (Program::new::<f64>(Kernels::Whiten), c"whiten");
        // SAFETY: the stream is idle. The links lead to rows of the vectors, which are in the workspace, and the pinned
        // memory has room for a scale and for each vector's sum in every lane.
        unsafe {
            workspace.pinned.slice(0..size_of_val(pass.scales)).copy_from_slice(bytemuck::cast_slice(pass.scales));
            workspace.stream.launch(kernel, [lanes / BUNDLE, count], BUNDLE, &arguments)?;
        }
        workspace.results(lanes, count * lanes, meter)
    }

    fn multiply(&mut self, totals: &mut NormalEquations) -> Result<()> {
        let (size, reals) = (totals.vector.len(), 2 * self.whitener.whitening.rows);
        assert_eq!((size + 2) * reals, self.reals, "the vectors are a model, a basis and residuals");
        let tiling = Tiling::new(size, size_of::<f64>() * self.reals / 4);
        let workspace = self.workspace.as_mut().expect("the vectors are in use");
        workspace.partials.reserve(tiling.partial_bytes())?;
        workspace.pinned.reserve(8 * tiling.slots())?;
        let (vectors, partials) = (workspace.vectors.address, workspace.partials.address);
        let arguments = ProductArguments { vectors, partials, reals: reals as u64, ..ProductArguments::default() };
        // SAFETY: the vectors have been written, and there is room for the partial sums and for every slot.
        unsafe { tiling.launch::<f64>(arguments, (workspace.pinned.address(), false), &workspace.stream) }?;
        tiling.add(workspace.results(0, tiling.slots(), &self.whitener.meter)?, totals);
        Ok(())
    }
}

impl Drop for GpuVectors<'_> {
    fn drop(&mut self) {
        // After an error, a kernel may still be running.
        if let Some(workspace) = self.workspace.take().filter(|workspace| workspace.stream.wait().is_ok()) {
            self.whitener.workspaces.put(workspace);
        }
    }
}
