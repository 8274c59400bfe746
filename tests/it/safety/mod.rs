//! With no option set, no slip leaks a secret, deletes a volume or stops the rest of the fleet.

mod access;
mod deletion;
mod slips;
mod state;
mod teams;
