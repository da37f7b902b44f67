//! galario's way to make an image of a profile, one pixel at a time.

/// galario's rendering of an evenly spaced profile onto a square image.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Sweep<'a> {
    /// Jy/pixel at the radii `first_radius + k * radius_step`, which are in pixels.
    pub values: &'a [f64],
    pub first_radius: f64,
    pub radius_step: f64,
    pub cos_inc: f64,
    /// Jy in the central pixel.
    pub centre: f64,
}

impl Sweep<'_> {
    /// The pixels a side of a square that holds all that are not zero.
    // Inlined, it is hoisted to where there may be no sweep, which valgrind takes for a read of undefined memory.
    #[inline(never)]
    pub fn lit_side(&self) -> usize {
        (2.0 * self.outer_radius().max(0.0).ceil() + 1.0) as usize
    }

    /// The pixel this many rows and columns from the centre.
    #[inline(always)]
    pub fn pixel(&self, rows: f64, columns: f64) -> f64 {
        if rows == 0.0 && columns == 0.0 {
            return self.centre;
        }
        let deprojected = columns / self.cos_inc;
        let position = ((deprojected * deprojected + rows * rows).sqrt() - self.first_radius) / self.radius_step;
        let below = position.max(0.0) as usize;
        match self.values.get(below..below.saturating_add(2)) {
            Some(&[inner, outer]) => inner + (position - below as f64) * (outer - inner),
            _ => 0.0,
        }
    }

    /// The radius, in pixels, from which every pixel is zero.
    pub fn outer_radius(&self) -> f64 {
        self.first_radius + self.radius_step * (self.values.len() as f64 - 1.0)
    }
}
