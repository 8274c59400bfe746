//! The part of the Kubernetes API that the operator and the floor use on a workload cluster.

use std::{
    convert::Infallible,
    sync::atomic::{AtomicU64, Ordering},
    time::Duration,
};

use bytes::Bytes;
use futures::StreamExt;
use http::{Request, Response, header, request::Parts};
use http_body_util::{BodyExt, Full, StreamBody, combinators::UnsyncBoxBody};
use hyper::body::{Frame, Incoming};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{
    selector::Selector,
    store::{Address, Refusal, Store, View, show},
};

type Body = UnsyncBoxBody<Bytes, Infallible>;

const ESO: &str = "external-secrets.io";

/// To all servers, but for those that ask for this number.
static REQUESTS: AtomicU64 = AtomicU64::new(0);
static WRITES: AtomicU64 = AtomicU64::new(0);

pub async fn answer(stores: &[Mutex<Store>], request: Request<Incoming>) -> Response<Body> {
    let (head, body) = request.into_parts();
    let body = body.collect().await.map(|body| body.to_bytes()).unwrap_or_default();
    let (status, body) = match route(stores, &head, &body) {
        Ok(body) => (200, body),
        Err(refusal) => (refusal.0, whole(refusal.status())),
    };
    Response::builder()
        .status(status)
        .header(header::CONTENT_TYPE, "application/json")
        .body(body)
        .expect("a valid head")
}

fn route(stores: &[Mutex<Store>], head: &Parts, body: &[u8]) -> Result<Body, Refusal> {
    let unknown = || Refusal::not_found(head.uri.path());
    let segments: Vec<_> = head.uri.path().split('/').filter(|segment| !segment.is_empty()).collect();
    let (cluster, path) = segments.split_first().ok_or_else(unknown)?;
    let store = cluster.parse().ok().and_then(|index: usize| stores.get(index)).ok_or_else(unknown)?;
    match path {
        ["requests"] => return Ok(whole(REQUESTS.load(Ordering::Relaxed))),
        ["writes"] => return Ok(whole(WRITES.load(Ordering::Relaxed))),
        _ => WRITES.fetch_add((head.method != "GET").into(), Ordering::Relaxed),
    };
    REQUESTS.fetch_add(1, Ordering::Relaxed);
    let rest = match path {
        ["version"] => return Ok(whole(json!({ "major": "1", "minor": "34", "gitVersion": "v1.34.0-simulated" }))),
        ["api" | "apis"] => return Ok(whole(json!({ "kind": "APIGroupDiscoveryList", "items": [] }))),
        ["api", "v1"] => {
            let resources = [json!({ "name": "configmaps", "kind": "ConfigMap", "namespaced": true })];
            return Ok(whole(json!({ "groupVersion": "v1", "resources": resources })));
        }
        ["apis", ESO] => {
            let version = json!({ "groupVersion": format!("{ESO}/v1"), "version": "v1" });
            return Ok(whole(json!({ "name": ESO, "versions": [version], "preferredVersion": version })));
        }
        ["apis", ESO, "v1"] => {
            let resources = [("secretstores", "SecretStore"), ("externalsecrets", "ExternalSecret")]
                .map(|(name, kind)| json!({ "name": name, "kind": kind, "namespaced": true }));
            return Ok(whole(json!({ "groupVersion": format!("{ESO}/v1"), "resources": resources })));
        }
        ["api", "v1", rest @ ..] | ["apis", ESO | "apiextensions.k8s.io", "v1", rest @ ..] => rest,
        _ => return Err(unknown()),
    };
    let (namespace, plural, name) = match *rest {
        [plural] => ("", plural, ""),
        [plural, name] => ("", plural, name),
        ["namespaces", namespace, plural] => (namespace, plural, ""),
        ["namespaces", namespace, plural, name] => (namespace, plural, name),
        _ => return Err(unknown()),
    };
    objects(store, Address { plural, namespace, name }, head, body)
}

fn objects(store: &Mutex<Store>, at: Address, head: &Parts, body: &[u8]) -> Result<Body, Refusal> {
    let has =
        |name, word| head.headers.get(name).and_then(|value| value.to_str().ok()).is_some_and(|it| it.contains(word));
    let parameter = |name: &str| {
        let mut pairs = form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes());
        pairs.find(|(key, _)| key == name).map(|(_, value)| value.into_owned()).unwrap_or_default()
    };
    let content = || {
        let object = serde_json::from_slice(body).ok().filter(Value::is_object);
        object.ok_or_else(|| Refusal(400, "BadRequest", "the body is not a JSON object".into()))
    };
    let metadata_only = has(header::ACCEPT, "as=PartialObjectMetadata");
    let object = match head.method.as_str() {
        "GET" if at.name.is_empty() => {
            let selector = Selector::parse(at.namespace, &parameter("labelSelector"), &parameter("fieldSelector"))?;
            let view = View { selector, metadata_only };
            if parameter("watch") != "true" {
                return Ok(whole(store.lock().list(at.plural, &view)));
            }
            let events = store.lock().watch(at.plural, view, parameter("resourceVersion").parse().unwrap_or(0));
            let end = tokio::time::sleep(Duration::from_secs(parameter("timeoutSeconds").parse().unwrap_or(1800)));
            return Ok(StreamBody::new(events.take_until(end).map(|line| Ok(Frame::data(line)))).boxed_unsync());
        }
        "GET" => store.lock().get(at)?,
        "PATCH" if has(header::CONTENT_TYPE, "apply-patch") => {
            store.lock().apply(at, &parameter("fieldManager"), content()?)?
        }
        "PATCH" if has(header::CONTENT_TYPE, "/merge-patch") => store.lock().merge(at, content()?)?,
        "DELETE" => store.lock().delete(at, &content().unwrap_or_default())?,
        method => return Err(Refusal(405, "MethodNotAllowed", format!("this {method} is not simulated"))),
    };
    Ok(whole(show(&object, metadata_only)))
}

fn whole(text: impl ToString) -> Body {
    Full::from(text.to_string()).boxed_unsync()
}
