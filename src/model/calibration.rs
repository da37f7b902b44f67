//! How each dataset departs from the sky and from its own weights.

/// One walker's calibration. Each field has one value for all datasets, or one for each.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Calibration<'a> {
    /// The gain, the offsets to the east and to the north, and the factor on the weights.
    pub fields: [&'a [f64]; 4],
}

impl Calibration<'_> {
    /// The place of the factor on the weights among the fields.
    pub const WEIGHT_SCALE: usize = 3;

    /// What leaves a dataset as it is.
    pub const NEUTRAL: Calibration<'static> = Calibration { fields: [&[1.0], &[0.0], &[0.0], &[1.0]] };

    /// The place of a dataset's value in a field.
    pub fn place(self, field: usize, dataset: usize) -> usize {
        if self.fields[field].len() == 1 { 0 } else { dataset }
    }

    /// The farthest that it moves the sky of any dataset.
    pub fn longest_offset(self) -> f64 {
        let [_, east, north, _] = self.fields;
        let at = |values: &[f64], dataset: usize| values.get(dataset).or(values.last()).copied().unwrap_or(0.0);
        (0..east.len().max(north.len())).map(|dataset| at(east, dataset).hypot(at(north, dataset))).fold(0.0, f64::max)
    }

    /// In the order of the fields.
    pub fn of(self, dataset: usize) -> [f64; 4] {
        std::array::from_fn(|field| self.fields[field][self.place(field, dataset)])
    }
}
