//! A ManagedNamespace or an OptionalService with its expressions compiled. The two are planned alike.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use serde::Serialize;

use crate::{
    api::{
        Access, DeletionPolicy, ManagedNamespaceSpec, Mode, Name, NamespaceContents, OptionalServiceSpec, PatchEntry,
        Placement, Reason, ResourceEntry, SecretStore, Side,
    },
    expr::{self, ExprError, Predicate, Reads, Template},
    object::{Owner, Problem, Share},
};

pub struct Blueprint {
    pub owner: Owner,
    pub placement: Placement,
    pub enabled: bool,
    pub suspended: bool,
    pub mode: Mode,
    pub failover_after: Duration,
    pub min_ready: Option<u32>,
    pub depends_on: Vec<Name>,
    pub namespaces: Vec<NamespacePart>,
    /// The namespaces that are declared with `Retain`, even if the service is switched off.
    pub retains: BTreeSet<Name>,
    pub deletes: BTreeSet<Name>,
    pub resources: Vec<ResourcePart>,
    pub certs: Option<Template>,
    pub has_servers: bool,
    pub servers: Option<Template>,
    pub patches: Vec<PatchPart>,
    pub reads: Reads,
    /// The first thing that did not compile. That part is left out, and the owner is in doubt.
    pub error: Option<Problem>,
}

pub struct NamespacePart {
    pub name: Name,
    pub field: String,
    pub share: Arc<Share>,
    pub store: SecretStore,
    pub secrets: Option<Template>,
}

pub struct ResourcePart {
    pub field: String,
    pub manifest: Template,
    pub when: Option<Predicate>,
    pub side: Side,
    /// The namespace that it was declared with. Such a resource is part of that namespace, and does not move.
    pub home: Option<Name>,
    pub wait: bool,
}

pub struct PatchPart {
    pub field: String,
    pub target: Template,
    pub patch: Template,
    pub when: Option<Predicate>,
}

impl Blueprint {
    fn new(owner: Owner) -> Self {
        Self {
            owner,
            placement: Placement::default(),
            enabled: true,
            suspended: false,
            mode: Mode::All,
            failover_after: Duration::ZERO,
            min_ready: None,
            depends_on: Vec::new(),
            namespaces: Vec::new(),
            retains: BTreeSet::new(),
            deletes: BTreeSet::new(),
            resources: Vec::new(),
            certs: None,
            has_servers: false,
            servers: None,
            patches: Vec::new(),
            reads: Reads::default(),
            error: None,
        }
    }

    pub fn of_namespace(owner: &Owner, spec: &ManagedNamespaceSpec) -> Self {
        let mut this = Self { placement: spec.placement.clone(), suspended: spec.suspend, ..Self::new(owner.clone()) };
        this.add_namespace(owner.name(), &spec.contents, "spec", false);
        this.note_policy(owner.name(), &spec.contents);
        this
    }

    pub fn of_service(owner: &Owner, spec: &OptionalServiceSpec) -> Self {
        let mut this = Self {
            placement: spec.placement.clone(),
            enabled: spec.enabled,
            suspended: spec.suspend,
            mode: spec.mode,
            failover_after: spec.failover_after.get(),
            min_ready: spec.min_ready_clusters,
            ..Self::new(owner.clone())
        };
        for namespace in &spec.managed_namespaces {
            this.note_policy(&namespace.name, &namespace.contents);
        }
        // What a service that is switched off would be made of does not matter, even if it is invalid.
        if !spec.enabled {
            return this;
        }
        this.depends_on = spec.depends_on.clone();
        for (at, namespace) in spec.managed_namespaces.iter().enumerate() {
            let field = format!("spec.managedNamespaces[{at}]");
            this.add_namespace(&namespace.name, &namespace.contents, &field, spec.wait);
        }
        this.add_resources(&spec.resources, "spec", None, spec.wait);
        this.has_servers = !spec.servers.is_empty();
        this.servers = this.has_servers.then(|| this.template(&spec.servers, "spec.servers")).flatten();
        this.certs = (!spec.certs.is_empty()).then(|| this.template(&spec.certs, "spec.certs")).flatten();
        for (at, entry) in spec.patches.iter().enumerate() {
            this.add_patch(entry, format!("spec.patches[{at}]"));
        }
        this
    }

    /// Stands in for an object that could not be decoded. It asks for everything in the namespaces where
    /// it has granted something, and is in doubt, so it keeps exactly what it has.
    pub fn unreadable(owner: &Owner, error: &str, namespaces: Vec<Name>) -> Self {
        let store = SecretStore { writer: true, access: Some(Access::Namespace), ..SecretStore::default() };
        let part = |name| NamespacePart {
            name,
            field: String::new(),
            share: Arc::default(),
            store: store.clone(),
            secrets: None,
        };
        let error = Some(Problem::new(Reason::InvalidSpec, error));
        Self { namespaces: namespaces.into_iter().map(part).collect(), error, ..Self::new(owner.clone()) }
    }

    pub fn follows_primary(&self) -> bool {
        self.enabled && (self.mode == Mode::Primary || self.reads.primary)
    }

    fn note_policy(&mut self, name: &Name, contents: &NamespaceContents) {
        match contents.deletion_policy {
            DeletionPolicy::Retain => self.retains.insert(name.clone()),
            DeletionPolicy::Delete => self.deletes.insert(name.clone()),
        };
    }

    fn add_namespace(&mut self, name: &Name, contents: &NamespaceContents, field: &str, wait: bool) {
        let share = Share {
            labels: contents.labels.clone(),
            annotations: contents.annotations.clone(),
            delete: contents.deletion_policy == DeletionPolicy::Delete,
            inherited: false,
        };
        self.add_resources(&contents.resources, field, Some(name), wait);
        let secrets = self.template(&contents.secrets, &format!("{field}.secrets"));
        let (field, store) = (field.to_owned(), contents.secret_store.clone());
        self.namespaces.push(NamespacePart { name: name.clone(), field, share: share.into(), store, secrets });
    }

    fn add_resources(&mut self, entries: &[ResourceEntry], field: &str, home: Option<&Name>, wait: bool) {
        for (at, entry) in entries.iter().enumerate() {
            let when = self.predicate(entry.when.as_deref(), &format!("{field}.resources[{at}]"));
            let field = format!("{field}.resources[{at}].manifest");
            if let Some(manifest) = self.template(&entry.manifest, &field) {
                self.resources.push(ResourcePart {
                    field,
                    manifest,
                    when,
                    side: entry.target,
                    home: home.cloned(),
                    wait,
                });
            }
        }
    }

    fn add_patch(&mut self, entry: &PatchEntry, field: String) {
        let when = self.predicate(entry.when.as_deref(), &field);
        let target = self.template(&entry.target, &format!("{field}.target"));
        let patch = match expr::patch::parse(&entry.patch) {
            Ok(patch) => self.template(&patch, &format!("{field}.patch")),
            Err(error) => {
                self.error.get_or_insert_with(|| Problem::new(Reason::PatchFailed, format!("{field}.patch: {error}")));
                None
            }
        };
        if let Some((target, patch)) = target.zip(patch) {
            self.patches.push(PatchPart { field, target, patch, when });
        }
    }

    fn template(&mut self, value: &impl Serialize, field: &str) -> Option<Template> {
        let template = self.checked(Template::compile(&serde_json::to_value(value).ok()?, field))?;
        self.reads |= template.reads();
        Some(template)
    }

    fn predicate(&mut self, source: Option<&str>, entry: &str) -> Option<Predicate> {
        let predicate = self.checked(Predicate::compile(source?, &format!("{entry}.when")))?;
        self.reads |= predicate.reads();
        Some(predicate)
    }

    fn checked<T>(&mut self, compiled: Result<T, ExprError>) -> Option<T> {
        let keep = |error: ExprError| {
            self.error.get_or_insert_with(|| Problem::new(Reason::InvalidExpression, error.to_string()));
        };
        compiled.map_err(keep).ok()
    }
}
