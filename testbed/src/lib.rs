//! Real Kubernetes control planes on loopback.
