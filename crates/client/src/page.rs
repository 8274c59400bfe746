//! One page of a list.

use chandler_core::{
    json::{ObjectExt, or_default, view},
    object::{Cause, Failure},
};
use kube::{Client, api::ListParams, core::Request};
use serde::Deserialize;
use serde_json::Value;

use crate::request;

pub struct Page {
    pub items: Vec<Value>,
    /// What to ask for the next page with; `None` on the last.
    pub next: Option<String>,
    pub version: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Position {
    #[serde(deserialize_with = "or_default")]
    r#continue: Option<String>,
    #[serde(deserialize_with = "or_default")]
    resource_version: Option<String>,
}

const MAX_OBJECTS: usize = 500_000;
/// A real server fills its pages, even under a selector.
const MAX_EMPTY_PAGES: usize = 100;

/// How far a list has got.
#[derive(Default)]
pub(crate) struct ListProgress {
    objects: usize,
    empty_pages: usize,
}

impl ListProgress {
    /// Counts a page that is not the last. Fails if the list has gone on for too long.
    pub fn turn_page(&mut self, objects_on_page: usize) -> Result<(), Failure> {
        self.objects += objects_on_page;
        self.empty_pages += usize::from(objects_on_page == 0);
        let Self { objects, empty_pages } = *self;
        if objects > MAX_OBJECTS || empty_pages > MAX_EMPTY_PAGES {
            return Err(Failure::new(
                Cause::EndlessList,
                format!("the list does not end after {objects} objects and {empty_pages} empty pages"),
            ));
        }
        Ok(())
    }
}

/// The size to try next, if a page of this size failed for being too large.
pub(crate) fn smaller_page(size: Option<u32>, failure: &Failure) -> Option<u32> {
    size.filter(|size| *size > 1 && failure.cause == Cause::TooLarge).map(|size| size.div_ceil(5))
}

/// Reads one list page by page. The server is trusted neither to keep its pages small nor to run out of them.
pub struct Pager {
    params: ListParams,
    progress: ListProgress,
}

impl Pager {
    pub fn new(params: ListParams) -> Self {
        Self { params, progress: ListProgress::default() }
    }

    pub async fn next(&mut self, client: &Client, objects: &Request, metadata_only: bool) -> Result<Page, Failure> {
        let page = loop {
            let request = if metadata_only { objects.list_metadata(&self.params) } else { objects.list(&self.params) };
            match request::fetch(client, request).await {
                Ok(answer) => break Page::read(answer)?,
                Err(failure) => self.params.limit = Some(smaller_page(self.params.limit, &failure).ok_or(failure)?),
            }
        };
        if page.next.is_some() {
            self.progress.turn_page(page.items.len())?;
        }
        self.params.continue_token.clone_from(&page.next);
        Ok(page)
    }
}

impl Page {
    /// Taking some other answer for an empty list would make every object look deleted.
    pub fn read(mut answer: Value) -> Result<Self, Failure> {
        let items = match answer.get_mut("items").map(Value::take) {
            Some(Value::Array(items)) => items,
            Some(Value::Null) => Vec::new(),
            _ => return Err(Failure::new(Cause::Undecodable, "the answer is not a list")),
        };
        let Position { r#continue, resource_version } = view(answer.metadata());
        let given = |text: Option<String>| text.filter(|it| !it.is_empty());
        Ok(Self { items, next: given(r#continue), version: given(resource_version) })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_odd_field_does_not_make_a_page_the_last() {
        let metadata = json!({ "continue": "more", "remainingItemCount": "5", "resourceVersion": 7 });
        assert_eq!(Page::read(json!({ "metadata": metadata, "items": [] })).unwrap().next.as_deref(), Some("more"));
    }
}
