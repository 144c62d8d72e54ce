//! Chooses the steps of a fit. `kernels/solver.cl` is its twin, operation for operation.
//!
//! It is the trust-region method of J. J. Moré, "The Levenberg-Marquardt algorithm: implementation
//! and theory" (1978). Each parameter is measured by the steepest slope that it has had, so its
//! unit does not matter. A step minimises the linearised sum of squares within a radius, which
//! grows or shrinks as that prediction comes true or not.
//!
//! Steps come from the normal equations, because their sums can be taken in any number of pieces.
//! That squares the condition number, which `MOST_INFLATION` allows for.

use std::sync::Arc;

use super::sums::{place, sum_count};
use super::{Ending, FitProblem, FitRecord};

/// Defines each constant, and lists it for the kernel.
macro_rules! constants {
    ($($(#[$doc:meta])* $name:ident = $value:expr;)*) => {
        $($(#[$doc])* const $name: f64 = $value;)*
        pub(crate) const SOLVER_CONSTANTS: &[(&str, f64)] = &[$((stringify!($name), $name)),*];
    };
}

constants! {
    /// The first radius, in units of the start's own size.
    FIRST_RADIUS = 100.0;
    /// A fit has converged once its next step, in standard errors and squared, is below this.
    TOLERANCE = 1e-12;
    /// A change of this share of the parameters is lost in their rounding.
    RESOLUTION = 1e-15;
    /// Rounding can hide a gain of this share of the sum of squares.
    NOISE = 1e-10;
    /// A fit that can go no further has converged if it misses the two tests by at most this factor.
    LENIENCE = 1e6;
    /// A pivot below this share of its diagonal element is rounding error.
    LEAST_PIVOT = 1e-15;
    /// A parameter whose diagonal element is below this has no slope to speak of, and stays put.
    LEAST_DIAGONAL = 1e-290;
    /// The problem is singular if the other parameters inflate one's variance this much. Only about
    /// two digits of its standard error would be left.
    MOST_INFLATION = 1e13;
    /// A step may pass the radius by this factor.
    OVERSHOOT = 1.1;
    /// A step is taken if it achieves this share of the gain that was predicted.
    LEAST_GAIN = 1e-4;
    /// The search for the damping takes at most this many rounds.
    DAMPING_ROUNDS = 20.0;
}

#[derive(Clone)]
pub(crate) struct Solver {
    problem: Arc<FitProblem>,
    rows: f64,
    /// How many steps have been tried.
    pub iterations: u32,
    /// The best values so far, and the sums there.
    values: Vec<f64>,
    sums: Vec<f64>,
    /// The values to try next. The caller sets their sums.
    trial: Vec<f64>,
    trial_sums: Vec<f64>,
    scales: Vec<f64>,
    /// Whether each parameter stays at its bound for this step.
    is_held: Vec<bool>,
    /// The damped matrix is L D L', where L is `factor`. A held parameter's inverse pivot is zero.
    factor: Vec<f64>,
    inverse_pivots: Vec<f64>,
    step: Vec<f64>,
    work: Vec<f64>,
    radius: f64,
    damping: f64,
    /// The step's scaled length, and half the rate at which the sum of squares falls along it.
    length: f64,
    descent: f64,
    /// The gain that this step and the one before it were predicted to bring.
    predicted: f64,
    last_predicted: f64,
}

impl Solver {
    pub fn new(problem: Arc<FitProblem>) -> Self {
        let count = problem.parameters();
        let (vector, triangle) = (|| vec![0.0; count], || vec![0.0; sum_count(count)]);
        Self {
            problem,
            rows: 0.0,
            iterations: 0,
            values: vector(),
            sums: triangle(),
            trial: vector(),
            trial_sums: triangle(),
            scales: vector(),
            is_held: vec![false; count],
            factor: triangle(),
            inverse_pivots: vector(),
            step: vector(),
            work: vector(),
            radius: 0.0,
            damping: 0.0,
            length: 0.0,
            descent: 0.0,
            predicted: 0.0,
            last_predicted: 0.0,
        }
    }

    /// Starts a fit from the values in `solution`, which lie within their bounds.
    pub fn begin(&mut self, rows: usize, solution: &[f64]) {
        let count = self.count();
        self.trial.copy_from_slice(&solution[FitRecord::VALUES..][..count]);
        (self.rows, self.iterations, self.predicted) = (rows as f64, 0, f64::INFINITY);
    }

    /// The values whose sums it needs next, and where to put those.
    pub fn trial(&mut self) -> (&[f64], &mut [f64]) {
        (&self.trial, &mut self.trial_sums)
    }

    /// Takes in the trial's sums. Unless the fit has ended, there is then a new trial.
    pub fn advance(&mut self) -> Option<Ending> {
        let is_finite = self.trial_sums.iter().all(|sum| sum.is_finite());
        if self.iterations > 0 {
            self.judge(is_finite);
        } else if is_finite {
            self.accept();
            for i in 0..self.count() {
                let slope = self.sums[place(i, i)].sqrt();
                self.scales[i] = if slope > 0.0 { slope } else { 1.0 };
            }
            self.radius = FIRST_RADIUS * self.size();
        } else {
            return Some(Ending::NotFinite);
        }
        self.propose()
    }

    /// Writes the solution, for a fit that has ended so.
    pub fn finish(&mut self, mut ending: Ending, solution: &mut [f64]) {
        solution.fill(f64::NAN);
        let (head, rest) = solution.split_at_mut(FitRecord::VALUES);
        let (values, errors) = rest.split_at_mut(self.count());
        if ending != Ending::NotFinite {
            head[2] = self.rss();
            values.copy_from_slice(&self.values);
            if !self.find_errors(errors) {
                errors.fill(f64::NAN);
                ending = if ending == Ending::OutOfIterations { ending } else { Ending::Singular };
            }
        }
        (head[0], head[1]) = (ending as u32 as f64, f64::from(self.iterations));
    }

    fn count(&self) -> usize {
        self.values.len()
    }

    fn gradient(&self, i: usize) -> f64 {
        self.sums[place(self.count(), i)]
    }

    fn rss(&self) -> f64 {
        self.gradient(self.count())
    }

    fn scaled_length(&self, vector: &[f64]) -> f64 {
        let scaled = vector.iter().zip(&self.scales).map(|(value, scale)| value * scale);
        scaled.fold(0.0, |sum, value| sum + value * value).sqrt()
    }

    /// What a radius is compared with. The residuals give a size to a start of zeros.
    fn size(&self) -> f64 {
        self.scaled_length(&self.values) + self.rss().sqrt()
    }

    fn accept(&mut self) {
        self.values.copy_from_slice(&self.trial);
        self.sums.copy_from_slice(&self.trial_sums);
    }

    /// Takes or leaves the step, and sets the radius by how well its gain was predicted.
    fn judge(&mut self, is_finite: bool) {
        let (rss, trial_rss) = (self.rss(), self.trial_sums[self.trial_sums.len() - 1]);
        let (gain, predicted, noise) = (rss - trial_rss, self.predicted, NOISE * rss);
        // Near the end the gain is lost in rounding, while the slopes still point the way.
        let is_closing_in = self.damping == 0.0
            && predicted < self.last_predicted
            && predicted <= noise
            && gain.abs() <= noise;
        let ratio = match is_finite && predicted > 0.0 {
            true if is_closing_in => 1.0,
            true => gain / predicted,
            false => -1.0,
        };
        if ratio <= 0.25 {
            // This is where a parabola through what is known along the step is lowest.
            let share = if gain >= 0.0 { 0.5 } else { self.descent / (2.0 * self.descent - gain) };
            let is_sound = is_finite && (0.1..=0.5).contains(&share) && trial_rss < 100.0 * rss;
            self.radius = self.radius.min(self.length) * if is_sound { share } else { 0.1 };
        } else if self.damping == 0.0 || ratio >= 0.75 {
            self.radius = 2.0 * self.length;
        }
        if ratio >= LEAST_GAIN {
            self.accept();
        }
    }

    /// Whether a move in this direction would take a parameter out of its bounds at once.
    fn is_blocked(&self, i: usize, direction: f64) -> bool {
        let [low, high] = self.problem.bounds[i];
        (direction < 0.0 && self.values[i] <= low) || (direction > 0.0 && self.values[i] >= high)
    }

    fn propose(&mut self) -> Option<Ending> {
        let mut reach = 0.0;
        for i in 0..self.count() {
            let slope = self.sums[place(i, i)].sqrt();
            self.scales[i] = self.scales[i].max(slope);
            self.is_held[i] = self.is_blocked(i, -self.gradient(i));
            let effect = RESOLUTION * slope * self.values[i];
            reach += effect * effect;
        }
        self.damping = 0.0;
        let (left_to_gain, negligible) = (self.solve(), TOLERANCE * self.rss() / self.rows + reach);
        if left_to_gain <= negligible {
            return Some(Ending::Converged);
        }
        if self.radius <= RESOLUTION * self.size() {
            let is_near = left_to_gain <= LENIENCE * negligible;
            return Some(if is_near { Ending::Converged } else { Ending::Stalled });
        }
        if self.iterations == self.problem.max_iterations {
            return Some(Ending::OutOfIterations);
        }
        self.damp();
        while self.hold_blocked() {
            self.damping = 0.0;
            self.solve();
            self.damp();
        }
        self.set_trial();
        self.iterations += 1;
        None
    }

    /// Raises the damping until the step fits the radius. The inverse of the step's length is concave
    /// in the damping, so Newton's method closes in from below, unless it overflows.
    fn damp(&mut self) {
        for rounds_left in (0..DAMPING_ROUNDS as u32).rev() {
            if self.length <= OVERSHOOT * self.radius {
                break;
            }
            let mut steepness = 0.0;
            for i in 0..self.count() {
                self.work[i] = self.scales[i] * (self.scales[i] * self.step[i] / self.length);
                let slope = self.gradient(i) / self.scales[i];
                steepness += slope * slope;
            }
            let newton =
                self.damping + (self.length - self.radius) / self.radius / self.eliminate();
            // With so much damping, no step is longer than the radius.
            let enough = steepness.sqrt() / self.radius;
            self.damping = match rounds_left > 0 {
                true if self.damping < newton && newton < enough => newton,
                true if self.damping < 1e-3 * enough => 1e-3 * enough,
                _ => enough,
            };
            self.solve();
        }
    }

    /// Holds the parameters that the step would push through their bounds. Says if there were any.
    fn hold_blocked(&mut self) -> bool {
        let mut has_held = false;
        for i in 0..self.count() {
            if !self.is_held[i] && self.is_blocked(i, self.step[i]) {
                (self.is_held[i], has_held) = (true, true);
            }
        }
        has_held
    }

    /// Cuts the step off at the bounds, and predicts what is left of it to gain.
    fn set_trial(&mut self) {
        let (mut descent, mut curvature) = (0.0, 0.0);
        for i in 0..self.count() {
            let [low, high] = self.problem.bounds[i];
            self.trial[i] = (self.values[i] + self.step[i]).clamp(low, high);
            self.step[i] = self.trial[i] - self.values[i];
            let across = dot(&self.sums[place(i, 0)..][..i], &self.step);
            descent -= self.gradient(i) * self.step[i];
            curvature += self.step[i] * (2.0 * across + self.sums[place(i, i)] * self.step[i]);
        }
        (self.last_predicted, self.predicted) = (self.predicted, 2.0 * descent - curvature);
        self.descent = descent;
    }

    /// Finds the step for the present damping. Without damping, it returns the predicted gain.
    fn solve(&mut self) -> f64 {
        self.factorise();
        for i in 0..self.count() {
            self.work[i] = -self.gradient(i);
        }
        let gain = self.eliminate();
        for i in 0..self.count() {
            self.step[i] = self.work[i] * self.inverse_pivots[i];
        }
        for i in (0..self.count()).rev() {
            for j in 0..i {
                self.step[j] -= self.factor[place(i, j)] * self.step[i];
            }
        }
        self.length = self.scaled_length(&self.step);
        gain
    }

    /// A singular matrix has its diagonal raised until it has factors. Says if none of that was needed.
    fn factorise(&mut self) -> bool {
        let mut ridge = 0.0;
        while !self.factorise_with(ridge) {
            ridge = 16.0 * ridge + 4.0 * LEAST_PIVOT;
        }
        ridge == 0.0
    }

    /// It succeeds at the latest when the ridge makes the diagonal infinite.
    fn factorise_with(&mut self, ridge: f64) -> bool {
        for i in 0..self.count() {
            for j in 0..i {
                let known = dot(&self.factor[place(j, 0)..][..j], &self.work);
                self.work[j] = self.sums[place(i, j)] - known;
                self.factor[place(i, j)] = self.work[j] * self.inverse_pivots[j];
            }
            let damped = self.sums[place(i, i)] + self.damping * self.scales[i] * self.scales[i];
            let diagonal = damped * (1.0 + ridge);
            let pivot = diagonal - dot(&self.factor[place(i, 0)..][..i], &self.work);
            if self.is_held[i] || damped < LEAST_DIAGONAL || !diagonal.is_finite() {
                self.inverse_pivots[i] = 0.0;
            } else if pivot > LEAST_PIVOT * diagonal {
                self.inverse_pivots[i] = 1.0 / pivot;
            } else {
                return false;
            }
        }
        true
    }

    /// Divides `work` by L. Returns its earlier value's quadratic form with the inverse matrix.
    fn eliminate(&mut self) -> f64 {
        let mut form = 0.0;
        for i in 0..self.count() {
            self.work[i] -= dot(&self.factor[place(i, 0)..][..i], &self.work);
            form += self.work[i] * (self.work[i] * self.inverse_pivots[i]);
        }
        form
    }

    /// Sets the standard errors, which take no account of bounds. False if the problem is singular.
    fn find_errors(&mut self, errors: &mut [f64]) -> bool {
        self.is_held.fill(false);
        self.damping = 0.0;
        if !self.factorise() {
            return false;
        }
        let spare_rows = self.rows - self.count() as f64;
        let variance = if spare_rows > 0.0 { self.rss() / spare_rows } else { f64::NAN };
        for (i, error) in errors.iter_mut().enumerate() {
            self.work.fill(0.0);
            self.work[i] = 1.0;
            let inverse = self.eliminate();
            if !(self.inverse_pivots[i] > 0.0 && inverse * self.sums[place(i, i)] < MOST_INFLATION)
            {
                return false;
            }
            *error = (inverse * variance).sqrt();
        }
        true
    }
}

/// The sum of the products, from the first on, for as many as `short` has.
fn dot(short: &[f64], long: &[f64]) -> f64 {
    short.iter().zip(long).fold(0.0, |sum, (a, b)| sum + a * b)
}
