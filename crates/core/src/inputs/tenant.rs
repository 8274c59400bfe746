//! Whether a NamespaceRequest is granted, and as which ManagedNamespace.
//!
//! A refusal is shown to the team. So it says that a name is taken, but never by whom or for what.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use chandler_api::{
    ManagedNamespaceSpec, Name, NamespaceClassSpec, NamespaceContents, NamespaceRequestSpec, Placement, Reason,
    SecretEntry, SecretSource, Selector, keys,
};

use super::{
    Decoded, OwnKind, Resource, Resources,
    request::{NamespaceFacts, Namespaces, TeamRequest, refusal},
};
use crate::{
    clip::closest,
    object::{Field, Problem},
    plan::{Fleet, RequestableClass, Requested, Spec},
};

/// A Namespace of the provisioner is never deleted, so without a limit new names would pile up there.
const MAX_LEFT_BEHIND: usize = 100;

/// The source of an entry that a refused request has replaced.
const NO_SOURCE: &str = "chandler.request-refused";

/// Each class, compiled when a request first needs it.
#[derive(Default)]
pub struct RequestableClasses(BTreeMap<Name, (Arc<Spec>, RequestableClass)>);

/// One namespace that makes requests, with all that bears on them.
pub struct Tenant {
    pub(super) name: Name,
    /// The classes and services, and the ManagedNamespaces whose names it could ask for.
    resources: Resources,
    /// Its own, and those whose names start with its name.
    pub namespaces: Namespaces,
    /// Files need not have its Namespace. Every class then counts as selecting it.
    pub is_assumed: bool,
    /// The namespaces whose withdrawal waits for approval. They still work, so each keeps its place.
    pub held: BTreeSet<Name>,
    /// No admission policy has seen to it that the request's author may read the Secrets that it names. It says
    /// nothing of the requests that this one competes with.
    pub is_author_unchecked: bool,
}

impl Tenant {
    pub fn new(name: &Name, resources: &Resources, namespaces: &Namespaces) -> Self {
        let of_kind = |kind, prefix: Name| {
            let from_there = resources.range((kind, prefix.clone())..);
            from_there.take_while(move |((other, name), _)| *other == kind && name.starts_with(&*prefix))
        };
        let relevant = of_kind(OwnKind::Classes, Name::default())
            .chain(of_kind(OwnKind::Services, Name::default()))
            .chain(of_kind(OwnKind::Namespaces, name.clone()));
        let near = namespaces.range(name.clone()..).take_while(|(other, _)| other.starts_with(&**name));
        Self {
            name: name.clone(),
            resources: relevant.map(|(id, resource)| (id.clone(), resource.clone())).collect(),
            namespaces: near.map(|(name, facts)| (name.clone(), facts.clone())).collect(),
            is_assumed: false,
            held: BTreeSet::new(),
            is_author_unchecked: false,
        }
    }

    /// The ManagedNamespace of this name, if it was made for a request of this tenant.
    pub fn granted(&self, name: &Name) -> Option<&ManagedNamespaceSpec> {
        let resource = self.resources.get(&(OwnKind::Namespaces, name.clone()))?;
        let spec = managed(resource).filter(|spec| spec.requested_by.as_ref() == Some(&self.name))?;
        self.own().is_none_or(|team| is_for(resource, team)).then_some(spec)
    }

    /// Whether a ManagedNamespace that was made for a request is yet to be taken off its clusters: its class does not
    /// select the team any more, or another team has that name now.
    pub fn must_lose(resource: &Resource, resources: &Resources, namespaces: &Namespaces) -> bool {
        let Some(spec) = managed(resource).filter(|spec| !Requested::is_withdrawn(&spec.placement)) else {
            return false;
        };
        let Some((name, team)) = spec.requested_by.as_ref().and_then(|name| namespaces.get_key_value(name)) else {
            return false;
        };
        // A class that is missing or cannot be read says nothing of whom it is for.
        let shuts_out = |class: &Name| {
            let class = resources.get(&(OwnKind::Classes, class.clone())).map(|class| &class.spec);
            matches!(class, Some(Decoded::Spec(class)) if matches!(&**class, Spec::Class(class)
                if !class.requests.as_ref().is_some_and(|policy| team.is_selected(name, &policy.namespace_selector))))
        };
        !is_for(resource, team) || spec.contents.classes.iter().any(shuts_out)
    }

    /// What stays of the ManagedNamespace of a request that is refused: what was granted, less the Secrets and clusters
    /// that the request has given up. `placed` are its clusters now.
    pub fn remainder(
        &self,
        request: &TeamRequest,
        fleet: &Fleet,
        placed: &BTreeSet<Name>,
    ) -> Option<ManagedNamespaceSpec> {
        let (mut spec, asked) = (self.granted(&request.name)?.clone(), request.spec().ok()?);
        let asked_for = |entry: &SecretEntry| asked.secrets.iter().find(|it| it.name == entry.name);
        let is_kept = |entry: &mut SecretEntry| asked_for(entry).is_some_and(|asked| narrow(entry, asked));
        let mut dropped: Vec<_> = spec.contents.secrets.extract_if(.., |entry| !is_kept(entry)).collect();
        // An old copy goes only once the new ones are delivered. Without its source it stays as it is.
        if spec.contents.secrets.len() < asked.secrets.len() {
            dropped.iter_mut().for_each(|entry| entry.from.get_or_insert_default().name = Some(NO_SOURCE.into()));
            spec.contents.secrets.append(&mut dropped);
        }
        if let Some(kept) = Requested::narrowed(placed, &asked.placement, fleet)
            && !Requested::is_withdrawn(&spec.placement)
        {
            spec.placement = kept;
        }
        self.bind(&mut spec.contents);
        Some(spec)
    }

    fn own(&self) -> Option<&NamespaceFacts> {
        self.namespaces.get(&self.name)
    }

    /// Whether a Namespace of the provisioner was made for this team, or handed to it.
    fn owns(&self, namespace: &NamespaceFacts) -> bool {
        namespace.requested_by.as_ref() == Some(&self.name) && self.own().is_none_or(|team| team.owns(namespace))
    }

    /// The annotation reaches the Namespace on every cluster, and outlives the request there.
    fn bind(&self, contents: &mut NamespaceContents) {
        let binding = self.own().and_then(NamespaceFacts::binding);
        contents.annotations.extend(binding.map(|uids| (keys::REQUESTED_BY_UID.to_owned(), uids)));
    }

    /// The Platform that has to answer the request, unless its class is unknown.
    pub fn platform(&self, request: &TeamRequest) -> Option<&Name> {
        let of_class = || Some(&self.resources.get(&(OwnKind::Classes, request.spec().ok()?.class))?.platform);
        self.granted(&request.name).map(|spec| &spec.platform).or_else(of_class)
    }

    /// The namespaces that could have a better claim to `name`: those of its own name, and of each shorter one that
    /// is still longer than the tenant's.
    pub fn rivals<'a>(&self, name: &'a str) -> impl Iterator<Item = &'a str> + use<'a> {
        let shortest = self.name.len();
        let ends = name.match_indices('-').map(|(at, _)| at).chain([name.len()]);
        ends.filter(move |end| *end > shortest).map(|end| &name[..end])
    }

    /// The spec that the request's ManagedNamespace is to have. `others` are the tenant's requests, and `fleet` is that
    /// of [`Self::platform`].
    pub fn judge(
        &self,
        request: &TeamRequest,
        others: &[TeamRequest],
        fleet: Option<&Fleet>,
        requestable_classes: &mut RequestableClasses,
    ) -> Result<ManagedNamespaceSpec, Problem> {
        let (wanted, most) = self.judge_alone(request, self.is_author_unchecked, fleet, requestable_classes)?;
        let classes = &wanted.contents.classes;
        if self.has(&request.name, classes) {
            return Ok(wanted);
        }
        let taken = self.taken(classes);
        let is_own = |name: &Name| self.namespaces.get(name).is_some_and(|it| self.owns(it));
        let held = self
            .held
            .iter()
            .filter(|name| **name != request.name && is_own(name) && self.granted(name).is_none())
            .count();
        let free = most.saturating_sub(taken + held);
        let seniors: Vec<_> = others
            .iter()
            .filter(|it| it.seniority() < request.seniority() && self.granted(&it.name).is_none())
            .collect();
        let is_due = |it: &&&TeamRequest| {
            it.spec().is_ok_and(|spec| classes.contains(&spec.class))
                && self.judge_alone(it, false, fleet, requestable_classes).is_ok()
        };
        if seniors.len() < free || seniors.iter().filter(is_due).take(free).count() < free {
            return Ok(wanted);
        }
        let (tenant, class) = (&self.name, classes.join(", "));
        let remedy = if held > 0 {
            "have the platform team approve your deletions, or ask"
        } else {
            "delete another request, or ask the platform team"
        };
        Err(refusal(
            "spec.class",
            format!(
                "namespace {tenant} may have {most} of class {class} (requests.maxPerNamespace): \
             {remedy} for more"
            ),
        ))
    }

    fn has(&self, name: &Name, classes: &[Name]) -> bool {
        self.granted(name).is_some_and(|spec| spec.contents.classes == classes)
    }

    /// How many namespaces with these classes it has been granted.
    pub(super) fn taken(&self, classes: &[Name]) -> usize {
        self.names(OwnKind::Namespaces).filter(|name| self.has(name, classes)).count()
    }

    /// Also returns how many of its class the tenant may have.
    fn judge_alone(
        &self,
        request: &TeamRequest,
        is_author_unchecked: bool,
        fleet: Option<&Fleet>,
        requestable_classes: &mut RequestableClasses,
    ) -> Result<(ManagedNamespaceSpec, usize), Problem> {
        let (name, asked) = (&request.name, request.spec()?);
        let (source, class, most) = self.class(&asked.class)?;
        let granted = self.granted(name);
        granted.map_or(Ok(()), |granted| self.check_change_of_class(granted, class))?;
        let Some(fleet) = fleet else {
            let cause = format!("NamespaceClass/{} is of a Platform that is not running", asked.class);
            return Err(Problem::at(Reason::PlatformNotFound, "spec.class", format!("{cause}: ask the platform team")));
        };
        if fleet.guards.get(&self.name).is_some() {
            let cause = format!("{} is guarded, since it holds the fleet's own credentials", self.name);
            return Err(refusal("metadata.namespace", format!("{cause}: make the request in another namespace")));
        }
        if granted.is_none() {
            self.check_name(name, fleet)?;
        }
        let class_name = asked.class.clone();
        let wanted = self.translate(asked, class, granted, is_author_unchecked)?;
        // What was granted is validated by the plan, which reports on it through the ManagedNamespace.
        if granted != Some(&wanted) {
            let offer = requestable_classes.of(&class_name, source, class);
            offer.accepts(name, &wanted, fleet).map_err(|problem| match problem.own_field() {
Some((field, detail)) if Field::is_within(field, "spec.values") => refusal(field, detail),
_ if offer.is_valid() => refusal("spec.values", format!(
                    "NamespaceClass/{class_name} cannot be evaluated with them: check them, or ask the platform team"
                )),
                _ => refusal("spec.class", format!("NamespaceClass/{class_name} is invalid: ask the platform team")),
            })?;
        }
        Ok((wanted, most))
    }

    fn spec(&self, kind: OwnKind, name: &Name) -> Option<&Arc<Spec>> {
        let Decoded::Spec(spec) = &self.resources.get(&(kind, name.clone()))?.spec else { return None };
        Some(spec)
    }

    pub(super) fn names(&self, kind: OwnKind) -> impl Iterator<Item = &Name> {
        self.resources.keys().filter(move |(other, _)| *other == kind).map(|(_, name)| name)
    }

    pub(super) fn class(&self, name: &Name) -> Result<(&Arc<Spec>, &NamespaceClassSpec, usize), Problem> {
        // Otherwise a class's own labels could make a tenant of each namespace, and the limit would count for nothing.
        if self.own().is_some_and(|own| own.requested_by.is_some()) {
            let cause = format!("{} was itself made for a request", self.name);
            return Err(refusal("metadata.namespace", format!("{cause}: make this one in the team's own namespace")));
        }
        self.open_class(name).map_err(|cause| {
            let open: Vec<_> =
                self.names(OwnKind::Classes).filter(|it| self.open_class(it).is_ok()).map(Name::as_str).collect();
            let remedy = match closest(name, open.iter().copied()) {
                Some(meant) => format!("did you mean {meant}?"),
                None if open.is_empty() => "ask the platform team".to_owned(),
                None => format!("use one of {}", open.join(", ")),
            };
            refusal("spec.class", format!("NamespaceClass/{name} {cause}: {remedy}"))
        })
    }

    pub(super) fn open_class(&self, name: &Name) -> Result<(&Arc<Spec>, &NamespaceClassSpec, usize), String> {
        let source = self.spec(OwnKind::Classes, name).ok_or("does not exist")?;
        let Spec::Class(class) = &**source else { return Err("is invalid".to_owned()) };
        let policy = class.requests.as_ref().ok_or("takes no requests")?;
        let is_selected = |own: &NamespaceFacts| own.is_selected(&self.name, &policy.namespace_selector);
        if !self.own().map_or(self.is_assumed, is_selected) {
            return Err(format!("does not select namespace {} in its requests.namespaceSelector", self.name));
        }
        Ok((source, class, policy.max_per_namespace as usize))
    }

    /// What leaves a class's clusters is paid for by the Platform's budget, which a team must not be able to spend.
    fn check_change_of_class(&self, granted: &ManagedNamespaceSpec, new: &NamespaceClassSpec) -> Result<(), Problem> {
        let stays = |old: &Name| {
            self.spec(OwnKind::Classes, old)
                .is_some_and(|old| matches!(&**old, Spec::Class(old) if old.placement == new.placement))
        };
        let moves = !granted.contents.classes.iter().all(stays);
        if moves || granted.platform != new.platform {
            return Err(refusal(
                "spec.class",
                "can change only to a class for the same clusters: delete the request, and make it again",
            ));
        }
        Ok(())
    }

    fn check_name(&self, name: &Name, fleet: &Fleet) -> Result<(), Problem> {
        let tenant = &self.name;
        let refuse = |cause: String| Err(refusal("metadata.name", cause));
        if !name.strip_prefix(&**tenant).is_some_and(|rest| rest.starts_with('-')) {
            return refuse(format!("must start with {tenant}-, after the request's own namespace: rename it"));
        }
        let is_own = |facts: &NamespaceFacts| self.owns(facts);
        let is_predecessors = |facts: &NamespaceFacts| facts.requested_by.as_ref() == Some(tenant) && !is_own(facts);
        let resource = self.resources.get(&(OwnKind::Namespaces, name.clone()));
        if self.namespaces.get(name).is_some_and(is_predecessors)
            || resource.and_then(Resource::requested_by) == Some(tenant)
        {
            return refuse(format!(
                "namespace {name} was made for an earlier team called {tenant}: choose another name, or ask the \
                 platform team to hand it over with the annotation {} on Namespace/{tenant}",
                keys::INHERITS
            ));
        }
        let is_anothers = |name: &str| self.namespaces.get(name).is_some_and(|facts| !is_own(facts));
        let declares = |service: &Name| {
            let spec = self.spec(OwnKind::Services, service).map(Arc::as_ref);
            matches!(spec, Some(Spec::Service(spec)) if spec.managed_namespaces.iter().any(|it| it.name == *name))
        };
        if is_anothers(name)
            || resource.is_some()
            || self.names(OwnKind::Services).any(declares)
            || fleet.guards.get(name).is_some()
            || fleet.ingress.namespace == *name
        {
            return refuse(format!("namespace {name} exists already or is reserved: choose another name"));
        }
        if let Some(rival) = self.rivals(name).find(|rival| is_anothers(rival)) {
            return refuse(format!("names that start with {rival}- are reserved: choose another"));
        }
        let left = self.namespaces.iter().filter(|(name, facts)| is_own(facts) && self.granted(name).is_none());
        if !self.namespaces.contains_key(name) && left.count() >= MAX_LEFT_BEHIND {
            let cause =
                format!("the deleted requests of {tenant} have left {MAX_LEFT_BEHIND} namespaces on the provisioner");
            return refuse(format!("{cause}: use one of those names again, or ask the platform team to delete some"));
        }
        Ok(())
    }

    /// What the platform team has added to the ManagedNamespace, such as `suspend`, stays.
    fn translate(
        &self,
        asked: NamespaceRequestSpec,
        class: &NamespaceClassSpec,
        granted: Option<&ManagedNamespaceSpec>,
        is_author_unchecked: bool,
    ) -> Result<ManagedNamespaceSpec, Problem> {
        let NamespaceRequestSpec { class: class_name, mut placement, values, secrets, review: _ } = asked;
        // The API server lets no placement be taken out.
        if placement == Placement::default() && granted.is_some_and(|spec| spec.placement != placement) {
            placement.cluster_selector = Some(Selector::default());
        }
        let secrets = secrets.into_iter().enumerate().map(|(at, entry)| self.confine(entry, at, class));
        let mut contents = NamespaceContents {
            classes: vec![class_name],
            values,
            secrets: secrets.collect::<Result<_, _>>()?,
            deletion_policy: class.deletion_policy.unwrap_or_default(),
            ..granted.map(|spec| spec.contents.clone()).unwrap_or_default()
        };
        self.bind(&mut contents);
        let is_new = |entry: &SecretEntry| granted.is_none_or(|spec| !spec.contents.secrets.contains(entry));
        if let Some(at) = contents.secrets.iter().position(is_new).filter(|_| is_author_unchecked) {
            return Err(refusal(
                &format!("spec.secrets[{at}]"),
                "it is not known that its author may read the Secret, since the request was written \
                 without Chandler's admission policy in force: have the platform team install the chart with \
                 admissionPolicy.enabled, and then edit the request or make it again",
            ));
        }
        Ok(ManagedNamespaceSpec {
            platform: class.platform.clone(),
            placement,
            contents,
            rollout: granted.and_then(|spec| spec.rollout.clone()),
            suspend: granted.is_some_and(|spec| spec.suspend),
            requested_by: Some(self.name.clone()),
        })
    }

    /// Ties an entry of `secrets` to the tenant's own namespace.
    fn confine(&self, entry: SecretEntry, at: usize, class: &NamespaceClassSpec) -> Result<SecretEntry, Problem> {
        let refuse = |path: &str, cause: &str| Err(refusal(&format!("spec.secrets[{at}].{path}"), cause));
        let from = entry.from.clone().unwrap_or_default();
        if from.namespace.as_ref().is_some_and(|namespace| *namespace != self.name) {
            return refuse(
                "from.namespace",
                &format!("a request can copy only the Secrets of {}: remove it", self.name),
            );
        }
        if from.cluster.is_some() {
            return refuse("from.cluster", &format!("a request can copy only the Secrets of {}: remove it", self.name));
        }
        if entry.generate.is_some() {
            return refuse(
                "generate",
                "a request cannot have a Secret written: create it yourself, or ask for a class that generates it",
            );
        }
        for (field, name) in [("name", Some(&entry.name)), ("from.name", from.name.as_ref())] {
            if name.is_some_and(|name| name.contains("${{")) {
                return refuse(field, "nothing in a request is evaluated: write the name itself");
            }
        }
        if class.secrets.iter().any(|given| given.name == entry.name) {
            return refuse("name", &format!("the class has a Secret {} already: choose another name", entry.name));
        }
        Ok(SecretEntry { from: Some(SecretSource { namespace: Some(self.name.clone()), ..from }), ..entry })
    }
}

fn managed(resource: &Resource) -> Option<&ManagedNamespaceSpec> {
    let Decoded::Spec(spec) = &resource.spec else { return None };
    if let Spec::Namespace(spec) = &**spec { Some(spec) } else { None }
}

/// Whether a ManagedNamespace that was made for a team of this one's name is this team's.
fn is_for(resource: &Resource, team: &NamespaceFacts) -> bool {
    let binding = managed(resource).and_then(|spec| spec.contents.annotations.get(keys::REQUESTED_BY_UID));
    team.is_meant(binding.map(String::as_str), resource.created)
}

/// Leaves a granted entry only the keys that the entry of its name still asks for. Returns whether there are any.
fn narrow(granted: &mut SecretEntry, asked: &SecretEntry) -> bool {
    let source = |entry: &SecretEntry| entry.from.as_ref().and_then(|it| it.name.clone()).unwrap_or(entry.name.clone());
    if source(granted) != source(asked) {
        return false;
    }
    if granted.keys.is_empty() {
        granted.keys.clone_from(&asked.keys);
    } else if !asked.keys.is_empty() {
        granted.keys.retain(|key| asked.keys.iter().any(|it| it.name == key.name));
        return !granted.keys.is_empty();
    }
    true
}

impl RequestableClasses {
    fn of(&mut self, name: &Name, source: &Arc<Spec>, class: &NamespaceClassSpec) -> &RequestableClass {
        // A spec that nothing else holds is of a class that has changed or gone.
        self.0.retain(|other, (of, _)| if other == name { Arc::ptr_eq(of, source) } else { Arc::strong_count(of) > 1 });
        &self.0.entry(name.clone()).or_insert_with(|| (source.clone(), RequestableClass::new(name, class))).1
    }
}
