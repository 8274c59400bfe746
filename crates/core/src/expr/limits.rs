//! What an expression may ask for. `docs/reference/limits.md` lists the same numbers.

/// The longest source of one expression.
pub const MAX_EXPRESSION_BYTES: usize = 4096;
/// How deep the operators, calls and brackets of one expression may nest.
pub const MAX_EXPRESSION_DEPTH: usize = 48;
/// How many expressions one template may hold.
pub const MAX_EXPRESSIONS: usize = 2000;
/// The work of rendering one template, or testing one predicate, for one cluster. A unit is one
/// step, one value handled, or 16 bytes of text.
pub const MAX_COST: usize = 1_000_000;
/// The longest regular expression.
pub const MAX_PATTERN_BYTES: usize = 1024;
/// The largest rendered or patched value, counted as JSON, and the longest text on the way to it.
pub const MAX_OUTPUT_BYTES: usize = 2 << 20;
/// How deep the lists and maps of a template, a result or a patched manifest may nest.
pub const MAX_VALUE_DEPTH: usize = 100;
/// How many operations one JSON patch may have.
pub const MAX_PATCH_OPERATIONS: usize = 1000;
/// The longest error message.
pub const MAX_MESSAGE_BYTES: usize = 400;
