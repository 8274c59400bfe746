//! Chandler supplies a fleet of Kubernetes clusters from one provisioner.
