//! What one compiled spec comes to on each of its clusters.

pub(super) mod context;
pub(super) mod dependencies;
pub(super) mod evaluated_spec;
pub(super) mod gateway;
pub(super) mod output_limit;
pub(super) mod placeholders;
pub(super) mod protection;
pub(super) mod render;
pub(super) mod results;
pub(super) mod revision_groups;
