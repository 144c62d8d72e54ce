//! The kinds of problem.

use strum::{EnumString, IntoStaticStr};

/// What sort of thing happened. Problems of one kind on many files are shown together.
///
/// States store a kind by its name, so a name must keep its meaning. A kind of the form "A or B"
/// says that the text could be read either way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString, IntoStaticStr)]
pub(crate) enum ProblemKind {
    // Finding and reading a file.
    #[strum(serialize = "changed")]
    Changed,
    #[strum(serialize = "failed check")]
    FailedCheck,
    #[strum(serialize = "archive")]
    Archive,
    #[strum(serialize = "empty archive")]
    EmptyArchive,
    #[strum(serialize = "nested archive")]
    NestedArchive,
    #[strum(serialize = "repeated member")]
    RepeatedMember,
    #[strum(serialize = "link")]
    Link,
    #[strum(serialize = "loop")]
    Loop,
    #[strum(serialize = "special")]
    Special,
    #[strum(serialize = "unreadable")]
    Unreadable,
    #[strum(serialize = "unreadable folder")]
    UnreadableFolder,
    #[strum(serialize = "unreadable archive")]
    UnreadableArchive,
    #[strum(serialize = "unsettled")]
    Unsettled,
    #[strum(serialize = "not data")]
    NotData,

    // Making a table of its text.
    #[strum(serialize = "bad line")]
    BadLine,
    #[strum(serialize = "comment or row")]
    CommentOrRow,
    #[strum(serialize = "cut short")]
    CutShort,
    #[strum(serialize = "decimal comma or delimiter")]
    DecimalCommaOrDelimiter,
    #[strum(serialize = "decimal comma or thousands")]
    DecimalCommaOrThousands,
    #[strum(serialize = "blanks or thousands")]
    BlanksOrThousands,
    #[strum(serialize = "declared missing")]
    DeclaredMissing,
    #[strum(serialize = "empty rows")]
    EmptyRows,
    #[strum(serialize = "footer")]
    Footer,
    #[strum(serialize = "footer or row")]
    FooterOrRow,
    #[strum(serialize = "limit")]
    Limit,
    #[strum(serialize = "metadata")]
    Metadata,
    #[strum(serialize = "name encoding")]
    NameEncoding,
    #[strum(serialize = "names or row")]
    NamesOrRow,
    #[strum(serialize = "names or row numbers")]
    NamesOrRowNumbers,
    #[strum(serialize = "packed rows")]
    PackedRows,
    #[strum(serialize = "preamble")]
    Preamble,
    #[strum(serialize = "preamble or row")]
    PreambleOrRow,
    #[strum(serialize = "repeated header")]
    RepeatedHeader,
    #[strum(serialize = "rounded integers")]
    RoundedIntegers,
    #[strum(serialize = "sentinel")]
    Sentinel,
    #[strum(serialize = "skipped lines")]
    SkippedLines,
    #[strum(serialize = "table in preamble")]
    TableInPreamble,
    #[strum(serialize = "tables")]
    Tables,
    #[strum(serialize = "text column")]
    TextColumn,
    #[strum(serialize = "title or row")]
    TitleOrRow,
    #[strum(serialize = "totals row")]
    TotalsRow,
    #[strum(serialize = "unused names")]
    UnusedNames,
    #[strum(serialize = "wrapped rows")]
    WrappedRows,

    // Finding its columns, and matching them with those of other files.
    #[strum(serialize = "column")]
    Column,
    #[strum(serialize = "setting")]
    Setting,
    #[strum(serialize = "path")]
    Path,
    #[strum(serialize = "axis")]
    Axis,
    #[strum(serialize = "no segment")]
    NoSegment,
    #[strum(serialize = "mixed segment")]
    MixedSegment,
    #[strum(serialize = "gappy segment")]
    GappySegment,
    #[strum(serialize = "other frequencies")]
    OtherFrequencies,
    #[strum(serialize = "all missing")]
    AllMissing,
    #[strum(serialize = "text encoding")]
    TextEncoding,
    #[strum(serialize = "other type")]
    OtherType,
    #[strum(serialize = "mixed headers")]
    MixedHeaders,
    #[strum(serialize = "split by name")]
    SplitByName,
    #[strum(serialize = "other columns")]
    OtherColumns,
    #[strum(serialize = "other length")]
    OtherLength,
    #[strum(serialize = "output name")]
    OutputName,
    #[strum(serialize = "repeated name")]
    RepeatedName,

    // The job as a whole.
    #[strum(serialize = "device")]
    Device,
    #[strum(serialize = "engine")]
    Engine,
    #[strum(serialize = "not converged")]
    NotConverged,
    #[strum(serialize = "old shard")]
    OldShard,
    #[strum(serialize = "state")]
    State,
}
