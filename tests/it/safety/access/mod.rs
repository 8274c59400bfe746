//! A member gets only what was meant for it, and loses it when that ends.
