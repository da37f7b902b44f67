//! The layout of an image's table: how far to oversample, how wide a window, and which cells to keep.

use std::sync::Arc;

use super::window::{WIDEST, WIDEST_IN_SINGLE, Window};
use crate::error::Result;
use crate::runtime::{Cache, Precision};

const OVERSAMPLINGS: [f64; 7] = [1.25, 1.375, 1.5, 1.75, 2.0, 2.5, 3.0];
/// The longest baseline is rounded up to this fraction of a cycle a pixel, so that a pixel size that changes
/// from call to call meets few layouts.
const REACH_STEP: f64 = 1.0 / 128.0;

/// An image's Fourier transform is kept for x ≥ 0 and out to the longest baseline alone, column after column.
///
/// Column `c` holds wavenumber `c − margin` along the image's rows; its cell `r` holds wavenumber
/// `r − margin − half_height` along the image's columns. The window at (x, y) then starts at column ⌊x⌋ and cell
/// ⌊y⌋ + `half_height`.
#[derive(Debug)]
pub(crate) struct GridLayout {
    /// Rows and columns of the image.
    pub shape: [usize; 2],
    /// The FFT's length down the columns, and along the rows.
    pub fft: [usize; 2],
    /// `None` for bilinear sampling.
    pub window: Option<Arc<Window>>,
    /// The factors that undo the window, for each row and for each column of the image.
    pub correction: [Vec<f64>; 2],
    pub columns: usize,
    pub half_height: usize,
    /// Cells from one column to the next. Cells past [`GridLayout::height`] are zero.
    pub stride: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum LayoutKey {
    Accurate { shape: [usize; 2], reach: f64, points: usize, tolerance: f64, precision: Precision },
    Bilinear { shape: [usize; 2], reach: f64, fft: [usize; 2] },
}

static LAYOUTS: Cache<LayoutKey, GridLayout> = Cache::new(64);

/// The least length from `least` up that the FFT libraries transform quickly.
pub(crate) fn fast_length(least: usize) -> usize {
    let odd_parts = [1, 3, 5, 9, 15, 27, 45];
    odd_parts.map(|odd| odd * least.div_ceil(odd).next_power_of_two().max(16)).into_iter().min().expect("not empty")
}

fn round_up(reach: f64) -> f64 {
    // The nudge keeps a baseline at exactly the Nyquist limit, or a rounding error past it, inside the table.
    (reach / REACH_STEP - 1e-9).ceil().max(1.0) * REACH_STEP
}

/// A bound on the error at a corner pixel: aliasing along both axes, and rounding that the correction magnifies.
fn corner_error(window: &Window, oversampling: f64, precision: Precision) -> f64 {
    let rounding = if precision == Precision::Single { f32::EPSILON.into() } else { f64::EPSILON };
    let magnification = (window.correction(0.5 / oversampling) / window.correction(0.0)).powi(2);
    2.1 * window.error + rounding * (2.0 * magnification + 12.0)
}

impl GridLayout {
    /// The cheapest layout that samples `points` baselines, of up to `reach` cycles a pixel, within `tolerance`.
    pub fn accurate(
        shape: [usize; 2],
        reach: f64,
        points: usize,
        tolerance: f64,
        precision: Precision,
    ) -> Result<Arc<Self>> {
        let reach = round_up(reach);
        LAYOUTS.get(LayoutKey::Accurate { shape, reach, points, tolerance, precision }, 1, || {
            let widest = if precision == Precision::Single { WIDEST_IN_SINGLE } else { WIDEST };
            let lengths =
                |oversampling: f64| shape.map(|side| fast_length((side as f64 * oversampling).ceil() as usize));
            let mut candidates: Vec<(f64, f64, usize)> = Vec::new();
            for (oversampling, width) in
                OVERSAMPLINGS.into_iter().flat_map(|o| (4..=widest).step_by(2).map(move |w| (o, w)))
            {
                // No window beats this decay, so those that it rules out need not be designed.
                let best_case = (-std::f64::consts::PI * width as f64 * (1.0 - 1.0 / oversampling).sqrt()).exp();
                if 5.0 * best_case <= tolerance {
                    let outline = Self::outline(shape, lengths(oversampling), reach, width);
                    candidates.push((outline.cost(width, points), oversampling, width));
                }
            }
            candidates.sort_by(|a, b| a.0.total_cmp(&b.0));
            // The last resort serves scattered points, whose share of the finest tolerance is below rounding.
            let mut choice = (3.0, widest);
            for (_, oversampling, width) in candidates {
                if corner_error(&*Window::kaiser_bessel(width, oversampling)?, oversampling, precision) <= tolerance {
                    choice = (oversampling, width);
                    break;
                }
            }
            let (fft, window) = (lengths(choice.0), Window::kaiser_bessel(choice.1, choice.0)?);
            let correction = [0, 1].map(|axis| {
                let frequency = |index: usize| (index as f64 - (shape[axis] / 2) as f64) / fft[axis] as f64;
                (0..shape[axis]).map(|index| window.correction(frequency(index))).collect()
            });
            let outline = Self::outline(shape, fft, reach, window.width);
            Ok(Self { window: Some(window), correction, ..outline })
        })
    }

    /// galario's layout: a plain FFT of these lengths, around an image no larger.
    pub fn bilinear(shape: [usize; 2], fft: [usize; 2], reach: f64) -> Result<Arc<Self>> {
        let reach = round_up(reach);
        LAYOUTS.get(LayoutKey::Bilinear { shape, reach, fft }, 1, || {
            Ok(Self { correction: shape.map(|side| vec![1.0; side]), ..Self::outline(shape, fft, reach, 2) })
        })
    }

    fn outline(shape: [usize; 2], fft: [usize; 2], reach: f64, width: usize) -> Self {
        let [half_height, last_column] = fft.map(|length| (reach * length as f64 + 1e-3) as usize);
        let half_height = half_height + 1;
        // Vectors may reach 7 cells past a window. An odd number of cache lines spreads columns over the cache.
        let stride = 8 * ((2 * half_height + width + 7).div_ceil(8) | 1);
        Self {
            shape,
            fft,
            window: None,
            correction: Default::default(),
            columns: last_column + width,
            half_height,
            stride,
        }
    }

    /// Roughly nanoseconds on one core. A GPU's two terms have nearly the same ratio, so one choice serves both.
    pub fn cost(&self, width: usize, points: usize) -> f64 {
        let fft = |length: usize| 0.32 * length as f64 * (length as f64).log2();
        let transform = self.shape[0].div_ceil(2) as f64 * fft(self.fft[1]) + self.columns as f64 * fft(self.fft[0]);
        transform + points as f64 * (0.2 * (width * width) as f64 + 0.6 * width as f64)
    }

    pub fn width(&self) -> usize {
        self.window.as_ref().map_or(2, |window| window.width)
    }

    pub fn margin(&self) -> usize {
        self.width() / 2 - 1
    }

    /// The cells in use in each column.
    pub fn height(&self) -> usize {
        2 * self.half_height + self.width()
    }

    pub fn cells(&self) -> usize {
        self.columns * self.stride
    }
}
