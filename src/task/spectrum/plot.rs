//! Draws spectra: a curve for each group or, where the last key is the segment, a spectrogram.

use std::collections::HashMap;

use super::SpectrumTask;
use super::request::FREQUENCY;
use crate::expr::KeySource;
use crate::output::plot::{
    Curve, HeatMap, MAX_CURVES, MAX_PANELS, Panel, chart_svg, heat_maps_svg,
};
use crate::problem::Result;
use crate::spec::LogAxes;
use crate::task::keys::KeyKind;

const DENSITY: &str = "power density";

impl SpectrumTask<'_> {
    /// `caption` takes the number of panels that there would be, and says if some are left out.
    pub fn plot(&mut self, caption: impl FnOnce(usize) -> Option<String>) -> Result<String> {
        let last = self.request.keys.0.last();
        if last.is_some_and(|key| key.kind == KeyKind::Value(KeySource::Segment)) {
            let (maps, total) = self.spectrograms()?;
            return Ok(heat_maps_svg(&maps, caption(total).as_deref()));
        }
        Ok(chart_svg(&self.curves()?, caption(self.columns().len()).as_deref()))
    }

    /// The mean was taken out, so 0 Hz holds only rounding, which would stretch the scale.
    fn curves(&mut self) -> Result<Vec<Panel>> {
        let (request, columns) = (self.request, self.columns());
        let panel = |(_, name): &(usize, String)| Panel {
            title: name.clone(),
            x_label: FREQUENCY.into(),
            y_label: DENSITY.into(),
            log_x: request.log.is_some_and(LogAxes::has_x),
            log_y: request.log.is_none_or(LogAxes::has_y),
            is_detailed: true,
            ..Panel::default()
        };
        let mut panels: Vec<_> = columns.iter().take(MAX_PANELS).map(panel).collect();
        self.for_each(|keys, width, group| {
            for (panel, &(number, _)) in panels.iter_mut().zip(&columns) {
                match group.values(number) {
                    Some(_) if panel.series.len() == MAX_CURVES => panel.curves_left_out += 1,
                    Some(densities) => panel.series.push(Curve {
                        label: request.keys.label(keys),
                        x: (1..group.len).map(|bin| bin as f64 * width).collect(),
                        y: densities[1..].to_vec(),
                        ..Curve::default()
                    }),
                    None => {}
                }
            }
            Ok(())
        })?;
        Ok(panels)
    }

    /// The first of the maps that each column has for each value of the earlier keys, and how many
    /// there are. One pass finds their extents, and another fills them.
    fn spectrograms(&mut self) -> Result<(Vec<HeatMap>, usize)> {
        let (request, columns) = (self.request, self.columns());
        let (mut maps, mut places) = (Vec::<HeatMap>::new(), HashMap::new());
        let x_label = request.timed_segment.map_or("row", |_| "time from the first row");
        for is_filling in [false, true] {
            self.for_each(|keys, width, group| {
                let (segment, earlier) = keys.split_last().expect("the segment is a key");
                let rate = request.timed_segment.map_or(1.0, |length| length as f64 * width);
                let (segment, label) =
                    (segment.count().unwrap_or(0) as f64 / rate, request.keys.label(earlier));
                for (number, name) in &columns {
                    let Some(densities) = group.values(*number) else { continue };
                    let title =
                        if label.is_empty() { name.clone() } else { format!("{label}: {name}") };
                    let next = places.len();
                    let place = *places.entry(title.clone()).or_insert(next);
                    if place == maps.len() && place < MAX_PANELS {
                        let log_y = request.log.is_some_and(LogAxes::has_y);
                        maps.push(HeatMap::new(title, [x_label, FREQUENCY, DENSITY], log_y));
                    }
                    match maps.get_mut(place) {
                        Some(map) if is_filling => map.fill(segment, width, &densities[1..]),
                        Some(map) => map.cover(segment, width, group.len - 1),
                        None => {}
                    }
                }
                Ok(())
            })?;
        }
        Ok((maps, places.len()))
    }
}
