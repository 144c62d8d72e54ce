//! Turns the part of the graph that one pass needs into straight-line steps over registers.
//!
//! A register holds a tile of rows, and is used again once its value has no more readers. A plan
//! suits any file, so it keeps its results, series and terms at places that become indices only
//! when it is known how many columns `each` stands for.

use std::collections::{BTreeSet, HashMap};

use super::graph::{Graph, Id, Node};
use super::series::Series;
use super::times::TimeOp;
use crate::math::Op;

/// The size of a list in which an entry that uses `each` has an item for every column, and any
/// other entry has one item.
#[derive(Clone, Copy, Debug, Default)]
pub struct RepeatedList {
    single: usize,
    repeated: usize,
}

impl RepeatedList {
    pub fn push(&mut self, repeats: bool) -> ListPlace {
        let place = ListPlace { before: *self, repeats };
        if repeats {
            self.repeated += 1;
        } else {
            self.single += 1;
        }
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

/// An entry of a `RepeatedList`.
#[derive(Clone, Copy, Debug)]
pub struct ListPlace {
    before: RepeatedList,
    pub repeats: bool,
}

impl ListPlace {
    /// The entry's item for one of `columns` columns.
    pub fn index(self, column: usize, columns: usize) -> usize {
        self.before.len(columns) + if self.repeats { column } else { 0 }
    }

    /// The number of items that the entry stands for.
    pub fn count(self, columns: usize) -> usize {
        if self.repeats { columns } else { 1 }
    }
}

/// Where a program's whole-file terms are among a file's. The file's constants come first, and then
/// the terms that do not use `each`. Those that do follow, once for each column, so a place does
/// not depend on the file.
#[derive(Debug)]
pub struct TermPlaces {
    places: HashMap<Id, TermPlace>,
    list: RepeatedList,
}

impl TermPlaces {
    /// Places the terms among `nodes`, after so many constants.
    pub fn new(graph: &Graph, nodes: &BTreeSet<Id>, constants: usize) -> Self {
        let terms = nodes.iter().filter(|&&id| matches!(graph.node(id), Node::Whole(..)));
        let (repeated, single): (Vec<Id>, Vec<Id>) = terms.partition(|&&id| graph.repeats(id));
        let place = |(first, &id)| {
            (id, TermPlace { first, stride: if graph.repeats(id) { repeated.len() } else { 0 } })
        };
        Self {
            places: (constants..).zip(single.iter().chain(&repeated)).map(place).collect(),
            list: RepeatedList { single: constants + single.len(), repeated: repeated.len() },
        }
    }

    pub fn of(&self, term: Id) -> TermPlace {
        self.places[&term]
    }

    /// The number of values when `each` stands for `columns` columns.
    pub fn len(&self, columns: usize) -> usize {
        self.list.len(columns)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct TermPlace {
    pub first: usize,
    /// The distance from one column's value to the next. It is 0 if the term does not use `each`.
    pub stride: usize,
}

impl TermPlace {
    pub fn of_constant(index: usize) -> Self {
        Self { first: index, stride: 0 }
    }

    /// The index of the term's value for one of the columns that `each` stands for.
    pub fn index(self, member: usize) -> usize {
        self.first + member * self.stride
    }
}

#[derive(Clone, Copy, Debug)]
pub enum StepInput {
    Constant(f64),
    Input(usize),
    Each,
    Register(usize),
    /// A constant of the file, or a whole-file term from an earlier pass.
    Term(TermPlace),
}

#[derive(Debug)]
pub enum Action {
    Copy,
    Row,
    Apply(Op),
    Time(TimeOp),
    /// Advances the series whose state is at this place. It reads values and perhaps a condition.
    Series(ListPlace),
}

#[derive(Clone, Copy, Debug)]
pub enum StepOutput {
    Register(usize),
    Result(ListPlace),
}

#[derive(Debug)]
pub struct PlanStep {
    pub action: Action,
    pub sources: Vec<StepInput>,
    pub target: StepOutput,
}

#[derive(Debug, Default)]
pub struct PassPlan {
    /// These steps run first, once for each tile of rows.
    pub shared: Vec<PlanStep>,
    /// These then run on that tile, for every column that `each` stands for.
    pub repeated: Vec<PlanStep>,
    pub registers: usize,
    pub results: RepeatedList,
    /// Where each root is among the results.
    pub roots: Vec<ListPlace>,
    /// The series that the steps advance, in the order of their states.
    pub series: Vec<(Series, ListPlace)>,
}

impl PassPlan {
    /// A plan that computes `roots`, given the places of the whole-file terms that they use.
    pub fn new(graph: &Graph, roots: &[Id], terms: &TermPlaces) -> Self {
        let nodes = graph.within_pass(roots);
        let mut builder = PlanBuilder {
            graph,
            terms,
            plan: Self::default(),
            states: RepeatedList::default(),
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

    /// The input slots that the steps read.
    pub fn slots_read(&self) -> BTreeSet<usize> {
        let sources = self.shared.iter().chain(&self.repeated).flat_map(|step| &step.sources);
        sources
            .filter_map(|source| match *source {
                StepInput::Input(slot) => Some(slot),
                _ => None,
            })
            .collect()
    }

    /// The memory that the windows of its series take, when `each` stands for `columns` columns.
    pub fn window_bytes(&self, columns: usize, rows: u64) -> u64 {
        let bytes = self
            .series
            .iter()
            .map(|(series, place)| series.bytes(rows).saturating_mul(place.count(columns) as u64));
        bytes.fold(0, u64::saturating_add)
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

struct PlanBuilder<'a> {
    graph: &'a Graph,
    terms: &'a TermPlaces,
    plan: PassPlan,
    states: RepeatedList,
    results: HashMap<Id, Vec<ListPlace>>,
    /// How many reads of each node are still to be scheduled.
    readers: HashMap<Id, usize>,
    registers: HashMap<Id, usize>,
    free: Vec<usize>,
}

impl PlanBuilder<'_> {
    fn schedule(&mut self, id: Id) {
        let mut results = self.results.remove(&id).unwrap_or_default();
        if let Some(action) = self.action(id) {
            let operands = self.graph.node(id).operands();
            // The target is chosen before the operands are released, so it is none of them.
            let target = if results.len() == 1 && !self.readers.contains_key(&id) {
                StepOutput::Result(results.remove(0))
            } else {
                StepOutput::Register(self.allocate(id))
            };
            self.push(id, action, &operands, target);
            operands.into_iter().for_each(|operand| self.release(operand, id));
        }
        for place in results {
            self.push(id, Action::Copy, &[id], StepOutput::Result(place));
        }
    }

    /// What computes a node, or `None` if it can be read where it is.
    fn action(&mut self, id: Id) -> Option<Action> {
        match *self.graph.node(id) {
            Node::Row => Some(Action::Row),
            Node::Apply(op, _) => Some(Action::Apply(op)),
            Node::Time(op, _) => Some(Action::Time(op)),
            Node::Series { series, .. } => {
                let place = self.states.push(self.graph.repeats(id));
                self.plan.series.push((series, place));
                Some(Action::Series(place))
            }
            Node::Constant(_) | Node::Input(_) | Node::Each | Node::Given(_) | Node::Whole(..) => {
                None
            }
        }
    }

    fn source(&self, id: Id) -> StepInput {
        match *self.graph.node(id) {
            Node::Constant(bits) => StepInput::Constant(f64::from_bits(bits)),
            Node::Input(slot) => StepInput::Input(slot),
            Node::Each => StepInput::Each,
            Node::Whole(..) => StepInput::Term(self.terms.of(id)),
            Node::Given(index) => StepInput::Term(TermPlace::of_constant(index)),
            Node::Row | Node::Apply(..) | Node::Time(..) | Node::Series { .. } => {
                StepInput::Register(self.registers[&id])
            }
        }
    }

    fn push(&mut self, id: Id, action: Action, operands: &[Id], target: StepOutput) {
        let sources = operands.iter().map(|&operand| self.source(operand)).collect();
        let plan = &mut self.plan;
        let steps = if self.graph.repeats(id) { &mut plan.repeated } else { &mut plan.shared };
        steps.push(PlanStep { action, sources, target });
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
