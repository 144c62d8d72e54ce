//! What is known of a series so far, in a form that merges: block to file, file to group.
//!
//! The merges are the pairwise updates of Chan, Golub and LeVeque, extended to higher moments
//! by Pébay. They are not associative, so they always run in file order.

use std::hint::select_unpredictable;
use std::mem::offset_of;

use bytemuck::{Pod, Zeroable};

use super::sums::{Moments, Needs, Sums, widen};
use super::wide::Wide;
use crate::data::{NANOS_A_SECOND, ScalarType, Time};
use crate::isa::Isa;

/// The mergeable statistics of one series. State files store this as its 64-bit words, so its
/// layout is part of their format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Partial {
    count: u64,
    min: f64,
    max: f64,
    sum: Wide,
    /// Sums of the deviations from the mean: squared, cubed and to the fourth.
    central: [Wide; 3],
    first: f64,
    last: f64,
    axis_at_min: f64,
    axis_at_max: f64,
    curve: PointSums,
}

/// Sums over the points that have both an axis value `t` and a value `y`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
struct PointSums {
    count: u64,
    sum_t: Wide,
    sum_y: Wide,
    /// Sums of products of deviations from the means.
    tt: Wide,
    yy: Wide,
    ty: Wide,
    twice_area: Wide,
    first: [f64; 2],
    last: [f64; 2],
    /// What rounding took from the first and the last `t`, where those are times. In seconds since
    /// 1970 a float is good to only a quarter of a microsecond.
    end_errors: [f32; 2],
}

#[inline(always)]
fn mean(sum: Wide, count: u64) -> Wide {
    sum / Wide::from(count as f64)
}

impl Moments {
    /// How far the true mean lies from the shift.
    #[inline(always)]
    fn offset(&self) -> f64 {
        (mean(widen(self.sum), self.count as u64) - Wide::from(self.shift)).value()
    }

    /// The sums of the powers of the deviations, moved from the shift to the true mean.
    #[inline(always)]
    fn central(&self) -> [Wide; 3] {
        if self.min == self.max && self.min.is_finite() {
            return [Wide::default(); 3];
        }
        let (n, d) = (self.count, self.offset());
        let mut unit = 1.0 / self.scale;
        let mut sums = [Wide::default(); 3];
        for (sum, [high, low]) in sums.iter_mut().zip(&self.powers) {
            unit /= self.scale;
            *sum = widen([high * unit, low * unit]);
        }
        let [s2, s3, s4] = sums;
        let (squares, cubes) = (s2.value(), s3.value());
        [
            s2 - Wide::from(n * d * d),
            s3 - Wide::from(d * (3.0 * squares - 2.0 * n * d * d)),
            s4 - Wide::from(d * (4.0 * cubes - d * (6.0 * squares - 3.0 * n * d * d))),
        ]
    }
}

impl Partial {
    pub const WORDS: usize = size_of::<Self>() / size_of::<u64>();
    pub(super) const WORDS_WITHOUT_AXIS: usize = offset_of!(Self, axis_at_min) / size_of::<u64>();

    #[inline(always)]
    pub(super) fn words(&self) -> &[u64; Self::WORDS] {
        bytemuck::cast_ref(self)
    }

    #[inline(always)]
    pub(super) fn words_mut(&mut self) -> &mut [u64; Self::WORDS] {
        bytemuck::cast_mut(self)
    }

    /// How many leading words hold what `needs` asks for.
    pub fn words_needed(needs: Needs) -> usize {
        let ends = [
            (needs.curve, size_of::<Self>()),
            (needs.places, offset_of!(Self, curve)),
            (needs.ends, offset_of!(Self, axis_at_min)),
            (needs.shape, offset_of!(Self, first)),
            (needs.spread, offset_of!(Self, central) + size_of::<Wide>()),
        ];
        let end = ends.into_iter().find_map(|(is_needed, end)| is_needed.then_some(end));
        end.unwrap_or(offset_of!(Self, central)) / size_of::<u64>()
    }

    /// The partial of a series for which `needs` asks nothing of an axis.
    pub fn of(isa: Isa, needs: Needs, values: &[f64]) -> Self {
        Self::against(isa, needs, values, &[], ScalarType::Number)
    }

    /// The partial of a series against an axis, which may be empty unless `needs` uses it.
    pub fn against(
        isa: Isa,
        needs: Needs,
        values: &[f64],
        axis: &[f64],
        axis_type: ScalarType,
    ) -> Self {
        match (values, axis_type) {
            (&[value], _) if value.is_finite() && !needs.curve => {
                Self::of_one(needs, value, axis.first().copied().unwrap_or(0.0))
            }
            (_, ScalarType::Time(_)) if needs.curve => Self::against_time(isa, needs, values, axis),
            _ => {
                let sums = Sums::of(isa, needs, values, axis);
                // The baseline processor has no fused multiply-add, and calls a function for each.
                isa.vectorised(
                    #[inline(always)]
                    || Self::from_sums(&sums),
                )
            }
        }
    }

    /// What summing would give for one value that is not infinite. Scattered keys and wide files
    /// make many such series.
    #[inline(always)]
    pub(super) fn of_one(needs: Needs, value: f64, axis: f64) -> Self {
        let is_present = !value.is_nan();
        let value = select_unpredictable(is_present, value, 0.0);
        let axis = select_unpredictable(is_present, axis, 0.0);
        let end = if needs.ends { value } else { 0.0 };
        let place = if needs.places { axis } else { 0.0 };
        Self {
            count: is_present.into(),
            min: value,
            max: value,
            sum: Wide::from(value + 0.0),
            first: end,
            last: end,
            axis_at_min: place,
            axis_at_max: place,
            ..Self::default()
        }
    }

    /// Sums the points in seconds from the first of them, where a float is fine enough, and then
    /// moves the sums to seconds since 1970.
    fn against_time(isa: Isa, needs: Needs, values: &[f64], axis: &[f64]) -> Self {
        let times = || axis.iter().map(|&packed| Time::unpack(packed));
        let origin = times().flatten().next().unwrap_or(Time::EPOCH);
        let seconds = times().map(|time| time.map_or(f64::NAN, |time| time.seconds_since(origin)));
        let mut sums = Sums::of(isa, Needs { curve: false, ..needs }, values, axis);
        sums.add_curve(isa, values, &seconds.collect::<Vec<_>>());
        let mut partial = Self::from_sums(&sums);
        let (whole, nanos) = (origin.nanos() / NANOS_A_SECOND, origin.nanos() % NANOS_A_SECOND);
        partial.curve.shift(Wide::new(whole as f64, nanos as f64 / 1e9));
        partial
    }

    #[inline(always)]
    pub fn from_sums(sums: &Sums) -> Self {
        let values = &sums.values;
        if values.count == 0.0 {
            return Self::default();
        }
        Self {
            count: values.count as u64,
            min: values.min,
            max: values.max,
            sum: widen(values.sum),
            central: values.central(),
            first: sums.first,
            last: sums.last,
            axis_at_min: sums.axis_at_min,
            axis_at_max: sums.axis_at_max,
            curve: PointSums::from_sums(sums),
        }
    }

    /// Like `merge`, for the values of another file. The integral leaves out the gap between the
    /// two.
    pub fn merge_apart(&mut self, next: &Self) {
        let twice_area = self.curve.twice_area + next.curve.twice_area;
        self.merge(next);
        self.curve.twice_area = twice_area;
    }

    /// Takes in the values that follow this one's.
    pub fn merge(&mut self, next: &Self) {
        match (self.count, next.count) {
            (_, 0) => {}
            (0, _) => *self = *next,
            _ => {
                self.merge_values(next);
                if next.curve.count > 0 {
                    self.curve.merge(&next.curve);
                }
            }
        }
    }

    /// `merge` for all but the curve, where both have values.
    #[inline(always)]
    pub(super) fn merge_values(&mut self, next: &Self) {
        self.merge_central(next);
        self.count += next.count;
        self.sum = self.sum + next.sum;
        self.last = next.last;
        // The place of an extreme stays with the first of equal values, and 0 equals -0. The
        // extremes themselves put -0 below 0, so that they do not depend on the order of the rows.
        if next.min < self.min {
            self.axis_at_min = next.axis_at_min;
        }
        if next.max > self.max {
            self.axis_at_max = next.axis_at_max;
        }
        self.min = std::cmp::min_by(self.min, next.min, f64::total_cmp);
        self.max = std::cmp::max_by(self.max, next.max, f64::total_cmp);
    }

    #[inline(always)]
    fn merge_central(&mut self, next: &Self) {
        let (a, b) = (self.count as f64, next.count as f64);
        let n = a + b;
        let d = (mean(next.sum, next.count) - mean(self.sum, self.count)).value();
        let (a2, a3) = (self.central[0].value(), self.central[1].value());
        let (b2, b3) = (next.central[0].value(), next.central[1].value());
        let (between, step) = (d * d * (a * b / n), d / n);
        let gains = [
            between,
            step * (between * (a - b) + 3.0 * (a * b2 - b * a2)),
            step * step * (between * (a * a - a * b + b * b) + 6.0 * (a * a * b2 + b * b * a2))
                + 4.0 * step * (a * b3 - b * a3),
        ];
        for (power, &gain) in gains.iter().enumerate() {
            self.central[power] = self.central[power] + next.central[power] + Wide::from(gain);
        }
    }

    fn unless_empty(&self, value: f64) -> f64 {
        if self.count == 0 { f64::NAN } else { value }
    }

    fn is_constant(&self) -> bool {
        self.min == self.max && self.min.is_finite()
    }

    /// The mean of a power of the deviations, from the second to the fourth.
    fn moment(&self, power: usize) -> f64 {
        if self.is_constant() { 0.0 } else { mean(self.central[power - 2], self.count).value() }
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn sum(&self) -> f64 {
        self.sum.value()
    }

    pub fn mean(&self) -> f64 {
        let mean = if self.is_constant() { self.max } else { mean(self.sum, self.count).value() };
        self.unless_empty(mean)
    }

    pub fn variance(&self) -> f64 {
        match self.count {
            0 | 1 => f64::NAN,
            _ if self.is_constant() => 0.0,
            count => mean(self.central[0], count - 1).value(),
        }
    }

    pub fn sd(&self) -> f64 {
        self.variance().sqrt()
    }

    /// The standard error of the mean.
    pub fn sem(&self) -> f64 {
        self.sd() / (self.count as f64).sqrt()
    }

    pub fn min(&self) -> f64 {
        self.unless_empty(self.min)
    }

    pub fn max(&self) -> f64 {
        self.unless_empty(self.max)
    }

    pub fn first(&self) -> f64 {
        self.unless_empty(self.first)
    }

    pub fn last(&self) -> f64 {
        self.unless_empty(self.last)
    }

    pub fn axis_at_min(&self) -> f64 {
        self.unless_empty(self.axis_at_min)
    }

    pub fn axis_at_max(&self) -> f64 {
        self.unless_empty(self.axis_at_max)
    }

    /// The largest magnitude.
    fn peak(&self) -> f64 {
        self.unless_empty(self.min.abs().max(self.max.abs()))
    }

    pub fn rms(&self) -> f64 {
        if self.peak().is_infinite() || self.is_constant() {
            return self.peak();
        }
        (self.mean() * self.mean() + self.moment(2)).sqrt()
    }

    /// The peak over the RMS. It is undefined, rather than 0 or infinite, where the squares
    /// overflowed or vanished.
    pub fn crest(&self) -> f64 {
        let crest = self.peak() / self.rms();
        if crest.is_normal() { crest } else { f64::NAN }
    }

    pub fn skew(&self) -> f64 {
        self.moment(3) / self.moment(2) / self.moment(2).sqrt()
    }

    pub fn kurtosis(&self) -> f64 {
        self.moment(4) / self.moment(2) / self.moment(2) - 3.0
    }

    pub fn integral(&self) -> f64 {
        self.curve.twice_area.value() / 2.0
    }

    pub fn slope(&self) -> f64 {
        self.curve.slope().value()
    }

    pub fn intercept(&self) -> f64 {
        let curve = &self.curve;
        mean(curve.sum_y - curve.slope() * curve.sum_t, curve.count).value()
    }

    pub fn correlation(&self) -> f64 {
        let PointSums { tt, yy, ty, .. } = self.curve;
        if !tt.value().is_normal() || !yy.value().is_normal() {
            return f64::NAN;
        }
        (ty.value() / tt.value().sqrt() / yy.value().sqrt()).clamp(-1.0, 1.0)
    }
}

impl PointSums {
    #[inline(always)]
    fn from_sums(sums: &Sums) -> Self {
        let (t, y) = (&sums.t, &sums.y);
        if t.count == 0.0 {
            return Self::default();
        }
        Self {
            count: t.count as u64,
            sum_t: widen(t.sum),
            sum_y: widen(y.sum),
            tt: t.central()[0],
            yy: y.central()[0],
            ty: widen(sums.cross.map(|part| part / t.scale / y.scale))
                - Wide::from(t.count * t.offset() * y.offset()),
            twice_area: widen(sums.area),
            first: sums.first_point,
            last: sums.last_point,
            end_errors: [0.0; 2],
        }
    }

    /// Adds `origin` to every `t`.
    fn shift(&mut self, origin: Wide) {
        self.sum_t = self.sum_t + origin * Wide::from(self.count as f64);
        for (end, error) in [&mut self.first, &mut self.last].into_iter().zip(&mut self.end_errors)
        {
            let shifted = origin + Wide::from(end[0]);
            end[0] = shifted.value();
            *error = (shifted - Wide::from(end[0])).value() as f32;
        }
    }

    /// `next` has points.
    fn merge(&mut self, next: &Self) {
        if self.count == 0 {
            *self = *next;
            return;
        }
        let (a, b) = (self.count as f64, next.count as f64);
        let weight = a * b / (a + b);
        let gap = |ours, theirs| (mean(theirs, next.count) - mean(ours, self.count)).value();
        let (dt, dy) = (gap(self.sum_t, next.sum_t), gap(self.sum_y, next.sum_y));
        let lost = f64::from(self.end_errors[1]) - f64::from(next.end_errors[0]);
        let bridge = (next.first[0] - self.last[0] - lost) * (next.first[1] + self.last[1]);
        *self = Self {
            count: self.count + next.count,
            sum_t: self.sum_t + next.sum_t,
            sum_y: self.sum_y + next.sum_y,
            tt: self.tt + next.tt + Wide::from(dt * dt * weight),
            yy: self.yy + next.yy + Wide::from(dy * dy * weight),
            ty: self.ty + next.ty + Wide::from(dt * dy * weight),
            twice_area: self.twice_area + next.twice_area + Wide::from(bridge),
            first: self.first,
            last: next.last,
            end_errors: [self.end_errors[0], next.end_errors[1]],
        };
    }

    fn slope(&self) -> Wide {
        if self.tt.value().is_normal() { self.ty / self.tt } else { Wide::from(f64::NAN) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::TimeKind;
    use crate::math::awkward_values;

    #[test]
    fn one_value_gives_the_bits_that_summing_it_gives() {
        let mut rng = fastrand::Rng::with_seed(1);
        for value in awkward_values(&mut rng, 500).into_iter().filter(|value| value.is_finite()) {
            let [spread, shape, ends, places] = [(); 4].map(|()| rng.bool());
            let needs = Needs { spread, shape, ends, places, curve: false };
            let summed = Partial::from_sums(&Sums::of(Isa::best(), needs, &[value], &[7.0]));
            let found = Partial::against(Isa::best(), needs, &[value], &[7.0], ScalarType::Number);
            assert_eq!(bytemuck::bytes_of(&found), bytemuck::bytes_of(&summed), "{value:?}");
        }
    }

    #[test]
    fn an_integral_over_nanoseconds_loses_nothing_to_the_size_of_the_times() {
        let needs = Needs { curve: true, ..Needs::default() };
        let axis = [0_i64, 3, 10, 14]
            .map(|it| Time::pack(Time::from_nanos(1_700_000_000_123_456_789 + it)));
        for cut in 0..4 {
            let of = |axis: &[f64]| {
                let values = &[1e9; 4][..axis.len()];
                Partial::against(
                    Isa::best(),
                    needs,
                    values,
                    axis,
                    ScalarType::Time(TimeKind::Local),
                )
            };
            let mut merged = of(&axis[..cut]);
            merged.merge(&of(&axis[cut..]));
            assert!((merged.integral() - 14.0).abs() < 1e-4, "{} at {cut}", merged.integral());
        }
    }

    #[test]
    fn the_first_of_equal_extremes_gives_the_place_wherever_the_series_is_cut() {
        let needs = Needs { places: true, ..Needs::default() };
        let axis = [0.0, 1.0, 2.0, 3.0];
        for (values, extremes, places) in [
            ([0.0, -0.0, 0.0, -0.0], [-0.0, 0.0], [0.0, 0.0]),
            ([f64::NAN, -0.0, 0.0, -0.0], [-0.0, 0.0], [1.0, 1.0]),
            ([2.0, 0.0, -0.0, 2.0], [-0.0, 2.0], [1.0, 0.0]),
            ([-2.0, -0.0, 0.0, -2.0], [-2.0, 0.0], [0.0, 1.0]),
            ([0.0, -0.0, -5e-324, 5e-324], [-5e-324, 5e-324], [2.0, 3.0]),
        ] {
            let of = |rows: std::ops::Range<usize>| {
                Partial::from_sums(&Sums::of(
                    Isa::best(),
                    needs,
                    &values[rows.clone()],
                    &axis[rows],
                ))
            };
            for merge in [Partial::merge, Partial::merge_apart] {
                for cut in 0..=values.len() {
                    let mut merged = of(0..cut);
                    merge(&mut merged, &of(cut..values.len()));
                    let found = [merged.axis_at_min(), merged.axis_at_max()];
                    assert_eq!(found, places, "{values:?} cut at {cut}");
                    let found = [merged.min(), merged.max()].map(f64::to_bits);
                    assert_eq!(found, extremes.map(f64::to_bits), "{values:?} cut at {cut}");
                }
            }
        }
    }
}
