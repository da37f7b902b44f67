//! Moves through the host the arrays that a plan's devices cannot use where they are.

use std::borrow::Cow;
use std::ops::Range;

use crate::cuda;
use crate::error::Result;
use crate::model::{DeviceArray, Field, Model, OF_THE_MODEL, Output, Reals, Route, Target, check_apart};
use crate::runtime::try_filled;

pub(crate) fn to_host(values: Reals<'_>) -> Result<Vec<f64>> {
    values.to_vec(cuda::download)
}

fn fill(target: Target<'_>, value: f64, on_device: fn(DeviceArray<'_>) -> Result<()>) -> Result<()> {
    match target {
        Target::Device(array) => return on_device(array),
        host => host.store(0, std::iter::repeat(value), false),
    }
    Ok(())
}

pub(crate) fn clear(target: Target<'_>) -> Result<()> {
    fill(target, 0.0, cuda::clear)
}

pub(crate) fn fill_with_nan(target: Target<'_>) -> Result<()> {
    fill(target, f64::NAN, cuda::fill_with_nan)
}

/// `model` with every field in host doubles, but for the pixels and intensities that can be read in place.
pub(crate) fn localise<'a, 'b>(
    model: &'a Model<'b>,
    reaches: impl Fn(DeviceArray<'_>) -> bool,
) -> Result<Cow<'a, Model<'b>>> {
    let mut local = Cow::Borrowed(model);
    for (index, component) in model.components.iter().enumerate() {
        for (field, values) in component.fields() {
            let usable = match values.reals() {
                Reals::Double(_) => true,
                Reals::Single(_) => field == Field::Pixels,
                Reals::Device(array) => {
                    cuda::check(array).map_err(|error| error.within(field))?;
                    component.kind().route(field) == Some(Route::Table) && reaches(array)
                }
            };
            if !usable {
                local.to_mut().components[index].set(field, values.replaced(to_host(values.reals())?));
            }
        }
    }
    Ok(local)
}

fn addresses_on_gpu<'a>(targets: impl Iterator<Item = Target<'a>>) -> impl Iterator<Item = Range<usize>> {
    targets.filter_map(Target::on_gpu).map(DeviceArray::addresses)
}

/// Refuses targets on a GPU that overlap each other or the model. On the host, borrowing rules that out.
pub(crate) fn check_targets<'a>(targets: impl Iterator<Item = Target<'a>>, model: &Model<'_>) -> Result<()> {
    let inputs = model.components.iter().flat_map(|component| component.fields());
    let inputs = inputs.filter_map(|(_, values)| values.reals().on_gpu());
    check_apart(addresses_on_gpu(targets), (OF_THE_MODEL, inputs.map(DeviceArray::addresses)))
}

/// Refuses targets on a GPU that overlap a cotangent there.
pub(crate) fn check_apart_from_cotangent<'a>(
    targets: impl Iterator<Item = Target<'a>>,
    cotangent: DeviceArray<'_>,
) -> Result<()> {
    check_apart(addresses_on_gpu(targets), ("the cotangent", [cotangent.addresses()].into_iter()))
}

/// Runs `work` on `targets`, with a copy on the host in place of each that is on a GPU.
pub(crate) fn with_host_copies<R>(targets: &[Target<'_>], work: impl FnOnce(&[Target<'_>]) -> Result<R>) -> Result<R> {
    with_targets(&Vec::from_iter(targets.iter().map(|&target| (target, false))), |copies| {
        for (target, copy) in targets.iter().zip(copies) {
            if let Target::Device(array) = *target {
                copy.store(0, cuda::download(array)?, false);
            }
        }
        work(copies)
    })
}

/// Runs `work` on `targets`. One on a GPU that is not marked as directly writable is replaced by host memory,
/// and uploaded afterwards.
pub(crate) fn with_targets<R>(
    targets: &[(Target<'_>, bool)],
    work: impl FnOnce(&[Target<'_>]) -> Result<R>,
) -> Result<R> {
    let stand_in = |&(target, direct): &(Target<'_>, bool)| {
        let Target::Device(array) = target else { return Ok(None) };
        cuda::check(array).map_err(|error| error.within("out"))?;
        (!direct).then(|| try_filled(0.0, array.len)).transpose()
    };
    let mut stand_ins = targets.iter().map(stand_in).collect::<Result<Vec<Option<Vec<f64>>>>>()?;
    let usable = targets.iter().zip(&mut stand_ins);
    let usable: Vec<_> =
        usable.map(|((target, _), host)| host.as_deref_mut().map_or(*target, |host| Output::from(host).0)).collect();
    let result = work(&usable)?;
    for ((target, _), host) in targets.iter().zip(stand_ins) {
        if let (Target::Device(array), Some(host)) = (target, host) {
            cuda::upload(&host, *array)?;
        }
    }
    Ok(result)
}
