//! Converts a column of times by templates that it learns from the column's own tokens.

use super::Temporal;
use super::template::{LENGTHS, Template, TokenNumbers};
use crate::isa::Isa;

/// Enough for a month, a day and an hour of one or two digits each, with AM and PM.
const MOST_TEMPLATES: usize = 16;
/// Learning costs a few times as much as parsing. So after the first few tries, there is only one
/// in so many rows.
const FIRST_TRIES: usize = 8;
const ROWS_A_TRY: usize = 32;

/// Fills `out[row]` with what [`Temporal::parse`] gives for `token(row)`, which may still have its
/// quotes. The rows that it leaves to `parse` are pushed on `declined`, in order.
pub(crate) fn convert<'a>(
    isa: Isa,
    temporal: &Temporal,
    token: impl Fn(usize) -> &'a [u8],
    out: &mut [f64],
    declined: &mut Vec<u32>,
) {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = super::x86::HasAvx2::new(isa) {
        return isa.vectorised(
            #[inline(always)]
            || {
                convert_with(
                    #[inline(always)]
                    |template, token| super::x86::numbers(avx2, template, token),
                    temporal,
                    token,
                    out,
                    declined,
                )
            },
        );
    }
    isa.vectorised(|| convert_with(Template::numbers, temporal, token, out, declined));
}

#[inline(always)]
fn convert_with<'a>(
    numbers: impl Fn(&Template, &[u8]) -> Option<TokenNumbers>,
    temporal: &Temporal,
    token: impl Fn(usize) -> &'a [u8],
    out: &mut [f64],
    declined: &mut Vec<u32>,
) {
    let mut known = KnownTemplates::default();
    let mut current = 0;
    for (row, out) in out.iter_mut().enumerate() {
        let token = token(row);
        // The last row's template is tried first, then the others of this length, then a new one.
        let mut untried = None;
        let value = loop {
            if let Some(template) = known.templates.get_mut(current)
                && template.length == token.len()
                && let Some(numbers) = numbers(template, token)
            {
                break template.value(numbers);
            }
            let others =
                untried.get_or_insert_with(|| known.of_length(token.len()) & !(1 << current));
            if *others != 0 {
                current = others.trailing_zeros() as usize;
                *others &= *others - 1;
            } else if let Some(learnt) = known.learn(temporal, token, row) {
                current = learnt;
            } else {
                break None;
            }
        };
        match value {
            Some(value) => *out = value,
            None => declined.push(row as u32),
        }
    }
}

#[derive(Default)]
struct KnownTemplates {
    templates: Vec<Template>,
    /// The templates' lengths side by side, to be compared at once.
    lengths: [u8; MOST_TEMPLATES],
    tries: usize,
    learnt: usize,
}

impl KnownTemplates {
    /// A bit for each template of this length.
    #[inline(always)]
    fn of_length(&self, length: usize) -> u32 {
        if !LENGTHS.contains(&length) {
            return 0;
        }
        let bit = |index: usize| u32::from(self.lengths[index] == length as u8) << index;
        (0..MOST_TEMPLATES).fold(0, |bits, index| bits | bit(index))
    }

    /// Adds a template that `token` fits, in place of the oldest if need be, and gives its index.
    #[inline(never)]
    fn learn(&mut self, temporal: &Temporal, token: &[u8], row: usize) -> Option<usize> {
        if !LENGTHS.contains(&token.len()) || self.tries >= FIRST_TRIES + row / ROWS_A_TRY {
            return None;
        }
        self.tries += 1;
        let template = Template::learn(temporal, token)?;
        // A leap second does not fit its own template.
        template.numbers(token)?;
        let index = self.learnt % MOST_TEMPLATES;
        self.learnt += 1;
        self.lengths[index] = token.len() as u8;
        match self.templates.get_mut(index) {
            Some(oldest) => *oldest = template,
            None => self.templates.push(template),
        }
        Some(index)
    }
}
