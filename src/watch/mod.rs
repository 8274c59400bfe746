//! Reading from API servers: which kinds they serve, and watches that outlive faults.

mod backoff;
mod discovery;
mod document;
mod feed;
mod lines;
mod page;
mod signals;
mod stream;

pub use backoff::Backoff;
pub(crate) use backoff::doubling;
pub use discovery::{Served, discover, metadata_suffices};
pub use document::Document;
pub use feed::Event;
pub use page::Page;
pub(crate) use page::{ENDLESS, Pager};
pub use signals::{Signals, Versions};
pub use stream::Watch;
