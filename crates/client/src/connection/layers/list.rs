//! Guards the lists of kube-runtime's `watcher`, which would follow `continue` for ever, and buffer any field of a page.

use chandler_core::object::{Cause, Failure};
use http_body_util::{BodyExt, Either};
use kube::client::Body;
use serde::Deserialize;
use serde_json::{json, value::RawValue};

use super::{Answer, Guard, RequestInfo, body::BoundedBody};
use crate::{BoundedJson, Page, watch::scope};

/// For what a page has beside `metadata` and `items`. An API server adds only `kind` and `apiVersion`.
const MAX_OTHER_BYTES: usize = 64 << 10;

/// The watcher shows no event between two pages, so only a layer can count them.
#[derive(Clone)]
pub struct ListLimit;

impl Guard<BoundedBody> for ListLimit {
    type Body = Either<BoundedBody, Body>;

    async fn around(
        self,
        request: RequestInfo,
        answer: impl Future<Output = Answer<BoundedBody>> + Send,
    ) -> Answer<Self::Body> {
        if request.has(|it| it.starts_with("continue=")) {
            scope::turn_page()?;
        }
        // The watcher takes an empty version from a bookmark. It would watch from the present, and miss deletions.
        if request.is_watch() && request.has(|it| it == "resourceVersion=") {
            return Err(Failure::new(Cause::Gone, "a bookmark has no resourceVersion to watch from").into());
        }
        let response = answer.await?;
        if !(request.is_page() && scope::is_entered()) {
            return Ok(response.map(Either::Left));
        }
        let (head, body) = response.into_parts();
        let mut text = body.collect().await?.to_bytes();
        if scope::skips_list() {
            let page = Page::read(BoundedJson::parse(&String::from_utf8_lossy(&text))?)?;
            text = json!({ "metadata": { "resourceVersion": page.version }, "items": [] }).to_string().into();
        } else if text.len() > MAX_OTHER_BYTES && other_bytes(&text)? > MAX_OTHER_BYTES {
            return Err(Failure::undecodable().into());
        }
        Ok(http::Response::from_parts(head, Either::Right(text.into())))
    }
}

/// How much of a page kube would buffer outside the parse budget.
fn other_bytes(page: &[u8]) -> Result<usize, Failure> {
    #[derive(Deserialize)]
    struct Known<'a> {
        #[serde(borrow)]
        metadata: Option<&'a RawValue>,
        #[serde(borrow)]
        items: Option<&'a RawValue>,
    }

    let Known { metadata, items } = serde_json::from_slice(page).map_err(|_| Failure::undecodable())?;
    Ok(page.len() - [metadata, items].iter().flatten().map(|it| it.get().len()).sum::<usize>())
}
