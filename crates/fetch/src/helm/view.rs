//! The API server that Helm sees: a read-only view of one member, on loopback, for as long as one run lasts.
//!
//! It answers from the release's namespaces and from cluster-scoped objects. Whatever else is asked for is not found.
//! Each answer is kept, so that all runs for one render see the same member.

use std::{
    collections::{BTreeMap, BTreeSet},
    convert::Infallible,
    io,
    net::Ipv4Addr,
    sync::Arc,
};

use bytes::Bytes;
use chandler_api::{Name, Reason, Side, is_dns_label, is_dns_subdomain};
use chandler_client::{credential::MEMBER_ACCOUNT, probe, request};
use chandler_core::{
    json::{ObjectExt, items},
    object::{Category, Cause, Digest, Key, Kind, ManagedMetadata, Problem, annotation, explain_declared},
    plan::{Capabilities, Role},
};
use http::{Method, Response, StatusCode, header::CONTENT_TYPE};
use http_body_util::Full;
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use ring::rand::SystemRandom;
use serde_json::{Value, json};
use tokio::{net::TcpListener, task::JoinSet};
use tokio_util::task::AbortOnDropHandle;

use super::discovery;

const MAX_REQUESTS: usize = 500;
const MAX_BYTES: usize = 16 << 20;

pub struct MemberView {
    client: Arc<kube::Client>,
    /// Chandler's own namespaces, in which a chart finds only the Secrets of services.
    guarded: Vec<Name>,
    state: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    namespaces: BTreeSet<Name>,
    /// The Secrets that are to be made anew.
    hidden: BTreeSet<Key>,
    /// By path; `None` for what is not found. Parsed, they would take many times the memory.
    answers: BTreeMap<String, Option<Bytes>>,
    bytes: usize,
    /// The other namespaces that were asked about.
    refused: BTreeSet<Name>,
    has_looked_up: bool,
    last_error: Option<Problem>,
}

/// What a lookup asks for.
struct Question<'a> {
    /// Such as `/apis/apps/v1`.
    api: String,
    group: &'a str,
    namespace: Option<&'a str>,
    plural: &'a str,
    name: Option<&'a str>,
}

pub fn random_word() -> String {
    let bytes = ring::rand::generate(&SystemRandom::new()).expect("the system has a source of randomness");
    format!("{:032x}", u128::from_be_bytes(bytes.expose()))
}

impl MemberView {
    pub fn new(client: Arc<kube::Client>, guarded: Vec<Name>, hidden: BTreeSet<Key>) -> Arc<Self> {
        Self { client, guarded, state: Seen { hidden, ..Seen::default() }.into() }.into()
    }

    /// Returns whether one of them was asked about before.
    pub fn admit(&self, namespaces: impl Iterator<Item = Name>) -> bool {
        let seen = &mut *self.state.lock();
        seen.namespaces.extend(namespaces.filter(|it| !it.is_empty()));
        seen.refused.extract_if(.., |it| seen.namespaces.contains(it)).count() > 0
    }

    pub fn refused(&self) -> BTreeSet<Name> {
        self.state.lock().refused.clone()
    }

    pub fn has_looked_up(&self) -> bool {
        self.state.lock().has_looked_up
    }

    /// Stands for all that the member has answered.
    pub fn digest(&self) -> Digest {
        let seen = self.state.lock();
        Digest::of(
            seen.answers.iter().flat_map(|(path, answer)| [path.as_bytes(), answer.as_deref().unwrap_or_default()]),
        )
    }

    /// Why a lookup got no true answer.
    pub fn last_error(&self) -> Option<Problem> {
        self.state.lock().last_error.clone()
    }

    /// Those that the member has answered with.
    pub fn secrets(&self) -> Vec<Value> {
        let seen = self.state.lock();
        let answers = seen.answers.iter().filter(|(path, _)| path.starts_with("/api/v1/") && path.contains("/secrets"));
        let answers = answers.filter_map(|(_, answer)| serde_json::from_slice::<Value>(answer.as_ref()?).ok());
        let each = |answer: Value| answer["items"].as_array().cloned().unwrap_or_else(|| vec![answer]);
        answers
            .flat_map(each)
            .map(|it| json!({ "kind": "Secret", "metadata": it.metadata(), "data": it.data() }))
            .collect()
    }

    /// Returns its URL, which no other process can guess, and the task that serves it.
    pub async fn serve(self: &Arc<Self>, capabilities: &Capabilities) -> io::Result<(String, AbortOnDropHandle<()>)> {
        let (listener, secret) = (TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?, format!("/{}", random_word()));
        let url = format!("http://{}{secret}", listener.local_addr()?);
        let shared = Arc::new((self.clone(), capabilities.clone(), secret));
        let service = service_fn(move |request: http::Request<_>| {
            let (shared, is_read, uri) = (shared.clone(), request.method() == Method::GET, request.uri().clone());
            async move {
                let (view, capabilities, secret) = &*shared;
                let path = uri.path().strip_prefix(secret.as_str()).filter(|_| is_read).unwrap_or_default();
                Ok::<_, Infallible>(view.respond(path, capabilities).await)
            }
        });
        let task = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                while connections.try_join_next().is_some() {}
                connections.spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service.clone()));
            }
        });
        Ok((url, AbortOnDropHandle::new(task)))
    }

    async fn respond(&self, path: &str, capabilities: &Capabilities) -> Response<Full<Bytes>> {
        let text = |value: Value| Bytes::from(value.to_string());
        let (content_type, body) = match path {
            "/version" => ("application/json", Some(text(discovery::version(capabilities)))),
            "/api" | "/apis" => (discovery::AGGREGATED, Some(text(discovery::groups(capabilities, path == "/api")))),
            _ => ("application/json", self.look_up(path, capabilities).await),
        };
        let status = if body.is_some() { StatusCode::OK } else { StatusCode::NOT_FOUND };
        let not_found = || {
            text(
                json!({ "apiVersion": "v1", "kind": "Status", "status": "Failure", "reason": "NotFound", "code": 404 }),
            )
        };
        let response = Response::builder().status(status).header(CONTENT_TYPE, content_type);
        response.body(Full::new(body.unwrap_or_else(not_found))).unwrap_or_default()
    }

    async fn look_up(&self, path: &str, capabilities: &Capabilities) -> Option<Bytes> {
        let question = Question::parse(path)?;
        self.state.lock().has_looked_up = true;
        let resources = self.ask(&question.api, &question).await;
        if question.plural.is_empty() {
            let api = question.api.strip_prefix("/apis/").unwrap_or_default();
            return resources.or_else(|| Some(discovery::resources(capabilities, api)?.to_string().into()));
        }
        let resources: Value = serde_json::from_slice(&resources?).ok()?;
        let resource = items(&resources["resources"]).find(|it| it["name"] == question.plural)?;
        let admitted = self.state.lock().namespaces.clone();
        match (resource["namespaced"] == false && !question.is_for_secrets(), question.namespace) {
            (true, None) => self.ask(&question.path(None), &question).await,
            (false, Some(namespace)) if admitted.contains(namespace) => {
                self.ask(&question.path(Some(namespace)), &question).await
            }
            (false, Some(namespace)) => {
                let refused = &mut self.state.lock().refused;
                refused.extend((refused.len() < MAX_REQUESTS).then(|| namespace.into()));
                None
            }
            (false, None) if question.name.is_none() => {
                let (mut list, mut all) = (Value::Null, Vec::new());
                for namespace in &admitted {
                    list = serde_json::from_slice(&self.ask(&question.path(Some(namespace)), &question).await?).ok()?;
                    all.append(list.get_mut("items")?.as_array_mut()?);
                }
                *list.get_mut("items")? = all.into();
                Some(list.to_string().into())
            }
            _ => None,
        }
    }

    async fn ask(&self, path: &str, question: &Question<'_>) -> Option<Bytes> {
        {
            let seen = self.state.lock();
            if seen.last_error.is_some() || seen.answers.contains_key(path) {
                return seen.answers.get(path).cloned().flatten();
            }
        }
        let answer = probe::in_time(request::get(&self.client, path)).await;
        let seen = &mut *self.state.lock();
        let answer = match answer {
            Ok(answer) if question.is_for_secrets() && path != question.api => self.without_hidden(answer, seen),
            Ok(answer) => Some(answer),
            Err(failure) if failure.cause == Cause::NotFound => None,
            Err(failure) => {
                let kind = (&Kind::new(question.group, ""), question.plural);
                seen.last_error =
                    Some(explain_declared(&format!("the chart looks up {path}"), Side::Workload, kind, None, &failure));
                None
            }
        };
        let answer = answer.map(|it| Bytes::from(it.to_string()));
        seen.bytes += answer.as_ref().map_or(0, Bytes::len);
        if seen.bytes > MAX_BYTES || seen.answers.len() >= MAX_REQUESTS {
            let most = format!("more than {MAX_REQUESTS} objects and lists, or {} MiB", MAX_BYTES >> 20);
            seen.last_error =
                Some(Problem::new(Reason::InvalidContent, format!("the chart looks up {most}: check its values")));
            return None;
        }
        seen.answers.insert(path.to_owned(), answer.clone());
        answer
    }

    fn without_hidden(&self, mut answer: Value, seen: &Seen) -> Option<Value> {
        let is_shown = |secret: &Value| {
            let key = Key::of(&Kind::Secret, secret);
            let is_token = Role::ALL.iter().any(|role| role.secret() == key.name)
                || annotation(secret, "kubernetes.io/service-account.name") == Some(MEMBER_ACCOUNT);
            let is_open = match ManagedMetadata::read(&key, secret) {
                Some(stamp) => stamp.side == Side::Workload && stamp.record.class >= Category::Store,
                None => !self.guarded.contains(&key.namespace),
            };
            is_open && !is_token && !seen.hidden.contains(&key)
        };
        let Some(secrets) = answer.get_mut("items").and_then(Value::as_array_mut) else {
            return Some(answer).filter(is_shown);
        };
        secrets.retain(is_shown);
        Some(answer)
    }
}

impl<'a> Question<'a> {
    /// `None` for anything but an API, a list or an object: for a subresource, and for a path that would leave these.
    fn parse(path: &'a str) -> Option<Self> {
        let parts: Vec<_> = path.split('/').skip(1).collect();
        let (group, version, rest) = match &parts[..] {
            ["api", version, rest @ ..] => ("", *version, rest),
            ["apis", group, version, rest @ ..] if is_dns_subdomain(group) => (*group, *version, rest),
            _ => return None,
        };
        let (namespace, plural, name) = match *rest {
            [] => (None, "", None),
            [plural] => (None, plural, None),
            [plural, name] => (None, plural, Some(name)),
            ["namespaces", namespace, plural] => (Some(namespace), plural, None),
            ["namespaces", namespace, plural, name] => (Some(namespace), plural, Some(name)),
            _ => return None,
        };
        let is_name = |name: &str| !matches!(name, "" | "." | "..") && name.len() <= 253 && !name.contains(['%', '\\']);
        let is_plain = is_dns_label(version) && (rest.is_empty() || is_dns_label(plural));
        let api = Kind::new(group, "").api_path(version);
        (is_plain && namespace.is_none_or(is_dns_label) && name.is_none_or(is_name)).then_some(Self {
            api,
            group,
            namespace,
            plural,
            name,
        })
    }

    fn is_for_secrets(&self) -> bool {
        (self.group, self.plural) == ("", "secrets")
    }

    fn path(&self, namespace: Option<&str>) -> String {
        let within = namespace.map(|it| format!("/namespaces/{it}")).unwrap_or_default();
        format!("{}{within}/{}{}", self.api, self.plural, self.name.map(|it| format!("/{it}")).unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_api_a_list_or_an_object_can_be_asked_for() {
        for path in [
            "/api/v1/nodes/one",
            "/apis/apps/v1/namespaces/shop/deployments",
            "/apis/rbac.authorization.k8s.io/v1/clusterroles/system:node",
        ] {
            let question = Question::parse(path).unwrap();
            assert_eq!(question.path(question.namespace), path);
        }
        for path in [
            "",
            "/metrics",
            "/api/v1/nodes/one/proxy",
            "/api/v1/namespaces/shop/pods/web/log",
            "/api/v1/namespaces/shop/secrets/..",
            "/api/v1/namespaces/shop/secrets/..%2F..%2Fother",
            "/api/v1/namespaces//secrets",
        ] {
            assert!(Question::parse(path).is_none(), "{path}");
        }
    }
}
