//! Specs and classes, checked and with their expressions compiled. This happens once for each generation.

pub(super) mod class;
pub(super) mod class_cache;
pub(super) mod compiled_spec;
pub(super) mod entries;
pub(super) mod manifest;
pub(super) mod part;
pub(super) mod request;
pub(super) mod spec;
pub(super) mod values;
