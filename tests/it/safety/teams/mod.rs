//! A team gets nothing of another's, and its faults stay with it.

mod departed;
mod faults;
mod joined;
mod names;
mod onboarding;
mod secrets;
