//! Rows that may begin a table, and the rules that say whether they do.

use super::{Relation, RowRun, TableStart};
use crate::text::rule::Rule;

/// Without a title, a change of width begins a table only between runs of so many rows.
pub(super) const UNTITLED_ROWS: u64 = 3;
/// A change of width that lasts so many rows need not be followed to its end.
const LASTING_ROWS: u64 = 1000;

/// What stands directly above a run of rows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Overhead {
    /// Rows of another width.
    Rows,
    /// Text or comments, whose words may happen to fit the columns.
    Title,
    /// A line of text with a name for each column, or names that the format declares.
    Header,
}

/// Rows that may begin a table.
#[derive(Debug)]
pub(in crate::text) struct Candidate {
    pub(super) run: RowRun,
    pub(super) start: TableStart,
    pub(super) overhead: Overhead,
    /// Whether none of its rows has a fraction, as none of a mesh's faces does.
    pub(super) is_integers: bool,
    /// These compare it with the table before, and are false if there is none.
    pub(super) has_same_width: bool,
    pub(super) shares_names: bool,
    pub(super) follows_even_rows: bool,
    pub(super) is_unlike_unnamed_rows: bool,
    /// Whether text or the end of the file has come after its rows.
    pub(super) has_ended: bool,
}

impl Candidate {
    fn is(&self, relation: Relation) -> Option<()> {
        (self.start.relation == relation).then_some(())
    }
}

type TableRule = Rule<fn(&Candidate) -> Option<()>>;

pub(in crate::text) const NEXT_TABLE: &[TableRule] = &[
    Rule {
        name: "same-names",
        says: "tables with the same names are read as one, and the titles between them passed over",
        example: ("Run 1\nt v\n0 1.5\n1 2.5\nRun 2\nt v\n2 3.5\n", "t: 0 1 2 | v: 1.5 2.5 3.5"),
        apply: |next| next.is(Relation::SameNames),
    },
    Rule {
        name: "same-subtitle",
        says: "so are those under a subtitle such as ZONE T=2, if one like it follows the names",
        example: ("t,v\nStep R=1\n0,1.5\n1,2.5\nStep R=2\n0,3.5\n", "t: 0 1 0 | v: 1.5 2.5 3.5"),
        apply: |next| next.is(Relation::SameSubtitle),
    },
    Rule {
        name: "changed-units",
        says: "the same names above other units begin another table",
        example: ("# t v\n# s V\n0 1.5\n1 2.5\n# t v\n# s mV\n2 3.5\n", "fails table 1"),
        apply: |next| next.is(Relation::OtherUnits),
    },
    Rule {
        name: "changed-mark",
        says: "so does another missing mark, if it comes with the names or the first table has one too",
        example: ("# nodata = -9\n1.5\n-9\n# nodata = -7\n-7\n2.5\n", "fails table 1"),
        apply: |next| next.is(Relation::OtherMarks),
    },
    Rule {
        name: "changed-names",
        says: "a header or comment that has some of the names, but differs, begins another table",
        example: ("# t a b\n0 1.5 2\n1 2.5 3\n# t b a\n2 4 3.5\n", "fails table 1"),
        apply: |next| next.shares_names.then_some(()),
    },
    Rule {
        name: "names-or-remark",
        says: "where a comment has the names, a later one like it with all other names draws a warning",
        example: (
            "# x sin\n0 1.5\n\n# freq gain\n1 2.5\n",
            "x: 0 1 | sin: 1.5 2.5; warns table all",
        ),
        apply: |next| next.is(Relation::MaybeRenamed),
    },
    Rule {
        name: "new-header",
        says: "a header above two or more rows begins another table",
        example: ("t,v\n0,1.5\n1,2.5\nf,gain\n10,3.5\n20,4.5\n", "fails table 1"),
        apply: |next| (next.overhead == Overhead::Header && next.run.rows > 1).then_some(()),
    },
    Rule {
        name: "title-and-width",
        says: "a title above two or more rows of another width begins another table",
        example: ("0 1.5\n1 2.5\n# faces\n1 2 3\n2 3 4\n", "fails table 2"),
        apply: |next| {
            let is_titled = next.overhead != Overhead::Rows;
            (is_titled && !next.has_same_width && next.run.rows > 1).then_some(())
        },
    },
    Rule {
        name: "lasting-width",
        says: "so does a change of width that is never undone, to integers or, without names, by two fields",
        example: (".5 1\n1 2\n2 3\n1 2 3\n2 3 4\n3 4 5\n", "fails table 2"),
        apply: |next| {
            let least = if next.has_ended { UNTITLED_ROWS } else { LASTING_ROWS };
            let is_unlike = next.is_integers || next.is_unlike_unnamed_rows;
            (next.follows_even_rows && is_unlike && next.run.rows >= least).then_some(())
        },
    },
];
