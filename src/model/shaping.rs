//! The ways in which a source departs from being round, flat and sharp.

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Shaping {
    /// Its brightness goes as cos mode (φ − mode_angle), where φ runs from its own north towards its own east.
    pub mode: u32,
    pub mode_angle: f64,
    /// The σ of its Gaussian height, over the radius.
    pub aspect: f64,
    /// Whether a profile's flux stays the same when it is inclined.
    pub is_optically_thin: bool,
    /// The σ of a round Gaussian on the sky that it is convolved with.
    pub blur: f64,
}
