//! `${{ CEL }}` in a spec, and the model and patches that go with it. Pure.
//!
//! Compile a [`Template`] or a [`Predicate`] once for each generation, build [`Globals`] once for
//! each plan, and take a [`Scope`] from it for each cluster.
//!
//! The `cel` crate parses and evaluates, but it has no cost limit and walks maps in hash order.
//! So each parsed expression is rewritten (`instrument`) to call hooks (`meter`) that charge for
//! the work and sort map keys. Cost is counted, not timed: the same input passes or fails
//! everywhere, and the operator and the offline commands agree.

mod convert;
mod dropped;
mod error;
mod excerpt;
mod functions;
mod instrument;
pub mod limits;
mod meter;
pub mod model;
pub mod patch;
mod program;
mod reads;
mod scan;
mod scope;
mod strategic;
mod template;
#[cfg(test)]
mod tests;

pub use error::ExprError;
pub use excerpt::ModelPaths;
pub use program::{ObjectPredicate, Predicate};
pub use reads::Reads;
pub(crate) use scope::FixedModel;
pub use scope::{Globals, Scope};
pub use template::Template;
