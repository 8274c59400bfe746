//! The testbed's own promises.

mod cleanup;
mod proxy;
mod reset;
