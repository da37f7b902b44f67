//! How each dataset departs from the sky and from its own weights.

use crate::error::{Result, require};
use crate::model::{Component, Field, Reals, check_offset};

/// One walker's calibration.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Calibration<'a> {
    /// The values of [`Calibration::FIELDS`]. Each field has one value for all datasets, or one for each.
    pub fields: [&'a [f64]; 4],
}

impl<'a> Calibration<'a> {
    pub const FIELDS: [Field; 4] = [Field::Gain, Field::Dra, Field::Ddec, Field::WeightScale];
    /// The index of the factor on the weights among the fields.
    pub const WEIGHT_SCALE: usize = 3;
    /// The calibration that changes nothing.
    pub const NEUTRAL: Calibration<'static> = Calibration { fields: [&[1.0], &[0.0], &[0.0], &[1.0]] };

    /// Reads one walker of a component whose fields have been checked.
    pub(super) fn read(component: &'a Component<'_>, walker: usize) -> Self {
        let field = |index: usize| match component.get(Self::FIELDS[index]).map(|values| values.of_walker(walker)) {
            None => Self::NEUTRAL.fields[index],
            Some(Reals::Double(values)) => values,
            Some(_) => unreachable!("a plan converts a calibration to doubles on the host"),
        };
        Self { fields: std::array::from_fn(field) }
    }

    /// The index of a dataset's value in a field.
    pub fn index(self, field: usize, dataset: usize) -> usize {
        if self.fields[field].len() == 1 { 0 } else { dataset }
    }

    /// One dataset's values, in the order of the fields.
    pub fn of(self, dataset: usize) -> [f64; 4] {
        std::array::from_fn(|field| self.fields[field][self.index(field, dataset)])
    }

    /// The farthest that it moves the sky of any dataset.
    pub fn longest_offset(self) -> f64 {
        let [_, east, north, _] = self.fields;
        let at = |values: &[f64], dataset: usize| values.get(dataset).or(values.last()).copied().unwrap_or(0.0);
        (0..east.len().max(north.len())).map(|dataset| at(east, dataset).hypot(at(north, dataset))).fold(0.0, f64::max)
    }

    /// The largest sizes of the offsets to the east and to the north.
    pub fn largest_offsets(self) -> [f64; 2] {
        [1, 2].map(|field| self.fields[field].iter().fold(0.0, |most, offset| offset.abs().max(most)))
    }

    /// Checks that baselines up to `longest` can sample its offsets.
    pub fn check_baseline(self, longest: f64) -> Result<()> {
        let [east, north] = self.largest_offsets();
        check_offset(Field::Dra, east, longest).and(check_offset(Field::Ddec, north, longest))
    }

    /// Checks that it has a value for each of this many datasets.
    pub(super) fn check_datasets(self, datasets: usize) -> Result<()> {
        for (field, len) in Self::FIELDS.into_iter().zip(self.fields.map(<[f64]>::len)) {
            require!(
                len == 1 || len == datasets,
                "{field} has {len} values, but the plan has {datasets} dataset(s); a batch is walkers by datasets"
            );
        }
        Ok(())
    }
}
