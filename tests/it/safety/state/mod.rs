//! An undo, a restore and an uninstall do no harm.
