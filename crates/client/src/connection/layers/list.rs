//! Ends the lists of kube-runtime's `watcher`, which would follow `continue` for ever.

use http_body_util::{BodyExt, Either};
use kube::client::Body;
use serde_json::json;

use super::{Answer, Guard, RequestInfo, body::BoundedBody};
use crate::{BoundedJson, Page, watch::scope};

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
        let response = answer.await?;
        if !(request.is_page() && scope::skips_list()) {
            return Ok(response.map(Either::Left));
        }
        let (head, body) = response.into_parts();
        let page = Page::read(BoundedJson::parse(&String::from_utf8_lossy(&body.collect().await?.to_bytes()))?)?;
        let empty = json!({ "metadata": { "resourceVersion": page.version }, "items": [] });
        Ok(http::Response::from_parts(head, Either::Right(empty.to_string().into_bytes().into())))
    }
}
