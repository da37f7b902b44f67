//! New models from old: scaled, shifted, blurred, or stacked into a batch.

use super::component::{Component, Model};
use super::field::Field;
use super::values::Values;
use crate::error::{Result, invalid, require};
use crate::runtime::try_extend;

fn on_host(field: Field, values: &Values<'_>) -> Result<Vec<f64>> {
    values.reals().to_vec(|_| Err(invalid!("{field} is on a GPU, where a new model cannot be made from it")))
}

impl Component<'_> {
    /// Replaces each number of a field, which reads as 0 if it is not set.
    fn change(&mut self, field: Field, change: impl Fn(f64) -> f64) -> Result<()> {
        let old = self.get(field).cloned().unwrap_or(0.0.into());
        let new: Vec<f64> = on_host(field, &old)?.into_iter().map(change).collect();
        self.set(field, if old.is_number() { new[0].into() } else { old.replaced(new) });
        Ok(())
    }
}

impl Model<'_> {
    fn with_each_source(&self, change: impl Fn(&mut Component<'_>) -> Result<()>) -> Result<Self> {
        let mut changed = self.clone();
        changed.components.iter_mut().filter(|part| part.kind().is_source()).try_for_each(change)?;
        Ok(changed)
    }

    /// This model times `factor`, which multiplies every flux, pixel and intensity. They must be on the host.
    pub fn scaled(&self, factor: f64) -> Result<Self> {
        require!(factor.is_finite(), "factor is {factor}");
        self.with_each_source(|part| {
            let (kind, linear) = (part.kind(), [Field::Flux, Field::Pixels, Field::Intensity, Field::BackIntensity]);
            linear.into_iter().filter(|&field| kind.has(field)).try_for_each(|field| {
                require!(part.get(field).is_some(), "{kind:?} needs its {field}");
                part.change(field, |value| factor * value)
            })
        })
    }

    /// This model moved to the east and to the north, in radians.
    pub fn shifted(&self, dra: f64, ddec: f64) -> Result<Self> {
        require!(dra.is_finite() && ddec.is_finite(), "dra and ddec are {dra} and {ddec}");
        self.with_each_source(|part| {
            part.change(Field::Dra, |east| east + dra)?;
            part.change(Field::Ddec, |north| north + ddec)
        })
    }

    /// This model convolved with a round Gaussian on the sky, whose standard deviation is `sigma` radians.
    pub fn blurred(&self, sigma: f64) -> Result<Self> {
        require!(sigma >= 0.0 && sigma.is_finite(), "sigma is {sigma:e}, but must be finite and not negative");
        // A negative blur stays negative, to be refused when the model is evaluated.
        self.with_each_source(|part| {
            part.change(Field::BlurSigma, |own| if own < 0.0 { own } else { own.hypot(sigma) })
        })
    }

    /// One batch, with a walker for each of `models`. They must have the same components and fields, with arrays of
    /// the same lengths on the host, and be no batches themselves. The result owns its numbers.
    pub fn stack(models: &[Self]) -> Result<Model<'static>> {
        let first = models.first().ok_or_else(|| invalid!("there are no models to stack"))?;
        let form =
            |model: &Self| Vec::from_iter(model.components.iter().map(|part| (part.kind(), part.shape, part.origin)));
        for (index, model) in models.iter().enumerate() {
            require!(model.batch()?.is_none(), "model {index} is a batch already");
            require!(form(model) == form(first), "model {index} has other components than model 0, or other shapes");
        }
        let stacked = first.components.iter().enumerate().map(|(place, part)| {
            let mut stacked = Component::new(part.kind()).shape(part.shape).origin(part.origin);
            for slot in part.kind().slots() {
                let each: Vec<_> = models.iter().map(|model| model.components[place].get(slot.field)).collect();
                if each.iter().any(Option::is_some) {
                    let may_be_zero = part.kind().is_zero_unless_set(slot.field);
                    stacked.set(slot.field, stack_field(slot.field, &each, may_be_zero)?);
                }
            }
            Ok(stacked)
        });
        stacked.collect()
    }

    /// A copy that borrows nothing.
    #[cfg(feature = "capi")]
    pub(crate) fn owned(&self) -> Result<Model<'static>> {
        let copy = |part: &Component<'_>| {
            let blank = Component::new(part.kind()).shape(part.shape).origin(part.origin);
            part.fields().try_fold(blank, |copy, (field, values)| {
                let numbers = on_host(field, values)?;
                Ok(copy.with(field, if values.is_number() { numbers[0].into() } else { values.replaced(numbers) }))
            })
        };
        self.components.iter().map(copy).collect()
    }
}

fn stack_field(field: Field, each: &[Option<&Values<'_>>], may_be_zero: bool) -> Result<Values<'static>> {
    let (mut all, mut len) = (Vec::new(), None);
    for (index, values) in each.iter().enumerate() {
        require!(values.is_some() || may_be_zero, "model {index} has no {field}, but another has");
        let own = values.map_or(Ok(vec![0.0]), |values| on_host(field, values))?;
        let len = *len.get_or_insert(own.len());
        require!(own.len() == len, "{field} has length {} in model {index}, but {len} in model 0", own.len());
        try_extend(&mut all, own.into_iter())?;
    }
    Ok(Values::batched(all, each.len()))
}
