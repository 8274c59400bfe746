//! One team's requests, the paths of their secrets, and the classes that it may ask for. It shows what the team could
//! read with `kubectl` and `chandler classes`, and so nothing of a ManagedNamespace, a cluster or another team.

use chandler_api::{Name, OfferedClass, ProblemEntry, Reason, RequestStatus};
use chandler_core::{
    inputs::{Namespaces, Tenant},
    json::ObjectExt,
    object::{Field, Owner},
};
use chandler_inspect::{
    live::current_condition,
    offline::render::yaml,
    redact::SpecRedactor,
    status::overview::{Cell, Readiness},
};
use maud::{Markup, html};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    frame::{WebPage, heading},
    requests::state,
};
use crate::{
    panels::stop,
    view_state::{FleetSnapshot, ShownRequest},
    widgets::{badge, card, chips, facts, message, nothing, url},
};

const MAX_REQUESTS: usize = 100;

pub struct TeamPage<'a> {
    /// Its namespace.
    pub team: &'a Name,
    /// All of the reader's.
    pub teams: &'a [Name],
    /// The reader may create requests there.
    pub may_ask: bool,
    pub is_stale: bool,
}

impl TeamPage<'_> {
    pub fn page(&self, snapshot: &FleetSnapshot, namespaces: &Namespaces) -> WebPage {
        let mut requests: Vec<_> = snapshot.requests.iter().filter(|it| it.namespace() == self.team.as_str()).collect();
        requests.sort_by_cached_key(|request| state(request));
        let fleet_of = |name: &Name| snapshot.platforms.iter().find(|it| it.name == *name).map(|it| &*it.fleet);
        let classes = match self.may_ask {
            true => Tenant::new(self.team, snapshot.resources(), namespaces).offered_classes(fleet_of),
            false => Vec::new(),
        };
        let link = |team: &Name| html! { a href=(url("/teams", &[("team", team.as_str())])) { (team) } };
        let body = html! {
            @if self.is_stale {
                p #stale .banner.failing {
                    strong { "This page is stale." } " The operator or the provisioner is down: tell the platform team."
                }
            }
            (heading("Team", self.team, &html! {}, &html! {}))
            @if self.teams.iter().any(|it| it != self.team) { (card("teams", "Your teams", &chips(self.teams.iter().map(link)))) }
            @if requests.is_empty() {
                (card("requests", "Requests", &nothing("There is none yet. Apply a NamespaceRequest in this namespace.")))
            }
            @for it in requests.iter().take(MAX_REQUESTS) { (request(it, &classes)) }
            @if requests.len() > MAX_REQUESTS {
                (card("more", "More requests", &nothing(&format!("Run `kubectl get namespacerequests -n {}`.", self.team))))
            }
            @if self.may_ask {
                (card("classes", "Classes that you may ask for", &html! {
                    @if classes.is_empty() { (nothing("There is none. Ask the platform team to offer one to this namespace.")) }
                    @for it in &classes { (class(snapshot, it)) }
                }))
            }
        };
        WebPage::new("Teams", body)
    }
}

fn request(object: &Value, classes: &[OfferedClass]) -> Markup {
    let (readiness, status) = (Readiness::of(object), object.status_as::<RequestStatus>());
    let spec = ShownRequest::deserialize(object.spec()).ok();
    let class = spec.as_ref().map(|it| &it.class);
    let of_class = classes.iter().filter(|it| Some(&it.name) == class).flat_map(|it| &it.secrets);
    let (summary, name) = (&status.summary, object.name());
    let said = current_condition(object, "Ready").map_or("", |it| it.message);
    let body = html! {
        (facts([
            ("State", Some(badge(state(object), &readiness.reason))),
            ("Class", class.map(|it| html! { (it) })),
            ("Ready on", Some(html! { (summary.ready_clusters) " of " (summary.total_clusters) " clusters" })),
            ("Clusters", (!status.cluster_names.is_empty()).then(|| chips(status.cluster_names.iter().map(Name::as_str)))),
        ]))
        @if readiness.problems.is_empty() && !readiness.ready && !said.is_empty() { (nothing(said)) }
        ul.notes { @for problem in &readiness.problems {
            li { (badge(if problem.is_fault() { Cell::Failing } else { Cell::Pending }, &problem.reason)) p { (located(problem)) } }
        } }
        @for (at, (copy, source)) in spec.iter().flat_map(|it| &it.secrets).enumerate() {
            (path(&html! { code { (object.namespace()) "/" (source) } }, (name, copy), Some(at), &readiness))
        }
        @for copy in of_class { (path(&html! { "the platform team" }, (name, copy), None, &readiness)) }
    };
    card(&format!("request-{name}"), name, &body)
}

fn located(problem: &ProblemEntry) -> Markup {
    html! { @if let Some(cluster) = &problem.cluster { strong { (cluster) ":" } " " } (message(&problem.message)) }
}

/// `at` is the entry's place in the request, unless it is the class's. A status names only the first copy that fails,
/// so the others are then not known to hold.
fn path(source: &Markup, (namespace, copy): (&str, &Name), at: Option<usize>, readiness: &Readiness) -> Markup {
    let entry = at.map(|at| format!("spec.secrets[{at}]"));
    let is_its = |problem: &&ProblemEntry| {
        problem.field.as_ref().zip(entry.as_ref()).is_some_and(|(field, entry)| Field::is_within(field, entry))
            || problem.object.as_ref().is_some_and(|it| it.kind == "Secret" && it.name == *copy)
    };
    let broken = readiness.faults().find(is_its);
    let states = match broken.map(|it| it.reason.parse::<Reason>().ok()) {
        Some(Some(Reason::SourceMissing | Reason::KeyMissing | Reason::NotShared | Reason::RequestRefused)) => {
            [Cell::Failing, Cell::Standby, Cell::Standby]
        }
        Some(_) => [Cell::Standby, Cell::Standby, Cell::Failing],
        None if readiness.ready && readiness.synced.as_deref() == Some("True") => [Cell::Ready; 3],
        None => [Cell::Standby; 3],
    };
    html! {
        figure.path {
            figcaption { "From " (source) " to " code { (namespace) "/" (copy) } }
            ol { @for (name, state) in ["Source", "Clusters", "Copies"].into_iter().zip(states) { (stop(name, state)) } }
            @if let Some(problem) = broken { p.banner.failing { (located(problem)) } }
        }
    }
}

fn class(snapshot: &FleetSnapshot, class: &OfferedClass) -> Markup {
    let mut values = json!({ "values": class.values });
    let mut redactor = SpecRedactor::default();
    redactor.content(&mut snapshot.object(&Owner::Class(class.name.clone())).spec().clone());
    redactor.variables(&mut values, &mut Value::Null);
    let policy = json!(class.deletion_policy);
    let listed = |names: &[Name]| (!names.is_empty()).then(|| chips(names.iter().map(Name::as_str)));
    html! {
        article.secret {
            h3 { code { (class.name) } }
            (facts([
                ("In use", Some(html! { (class.used) " of " (class.max_per_namespace) })),
                ("Clusters", listed(&class.cluster_names)),
                ("Brings the Secrets", listed(&class.secrets)),
                ("Deletion policy", policy.as_str().map(|it| html! { (it) })),
            ]))
            @if class.values.as_ref().is_some_and(|it| !it.is_empty()) {
                h4 { "Values, with their defaults" }
                pre tabindex="0" { (yaml(&values["values"]).unwrap_or_default()) }
            }
            @for rule in &class.rules { (nothing(rule)) }
        }
    }
}
