//! A team gets nothing of another's, and its faults stay with it.
