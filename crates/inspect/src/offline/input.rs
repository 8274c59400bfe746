//! Sorts documents into Chandler's objects and the rest, and checks each of Chandler's by itself.

use std::{collections::BTreeMap, path::PathBuf};

use chandler_api::{API_VERSION, GROUP, Name, PlatformSpec, is_dns_label, is_dns_subdomain};
use chandler_core::{
    clip::closest,
    clip::suggest,
    inputs::{OwnKind, Parsed, Resource, Resources, SharedFields, parse_spec},
    json::{ObjectExt, view},
    object::{Key, Kind, Owner, Served},
    schema::{Checker, FieldError, SCHEMAS},
};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::JSONSchemaProps;
use serde_json::Value;

use super::{
    ConfigMaps, Diagnostic, Document, expressions, files, lossy,
    object::{InputObject, RequestInput},
    other_tools,
};

#[derive(Default)]
pub struct Input {
    pub objects: BTreeMap<Owner, InputObject>,
    /// By namespace and name.
    pub requests: BTreeMap<(Name, Name), RequestInput>,
    /// The objects of other kinds.
    pub others: Vec<Document>,
    pub diagnostics: Vec<Diagnostic>,
    /// The Platforms that stand in for those that no file has.
    pub assumed: BTreeMap<Name, PlatformSpec>,
}

impl Input {
    pub fn read(paths: &[PathBuf]) -> anyhow::Result<Self> {
        let mut input = Self::default();
        let mut checker = Checker::default();
        for document in files::read(paths, &mut input.diagnostics)? {
            input.add(document, &mut checker);
        }
        input.diagnostics.extend(other_tools::warnings(&input.objects, &input.others));
        Ok(input)
    }

    /// How many objects of Chandler's kinds there are.
    pub fn count(&self) -> usize {
        self.objects.len() + self.requests.len()
    }

    /// Where an owner is written, or the request that it is made for.
    pub(super) fn document(&self, owner: &Owner) -> Option<&Document> {
        let requested = || {
            let is_its = |((namespace, name), _): &(&(Name, Name), _)| {
                *owner == Owner::Namespace(name.clone()) && name.starts_with(&**namespace)
            };
            Some(&self.requests.iter().rfind(is_its)?.1.document)
        };
        self.objects.get(owner).map(|entry| &entry.document).or_else(requested)
    }

    pub fn platforms(&self) -> impl Iterator<Item = (&Name, &PlatformSpec)> {
        let given = self.objects.iter().filter_map(|(owner, entry)| match &entry.parsed {
            Some(Parsed::Platform(spec)) => Some((owner.name(), &**spec)),
            _ => None,
        });
        given.chain(&self.assumed)
    }

    /// The objects that have no error.
    pub(super) fn resources(&self) -> Resources {
        let resource = |(owner, object): (&Owner, &InputObject)| {
            let platform = view::<SharedFields>(&object.spec).platform.unwrap_or(owner.name());
            Some(((OwnKind::of(owner), owner.name().clone()), Resource::offline(platform, object.parsed.clone()?)))
        };
        self.objects.iter().filter_map(resource).collect()
    }

    /// Reports each object whose Platform is not among the files.
    pub fn check_platforms(&mut self) {
        let platforms = self.objects.keys().filter(|owner| matches!(owner, Owner::Platform(_)));
        let platforms: Vec<_> = platforms.map(|owner| owner.name().as_str()).collect();
        // It may be in a file that could not be read.
        if platforms.is_empty() && self.diagnostics.iter().any(|it| it.is_error() && it.object.is_empty()) {
            return;
        }
        for InputObject { document, spec, .. } in self.objects.values() {
            let Some(name) = view::<SharedFields>(spec).platform.filter(|name| !platforms.contains(name)) else {
                continue;
            };
            let remedy = closest(name, platforms.iter().copied())
                .map_or_else(|| "add it with -f".to_owned(), |meant| format!("did you mean {meant}?"));
            self.diagnostics
                .push(document.error("spec.platform", format!("no file has the Platform {name}: {remedy}")));
        }
    }

    /// The data of the ConfigMaps among the files. One without a namespace is taken to be in `operator_namespace`.
    pub fn config_maps(&self, operator_namespace: &Name) -> ConfigMaps {
        let config_maps = self.others.iter().filter(|it| it.kind() == "ConfigMap" && it.value.api_version() == "v1");
        let entry = |document: &Document| {
            let key = Key::of(&Kind::ConfigMap, &document.value);
            let namespace = if key.namespace.is_empty() { operator_namespace } else { &key.namespace };
            let data = document.value.data().as_object().cloned().unwrap_or_default();
            (format!("{namespace}/{}", key.name), data)
        };
        config_maps.map(entry).collect()
    }

    fn add(&mut self, document: Document, checker: &mut Checker) {
        let (kind, api_version) = (document.kind(), document.value.api_version());
        let group = api_version.split('/').next().unwrap_or_default();
        let schema = SCHEMAS.get(kind);
        // Another project may have a kind of the same name, but hardly a group of almost the same.
        let is_near = || !group.contains('.') || strsim::osa_distance(&group.to_lowercase(), GROUP) <= 3;
        if group != GROUP && !(schema.is_some() && is_near()) {
            if kind.is_empty() || api_version.is_empty() {
                let message = "this has no apiVersion or no kind, so it is passed over";
                return self.diagnostics.push(document.error("", message).warning());
            }
            return self.others.push(document);
        }
        let Some(schema) = schema else {
            let kinds: Vec<_> = SCHEMAS.keys().map(String::as_str).collect();
            return self.diagnostics.push(document.error("kind", format!("unknown kind: {}", suggest(kind, &kinds))));
        };
        if kind == Served::requests().0.name() {
            return self.add_request(schema, document, checker);
        }
        // `kubectl get` also shows what the operator writes: the WorkloadClusters, and each Platform's own refresh.
        let Ok(owner) = Owner::try_from(format!("{kind}/{}", document.name())) else { return };
        if document.value.owners().next().is_some_and(|it| it.kind == "Platform") && matches!(owner, Owner::Refresh(_))
        {
            return;
        }
        let (spec, mut faults) = check(schema, &document, checker);
        let parsed = faults.is_empty().then(|| parse_spec(&owner, &spec).map_err(|fault| faults.push(fault)).ok());
        let is_requested = view::<SharedFields>(&spec).requested_by.is_some();
        if (matches!(owner, Owner::Namespace(_) | Owner::Class(_)) && !is_requested) || spec["enabled"] == true {
            expressions::check(&spec, "spec", &mut faults);
        }
        self.diagnostics.extend(faults.iter().map(|(field, message)| document.error(field, message)));
        self.diagnostics.extend(lossy::check(&document));
        match self.objects.get(&owner) {
            Some(first) if first.spec == spec => {}
            Some(first) => self.diagnostics.push(duplicate(&first.document, &document)),
            None => {
                let parsed = parsed.flatten().filter(|_| faults.is_empty());
                self.objects.insert(owner, InputObject { document, parsed, spec });
            }
        }
    }

    fn add_request(&mut self, schema: &'static JSONSchemaProps, document: Document, checker: &mut Checker) {
        let (spec, mut faults) = check(schema, &document, checker);
        let id = (Name::new(document.value.namespace()), document.name());
        if !is_dns_label(&id.0) {
            faults.push((
                "metadata.namespace".into(),
                "must be the team's own namespace on the provisioner: give it".into(),
            ));
        }
        self.diagnostics.extend(faults.iter().map(|(field, message)| document.error(field, message)));
        self.diagnostics.extend(lossy::check(&document));
        match self.requests.get(&id) {
            Some(first) if first.spec == spec => {}
            Some(first) => self.diagnostics.push(duplicate(&first.document, &document)),
            None => drop(self.requests.insert(id, RequestInput { document, is_valid: faults.is_empty(), spec })),
        }
    }
}

/// The spec with its defaults, and what an API server would refuse.
fn check(schema: &'static JSONSchemaProps, document: &Document, checker: &mut Checker) -> (Value, Vec<FieldError>) {
    let mut object = document.value.clone();
    let mut faults = checker.check(schema, &mut object);
    if object.api_version() != API_VERSION {
        faults.push(("apiVersion".into(), format!("must be {API_VERSION}")));
    }
    if faults.is_empty() && !is_dns_subdomain(object.name()) {
        faults.push(("metadata.name".into(), "must be lower-case letters, digits, '-' and '.'".into()));
    }
    (object.spec_mut().take(), faults)
}

fn duplicate(first: &Document, second: &Document) -> Diagnostic {
    let Diagnostic { file, line, .. } = first.error("", "");
    second.error("metadata.name", format!("is also at {file}:{line}, with another spec: keep one"))
}
