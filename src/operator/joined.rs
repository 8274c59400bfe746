//! Keeps each Platform's notes of the clusters that have joined it up to date. `inputs/joined.rs` says what they are for.
