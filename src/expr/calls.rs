//! Adds a call of a function or an operator to the graph, as its arguments' types require.

use super::diagnostic::{Mistake, TextRange};
use super::functions::Function;
use super::graph::{Id, Node, TermArgument};
use super::inputs::{Given, ReadAs};
use super::limits::MAX_TERM_DEPTH;
use super::lower::{Lowering, Scope};
use super::series::Series;
use super::times::{TimeOp, step_nanos};
use super::typing::Typed;
use crate::data::{Decimal, NANOS_A_SECOND, ScalarType, TimeKind};
use crate::math::Op;
use crate::problem::{OptionName, message};
use crate::reduce::{Measure, Merged, Needs, Spectral};

/// The units of a count since 1970, each with its nanoseconds.
const EPOCH_UNITS: [(&str, i64); 4] =
    [("s", NANOS_A_SECOND), ("ms", 1_000_000), ("us", 1000), ("ns", 1)];

type Lowered = Result<Typed, Mistake>;

impl Lowering<'_> {
    pub(super) fn call(
        &mut self,
        function: Function,
        arguments: &[Typed],
        scope: &Scope,
        span: &TextRange,
    ) -> Lowered {
        let value = arguments[0];
        match function {
            Function::Rowwise(op) => self.rowwise(op, arguments, span),
            Function::Extreme(_, op) if arguments.len() > 1 => arguments[1..]
                .iter()
                .try_fold(value, |left, &right| self.rowwise(op, &[left, right], span)),
            Function::Extreme(measure, _) | Function::Whole(measure) => {
                self.whole(measure, value, scope, span)
            }
            Function::Band => {
                let band = self.band(arguments[1], arguments[2], span)?;
                self.whole(band, value, scope, span)
            }
            Function::Floor if arguments.len() > 1 => self.floor(value, arguments[1], span),
            Function::Floor => self.rowwise(Op::Floor, arguments, span),
            Function::TimePart(op) => {
                let time = self.time(value, span)?;
                Ok(Typed::number(self.graph.apply_to_times(op, &[time.id])))
            }
            Function::Date => {
                let parts = self.numbers(arguments, span)?;
                Ok(Typed::new(
                    self.graph.apply_to_times(TimeOp::Date, &parts),
                    ScalarType::Time(TimeKind::Local),
                ))
            }
            Function::Epoch => self.epoch(value, arguments[1], span),
            Function::Number => self.leading_number(value, span),
            Function::Text => self
                .reread(value, ReadAs::Text, ScalarType::Text)
                .ok_or_else(|| Mistake::new(span.clone(), "`text` takes a column by its name")),
            Function::Diff => {
                let previous = self.series(Series::Lag(1), value, scope, span)?;
                self.rowwise(Op::Sub, &[value, previous], span)
            }
            Function::Cumsum => self.series(Series::Cumsum, value, scope, span),
            Function::Lag => self.over_rows(Series::Lag, 0, arguments, scope, span),
            Function::RollingMean => self.over_rows(Series::RollingMean, 1, arguments, scope, span),
            Function::RollingSd => self.over_rows(Series::RollingSd, 1, arguments, scope, span),
        }
    }

    fn rowwise(&mut self, op: Op, operands: &[Typed], span: &TextRange) -> Lowered {
        let is_open = operands.iter().any(|operand| operand.is_open);
        let (operands, scalar_type) = match (op, operands) {
            (Op::Add | Op::Sub, &[a, b]) => {
                return Ok(Typed { is_open, ..self.add_or_subtract(op, a, b, span)? });
            }
            (Op::Equal | Op::NotEqual, &[a, b]) => {
                if [a, b].iter().any(|it| self.graph.as_constant(it.id).is_some_and(f64::is_nan)) {
                    let mistake =
                        Mistake::new(span.clone(), "a comparison with nan is never true or false");
                    return Err(mistake.help("write isnan(x) or not isnan(x)"));
                }
                if let Some((name, _)) = self.as_literal(a).zip(self.as_literal(b)) {
                    let mistake = Mistake::new(span.clone(), "both sides are text in quotes");
                    return Err(mistake.help(format!("for a column, write col(\"{name}\")")));
                }
                (self.unify([a, b], true, span)?.map(|it| it.id).to_vec(), None)
            }
            (Op::Less | Op::LessEqual | Op::Greater | Op::GreaterEqual, &[a, b]) => {
                (self.in_order(a, b, span)?.0.to_vec(), None)
            }
            (Op::Min | Op::Max, &[a, b]) => {
                let (ids, scalar_type) = self.in_order(a, b, span)?;
                (ids.to_vec(), Some(scalar_type))
            }
            (Op::Clamp, &[value, low, high]) => {
                let ([value_id, low], scalar_type) = self.in_order(value, low, span)?;
                let ([_, high], _) = self.in_order(Typed { scalar_type, ..value }, high, span)?;
                (vec![value_id, low, high], Some(scalar_type))
            }
            (Op::If, &[condition, yes, no]) => {
                let [yes, no] = self.unify([yes, no], false, span)?;
                (
                    vec![self.coerce(condition, ScalarType::Number, span)?.id, yes.id, no.id],
                    Some(yes.scalar_type),
                )
            }
            (Op::IsNan, &[value]) => (vec![value.id], None),
            _ => (self.numbers(operands, span)?, None),
        };
        let id = self.graph.apply(op, &operands);
        Ok(scalar_type.map_or(Typed::number(id), |scalar_type| Typed { id, scalar_type, is_open }))
    }

    /// Two numbers or two times, and which they are.
    fn in_order(
        &mut self,
        a: Typed,
        b: Typed,
        span: &TextRange,
    ) -> Result<([Id; 2], ScalarType), Mistake> {
        let [a, b] = self.unify([a, b], false, span)?;
        if a.scalar_type == ScalarType::Text
            && self.as_given(a).is_some()
            && self.as_literal(a).is_none()
        {
            let mistake =
                Mistake::new(span.clone(), "this is text, which compares only by == and !=");
            return Err(mistake.help("number(...) is the number that a text starts with"));
        }
        let (a, b) = (self.ordered(a, span)?, self.ordered(b, span)?);
        Ok(([a.id, b.id], a.scalar_type))
    }

    fn add_or_subtract(&mut self, op: Op, a: Typed, b: Typed, span: &TextRange) -> Lowered {
        let has_literal = self.as_literal(a).or(self.as_literal(b)).is_some();
        if op == Op::Sub && (b.is_time() || has_literal) {
            return Ok(Typed::number(match self.in_order(a, b, span)? {
                (ids, ScalarType::Time(_)) => self.graph.apply_to_times(TimeOp::Between, &ids),
                (ids, _) => self.graph.apply(op, &ids),
            }));
        }
        if !a.is_time() && !b.is_time() {
            let operands = self.numbers(&[a, b], span)?;
            return Ok(Typed::number(self.graph.apply(op, &operands)));
        }
        let (time, mut seconds) = if a.is_time() { (a, b) } else { (b, a) };
        if op == Op::Sub {
            seconds = self.rowwise(Op::Neg, &[seconds], span)?;
        }
        let seconds = self.seconds(seconds, span)?;
        Ok(Typed { id: self.graph.apply_to_times(TimeOp::Plus, &[time.id, seconds]), ..time })
    }

    /// A number that meets a time. A constant gets back the digits that single precision took.
    fn seconds(&mut self, value: Typed, span: &TextRange) -> Result<Id, Mistake> {
        let id = self.coerce(value, ScalarType::Number, span)?.id;
        Ok(self.as_decimal(id).map_or(id, |decimal| self.graph.exact_constant(decimal.times(1))))
    }

    fn as_decimal(&self, id: Id) -> Option<Decimal> {
        Decimal::of(self.graph.as_constant(id)?, self.graph.precision)
    }

    fn floor(&mut self, value: Typed, step: Typed, span: &TextRange) -> Lowered {
        let (value, step) =
            (self.ordered(value, span)?, self.coerce(step, ScalarType::Number, span)?);
        let fits = |step: f64| {
            if value.is_time() {
                step_nanos(step).is_some()
            } else {
                step > 0.0 && step.is_finite()
            }
        };
        if let Some(step) = self.graph.as_constant(step.id).filter(|&step| !fits(step)) {
            return Err(Mistake::new(span.clone(), format!("a step cannot be {step:?}"))
                .help("give a positive one, such as 0.5 or 15min"));
        }
        let id = if value.is_time() {
            let step = self.seconds(step, span)?;
            self.graph.apply_to_times(TimeOp::Floor, &[value.id, step])
        } else {
            self.floor_of_number(value.id, step.id)
        };
        Ok(Typed { id, ..value })
    }

    /// The quotient may be off by one, as 0.3 / 0.1 is, so it is checked against the multiples.
    fn floor_of_number(&mut self, value: Id, step: Id) -> Id {
        let fraction = self.as_decimal(step).and_then(Decimal::as_fraction);
        let graph = &mut self.graph;
        let one = graph.constant(1.0);
        let (above, below) = fraction
            .map_or((step, one), |(above, below)| (graph.constant(above), graph.constant(below)));
        let quotient = graph.apply(Op::Div, &[value, step]);
        let mut count = graph.apply(Op::Floor, &[quotient]);
        let mut apply = |op, a, b| graph.apply(op, &[a, b]);
        let next = apply(Op::Add, count, one);
        for (probe, test, correction) in
            [(count, Op::Greater, Op::Sub), (next, Op::LessEqual, Op::Add)]
        {
            let product = apply(Op::Mul, probe, above);
            let multiple = apply(Op::Div, product, below);
            let is_off = apply(test, multiple, value);
            count = apply(correction, count, is_off);
        }
        let product = apply(Op::Mul, count, above);
        apply(Op::Div, product, below)
    }

    fn epoch(&mut self, count: Typed, unit: Typed, span: &TextRange) -> Lowered {
        let Some(&(_, unit)) =
            EPOCH_UNITS.iter().find(|(name, _)| Some(*name) == self.as_literal(unit))
        else {
            let mistake = Mistake::new(span.clone(), "`time` needs the unit of its count");
            return Err(mistake.help("write \"s\", \"ms\", \"us\" or \"ns\""));
        };
        let (count, instant) =
            (self.coerce(count, ScalarType::Number, span)?, ScalarType::Time(TimeKind::Instant));
        let exact = self.reread(count, ReadAs::Epoch(unit), instant);
        Ok(exact.unwrap_or_else(|| {
            Typed::new(self.graph.apply_to_times(TimeOp::Epoch(unit), &[count.id]), instant)
        }))
    }

    fn leading_number(&mut self, value: Typed, span: &TextRange) -> Lowered {
        if let Some(column) = self.reread(value, ReadAs::LeadingNumber, ScalarType::Number) {
            return Ok(column);
        }
        if value.scalar_type != ScalarType::Text {
            return self.coerce(value, ScalarType::Number, span);
        }
        match self.as_given(value).cloned() {
            Some(text) => Ok(self.given(Given::NumberIn(text.into()), ScalarType::Number)),
            None => Err(Mistake::new(
                span.clone(),
                "`number` takes a column by its name, a setting or a field of the path",
            )
            .help("put it innermost, as in first(number(power))")),
        }
    }

    fn series(&mut self, series: Series, value: Typed, scope: &Scope, span: &TextRange) -> Lowered {
        let value =
            if series.selects() { value } else { self.coerce(value, ScalarType::Number, span)? };
        Ok(Typed {
            id: self.graph.add(Node::Series { series, value: value.id, keep: scope.keep }),
            ..value
        })
    }

    /// A series whose second argument is its length in rows, which must be `least` or more.
    fn over_rows(
        &mut self,
        series: fn(usize) -> Series,
        least: usize,
        arguments: &[Typed],
        scope: &Scope,
        span: &TextRange,
    ) -> Lowered {
        let rows = self.row_count(arguments[1], least, span)?;
        self.series(series(rows), arguments[0], scope, span)
    }

    fn whole(
        &mut self,
        measure: Measure,
        value: Typed,
        scope: &Scope,
        span: &TextRange,
    ) -> Lowered {
        let value = match measure {
            Measure::Missing => {
                let is_missing = self.rowwise(Op::IsNan, &[value], span)?;
                return self.whole(Measure::Merged(Merged::Sum), is_missing, scope, span);
            }
            Measure::Count | Measure::Merged(Merged::First | Merged::Last) => value,
            Measure::Merged(Merged::Min | Merged::Max) => self.ordered(value, span)?,
            _ => self.coerce(value, ScalarType::Number, span)?,
        };
        let values = self.graph.masked(value.id, scope.keep);
        let (argument, source) = match (measure, scope.axis) {
            (Measure::Spectral(_), _) => {
                let one = self.graph.constant(1.0);
                (TermArgument::Signal { values, kept: self.graph.masked(one, scope.keep) }, value)
            }
            _ if !Needs::of([measure]).axis() => (TermArgument::Values(values), value),
            (_, Some(axis)) => {
                (TermArgument::Points { values, axis: axis.id, is_time: axis.is_time() }, axis)
            }
            (_, None) => {
                return Err(Mistake::new(
                    span.clone(),
                    "this is measured against the axis, so the axis cannot use it",
                ));
            }
        };
        let id = self.graph.add(Node::Whole(measure, argument));
        if self.graph.pass(id) > MAX_TERM_DEPTH {
            let message = format!("whole-file terms nest past the limit of {MAX_TERM_DEPTH}");
            return Err(Mistake::new(span.clone(), message));
        }
        Ok(if measure.selects() { Typed { id, ..source } } else { Typed::number(id) })
    }

    fn band(&self, low: Typed, high: Typed, span: &TextRange) -> Result<Measure, Mistake> {
        let hertz = |end: Typed| self.as_decimal(end.id).map(|decimal| decimal.times(1));
        let mistake = |message| Mistake::new(span.clone(), message);
        match hertz(low).zip(hertz(high)).filter(|&(low, high)| 0.0 <= low && low <= high) {
            None => {
                Err(mistake("a band's ends must be constants in Hz, the lower first".to_owned()))
            }
            Some((low, _)) if low > self.rate / 2.0 => Err(mistake(format!(
                "this band lies above half the sample rate of {} Hz",
                self.rate
            ))
            .help(message!("give the true one with {}", OptionName::Rate))),
            Some((low, high)) => Ok(Measure::Spectral(Spectral::Band(low, high))),
        }
    }

    fn row_count(&self, count: Typed, least: usize, span: &TextRange) -> Result<usize, Mistake> {
        let mistake =
            Mistake::new(span.clone(), format!("n must be a whole number, {least} or more"));
        match self.graph.as_constant(count.id).filter(|_| !count.is_time()) {
            Some(n) if n >= least as f64 && n.fract() == 0.0 => Ok(n as usize),
            Some(n) => Err(mistake.help(format!("here it is {n:?}"))),
            None => Err(mistake
                .help(message!("it may use numbers and {}, but not the data", OptionName::Param))),
        }
    }
}
