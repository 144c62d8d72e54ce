//! One pass as straight-line steps over a few reusable registers.

use std::collections::HashMap;

use super::graph::{Graph, Id, Node};
use super::series::Series;
use crate::math::Op;

/// A list in which an entry that uses `each` stands for one item a column, and any other for one.
#[derive(Clone, Copy, Debug, Default)]
pub struct Layout {
    single: usize,
    repeated: usize,
}

impl Layout {
    pub fn push(&mut self, repeats: bool) -> Place {
        let place = Place { before: *self, repeats };
        *if repeats { &mut self.repeated } else { &mut self.single } += 1;
        place
    }

    /// The number of items when `each` stands for `columns` columns.
    pub fn len(self, columns: usize) -> usize {
        self.single + self.repeated * columns
    }

    /// The inverse of `len`.
    pub fn columns(self, len: usize) -> usize {
        (len - self.single).checked_div(self.repeated).unwrap_or(0)
    }
}

/// An entry of a `Layout`.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    before: Layout,
    pub repeats: bool,
}

impl Place {
    /// The entry's item for one of `columns` columns.
    pub fn index(self, column: usize, columns: usize) -> usize {
        self.before.len(columns) + if self.repeats { column } else { 0 }
    }

    /// The number of items that the entry stands for.
    pub fn count(self, columns: usize) -> usize {
        if self.repeats { columns } else { 1 }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Source {
    Constant(f64),
    Input(usize),
    Each,
    Register(usize),
    /// A whole-file term from an earlier pass.
    Term(Place),
}

#[derive(Debug)]
pub enum Action {
    Copy,
    Row,
    Apply(Op),
    /// Reads the values and perhaps a condition. The place is that of its running state.
    Series(Place),
}

#[derive(Clone, Copy, Debug)]
pub enum Target {
    Register(usize),
    Result(Place),
}

#[derive(Debug)]
pub struct Step {
    pub action: Action,
    pub sources: Vec<Source>,
    pub target: Target,
}

#[derive(Debug, Default)]
pub struct Plan {
    /// Run first, once for a tile of rows.
    pub shared: Vec<Step>,
    /// Then run on that tile for every column that `each` stands for.
    pub repeated: Vec<Step>,
    pub registers: usize,
    pub results: Layout,
    /// Where each root is among the results.
    pub roots: Vec<Place>,
    /// In the order of their states.
    pub series: Vec<(Series, Place)>,
}

impl Plan {
    /// Computes `roots`, given the places of the whole-file terms that they use.
    pub fn new(graph: &Graph, roots: &[Id], terms: &HashMap<Id, Place>) -> Self {
        let nodes = graph.within_pass(roots);
        let mut builder = Builder {
            graph,
            terms,
            plan: Self::default(),
            states: Layout::default(),
            results: HashMap::new(),
            readers: HashMap::new(),
            registers: HashMap::new(),
            free: Vec::new(),
        };
        for &root in roots {
            let place = builder.plan.results.push(graph.repeats(root));
            builder.plan.roots.push(place);
            builder.results.entry(root).or_default().push(place);
        }
        for operand in nodes.iter().flat_map(|&id| graph.node(id).operands()) {
            *builder.readers.entry(operand).or_default() += 1;
        }
        let (repeated, shared): (Vec<Id>, _) = nodes.iter().partition(|&&id| graph.repeats(id));
        shared.into_iter().chain(repeated).for_each(|id| builder.schedule(id));
        builder.plan
    }

    /// The rows to compute at a time, so that the registers stay in the first-level cache.
    pub fn tile_rows(&self) -> usize {
        const CACHED_VALUES: usize = 2048;
        match CACHED_VALUES.checked_div(self.registers) {
            Some(rows) => rows.clamp(128, 1024) / 64 * 64,
            None => usize::MAX,
        }
    }
}

struct Builder<'a> {
    graph: &'a Graph,
    terms: &'a HashMap<Id, Place>,
    plan: Plan,
    states: Layout,
    results: HashMap<Id, Vec<Place>>,
    /// How many reads of each node are still to be scheduled.
    readers: HashMap<Id, usize>,
    registers: HashMap<Id, usize>,
    free: Vec<usize>,
}

impl Builder<'_> {
    fn schedule(&mut self, id: Id) {
        let mut results = self.results.remove(&id).unwrap_or_default();
        if let Some(action) = self.action(id) {
            let operands = self.graph.node(id).operands();
            // The target is chosen before the operands are released, so it is none of them.
            let target = if results.len() == 1 && !self.readers.contains_key(&id) {
                Target::Result(results.remove(0))
            } else {
                Target::Register(self.allocate(id))
            };
            self.push(id, action, &operands, target);
            operands.into_iter().for_each(|operand| self.release(operand, id));
        }
        for place in results {
            self.push(id, Action::Copy, &[id], Target::Result(place));
        }
    }

    /// `None` for a node that can be read where it is.
    fn action(&mut self, id: Id) -> Option<Action> {
        match *self.graph.node(id) {
            Node::Row => Some(Action::Row),
            Node::Apply(op, _) => Some(Action::Apply(op)),
            Node::Series { series, .. } => {
                let place = self.states.push(self.graph.repeats(id));
                self.plan.series.push((series, place));
                Some(Action::Series(place))
            }
            Node::Constant(_) | Node::Input(_) | Node::Each | Node::Whole(..) => None,
        }
    }

    fn source(&self, id: Id) -> Source {
        match *self.graph.node(id) {
            Node::Constant(bits) => Source::Constant(f64::from_bits(bits)),
            Node::Input(slot) => Source::Input(slot),
            Node::Each => Source::Each,
            Node::Whole(..) => Source::Term(self.terms[&id]),
            Node::Row | Node::Apply(..) | Node::Series { .. } => {
                Source::Register(self.registers[&id])
            }
        }
    }

    fn push(&mut self, id: Id, action: Action, operands: &[Id], target: Target) {
        let sources = operands.iter().map(|&operand| self.source(operand)).collect();
        let plan = &mut self.plan;
        let steps = if self.graph.repeats(id) { &mut plan.repeated } else { &mut plan.shared };
        steps.push(Step { action, sources, target });
    }

    fn allocate(&mut self, id: Id) -> usize {
        let register = self.free.pop().unwrap_or(self.plan.registers);
        self.plan.registers = self.plan.registers.max(register + 1);
        self.registers.insert(id, register);
        register
    }

    fn release(&mut self, operand: Id, reader: Id) {
        // The next column will read a shared value again.
        if self.graph.repeats(reader) && !self.graph.repeats(operand) {
            return;
        }
        let readers = self.readers.entry(operand).and_modify(|readers| *readers -= 1).or_default();
        if *readers == 0 {
            self.free.extend(self.registers.remove(&operand));
        }
    }
}
