//! A slip in a patch, a value or a source is held or refused, and no credential is shown.
