//! What one compiled spec comes to on each of its clusters.

pub(super) mod context;
pub(super) mod dependencies;
pub(super) mod gateway;
pub(super) mod intent;
pub(super) mod placeholders;
pub(super) mod protection;
pub(super) mod render;
pub(super) mod results;
pub(super) mod room;
pub(super) mod variants;
