//! Chooses how to compute scattered points: one by one, through a raster, or in clusters that each have their own
//! method.

use super::Method;
use super::cluster::Cluster;
use super::curvature::Series;
use crate::error::Result;
use crate::model::Source;
use crate::numerics::Raster;
use crate::plan::engine::setting::{FEW_POINTS, Setting};

/// Nanoseconds on one core, to set beside [`GridLayout::cost`](crate::numerics::GridLayout::cost).
const DIRECT_COST_PER_PAIR: f64 = 1.2;
const SPREAD_COST_PER_TAP: f64 = 0.25;
/// Below this cost, looking for clusters would cost as much as they save.
const LEAST_COST_TO_DIVIDE: f64 = 1e6;

pub(crate) struct Candidate<'a> {
    pub methods: Vec<Method<'a>>,
    cost: f64,
    /// The part of the cost that smaller rasters could save.
    avoidable: f64,
    bytes: usize,
}

/// One source's points under one setting.
pub(crate) struct Scattering<'a, 'b> {
    pub setting: &'b Setting<'a>,
    pub source: &'b Source<'a>,
    pub tolerance: f64,
}

impl<'a> Scattering<'a, '_> {
    fn direct(&self, cluster: &Cluster<'a>) -> Candidate<'a> {
        let cost = DIRECT_COST_PER_PAIR * cluster.len() as f64 * self.setting.extent.rows as f64;
        Candidate {
            methods: vec![Method::Direct(cluster.clone())],
            cost,
            avoidable: cost,
            bytes: cluster.len() * self.setting.term_bytes(),
        }
    }

    fn raster(&self, cluster: &Cluster<'a>) -> Result<Option<Candidate<'a>>> {
        let Self { setting, source, tolerance } = *self;
        let (extent, points) = (setting.extent, &cluster.points);
        let Some(series) = Series::new(source, points, (extent.deepest, setting.instrument.w_centre), tolerance) else {
            return Ok(None);
        };
        let (tolerance, longest) = (series.raster_tolerance(tolerance), setting.longest_baseline(series.centre));
        let Some(raster) = Raster::new(points, longest, tolerance)? else { return Ok(None) };
        let transforms = setting.transforms_under_beam().unwrap_or(1);
        let layout = setting.layout(raster.shape, Raster::REACH, transforms, raster.image_tolerance(tolerance))?;
        let spreading = SPREAD_COST_PER_TAP * (cluster.len() * raster.window.width.pow(2)) as f64;
        let rasters = f64::from(series.orders) * transforms as f64;
        let cost = rasters * (spreading + layout.cost(layout.width(), extent.rows / transforms));
        let avoidable = rasters * layout.cost(layout.width(), 0);
        let method = Method::Raster { cluster: cluster.clone(), series, raster, layout };
        Ok(Some(Candidate { bytes: setting.table_bytes(source, &method)?, methods: vec![method], cost, avoidable }))
    }

    /// The cheapest methods that between them hold every point, and whose tables take at most `room`.
    pub fn cheapest(&self, cluster: &Cluster<'a>, room: usize) -> Result<Candidate<'a>> {
        let direct = self.direct(cluster);
        if cluster.len() <= FEW_POINTS {
            return Ok(direct);
        }
        let rank = |one: &Candidate<'_>| (one.bytes > room, one.cost);
        let whole = self.raster(cluster)?.filter(|raster| rank(raster) < rank(&direct)).unwrap_or(direct);
        if whole.bytes <= room && whole.avoidable < LEAST_COST_TO_DIVIDE.max(whole.cost / 3.0) {
            return Ok(whole);
        }
        self.setting.team.check()?;
        let mut divided = Candidate { methods: Vec::new(), cost: 0.0, avoidable: 0.0, bytes: 0 };
        for part in cluster.parts()? {
            let own = self.cheapest(&part, room.saturating_sub(divided.bytes))?;
            divided.methods.extend(own.methods);
            (divided.cost, divided.bytes) = (divided.cost + own.cost, divided.bytes + own.bytes);
        }
        // With no raster among them, the parts are the direct sum again.
        let has_raster = divided.methods.iter().any(|method| matches!(method, Method::Raster { .. }));
        Ok(if has_raster && rank(&divided) < rank(&whole) { divided } else { whole })
    }
}
