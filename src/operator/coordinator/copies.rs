//! Keeps a Platform's list of copies in a ConfigMap of the operator's namespace. It has a task of its own, so that no
//! revocation waits for it.
