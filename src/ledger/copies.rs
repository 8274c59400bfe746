//! Which cluster has which copy of a Secret, so that this is still known once the cluster has left. It is a stored
//! format: fields may be added, never changed.
//!
//! A cluster can leave while no operator runs, and then nothing says any more what was placed on it. So the list is
//! kept for members too.
