//! Gathers channels into bands, each of which is interpolated from a few frequencies.

use std::collections::HashSet;
use std::f64::consts::TAU;

use super::axis::Axis;
use super::scope::{MOST_SPECTRAL_INDEX, Scope, Spectra};
use crate::instrument::Beam;

/// A line is interpolated between Doppler shifts to this part of its finest structure, which is about as well as they
/// are known.
const DRIFT_ERROR: f64 = 1e-2;

/// The axis on which the |V|² of any smooth spectrum is interpolated across `span`.
fn smooth_axis(scope: &Scope, beam: Option<&Beam>, span @ [lowest, highest]: [f64; 2]) -> Option<Axis> {
    let error = scope.budget.share();
    let of_beam = beam.filter(|beam| beam.scales_with_frequency()).map_or(0.0, |beam| {
        let farthest = beam.angle_to(scope.circle.centre) + scope.circle.radius;
        TAU * farthest * beam.form(highest).extent(error) / highest
    });
    let power = 2.0 * MOST_SPECTRAL_INDEX;
    let rate = |order: usize| (power + 0.5 * order as f64) / lowest + 2.0 * of_beam;
    // An error that comes from the band's bright end must be small beside its faint one.
    Axis::new(span, rate, error * (lowest / highest).powf(power))
}

fn layers(bands: &[Axis]) -> usize {
    bands.iter().map(|band| band.layers).sum()
}

/// The channels of `bands` on the fewest layers. A band may be joined to its neighbours, but is never cut.
fn joined(bands: &[Axis], across: &impl Fn([f64; 2]) -> Option<Axis>) -> Vec<Axis> {
    let [first, .., last] = bands else { return bands.to_vec() };
    let gap_before = |index: usize| bands[index].span[0] - bands[index - 1].span[1];
    let widest = (1..bands.len()).max_by(|&a, &b| gap_before(a).total_cmp(&gap_before(b))).expect("there are two");
    let has_gap = gap_before(widest) > (last.span[1] - first.span[0]) / 8.0;
    let whole = across([first.span[0], last.span[1]]);
    let apart = match whole {
        Some(_) if !has_gap => bands.to_vec(),
        _ => {
            let (lower, upper) = bands.split_at(if has_gap { widest } else { bands.len() / 2 });
            [joined(lower, across), joined(upper, across)].concat()
        }
    };
    whole.filter(|whole| whole.layers < layers(&apart)).map_or(apart, |whole| vec![whole])
}

/// Bands, in rising order, that hold the `known` ones and these frequencies.
pub(super) fn arrange(
    scope: &Scope,
    beam: Option<&Beam>,
    mut known: Vec<Axis>,
    frequencies: impl Iterator<Item = f64>,
) -> Vec<Axis> {
    // Neighbouring rows often share a frequency, which spares the search.
    let (mut new, mut last) = (HashSet::new(), f64::NAN);
    for frequency in frequencies.filter(|&frequency| std::mem::replace(&mut last, frequency) != frequency) {
        if find(&known, frequency).is_none() {
            new.insert(frequency.to_bits());
        }
    }
    known.extend(new.into_iter().map(|frequency| Axis::constant([f64::from_bits(frequency); 2])));
    known.sort_by(|a, b| a.span[0].total_cmp(&b.span[0]));
    match scope.spread.and_then(|spread| spread.drift_rate) {
        Some(rate) => joined(&known, &|span| Axis::new(span, |_| rate, DRIFT_ERROR)),
        None if scope.spectra == Spectra::Smooth => joined(&known, &|span| smooth_axis(scope, beam, span)),
        None => known,
    }
}

/// The place among `bands` of the one that holds `frequency`.
pub(super) fn find(bands: &[Axis], frequency: f64) -> Option<usize> {
    let place = bands.partition_point(|band| band.span[1] < frequency);
    bands.get(place)?.holds(frequency).then_some(place)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Circle;
    use crate::plan::options::Options;

    fn layers_of(spectra: Spectra, known: Vec<Axis>, gigahertz: &[f64]) -> (Vec<Axis>, Vec<usize>) {
        let scope = Scope { spectra, ..Scope::new(&Options::new(), Circle { centre: [0.0; 2], radius: 1e-5 }) };
        let bands = arrange(&scope, None, known, gigahertz.iter().map(|frequency| frequency * 1e9));
        assert!(gigahertz.iter().all(|frequency| find(&bands, frequency * 1e9).is_some()));
        let layers = bands.iter().map(|band| band.layers).collect();
        (bands, layers)
    }

    fn window(start: f64) -> Vec<f64> {
        (0..500).map(|channel| start + 0.004 * f64::from(channel)).collect()
    }

    #[test]
    fn many_channels_share_a_few_layers_and_few_keep_their_own() {
        assert_eq!(layers_of(Spectra::Smooth, Vec::new(), &window(230.0)).1, [7]);
        assert_eq!(layers_of(Spectra::Smooth, Vec::new(), &[230.0, 232.0, 231.0, 230.0]).1, [1; 3]);
        assert_eq!(layers_of(Spectra::Any, Vec::new(), &window(230.0)).1, [1; 500]);
    }

    #[test]
    fn near_windows_are_joined_and_far_ones_are_not() {
        let (first, _) = layers_of(Spectra::Smooth, Vec::new(), &window(230.0));
        assert_eq!(layers_of(Spectra::Smooth, first.clone(), &window(233.0)).1, [9]);
        assert_eq!(layers_of(Spectra::Smooth, first, &window(690.0)).1, [7, 6]);
    }
}
