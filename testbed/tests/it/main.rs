//! The promises of the testbed itself, and of the chart that it installs.

mod cleanup;
mod packaging;
mod proxy;
mod reset;
