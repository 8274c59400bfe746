//! The promises of the testbed itself.

mod cleanup;
mod proxy;
mod reset;
