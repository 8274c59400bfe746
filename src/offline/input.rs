//! Sorts documents into Chandler's objects and the rest, and checks each of Chandler's by itself.

use std::{collections::BTreeMap, path::PathBuf};

use super::{
    ConfigMaps, Diagnostic, Document,
    diagnostic::suggest,
    expressions, files,
    object::InputObject,
    other_tools,
    schema::{Checker, SCHEMAS},
};
use crate::{
    api::{API_VERSION, GROUP, Name, PlatformSpec, is_dns_subdomain},
    inputs::{OwnKind, Parsed, Resource, Resources, SharedFields, parse_spec},
    json::{ObjectExt, view},
    object::{Key, Kind, Owner},
};

#[derive(Default)]
pub struct Input {
    pub objects: BTreeMap<Owner, InputObject>,
    /// The objects of other kinds.
    pub others: Vec<Document>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Input {
    pub fn read(paths: &[PathBuf]) -> anyhow::Result<Self> {
        let mut input = Self::default();
        let mut checker = Checker::new();
        for document in files::read(paths, &mut input.diagnostics)? {
            input.add(document, &mut checker);
        }
        input.diagnostics.extend(other_tools::warnings(&input.objects, &input.others));
        Ok(input)
    }

    pub fn platforms(&self) -> impl Iterator<Item = (&Name, &PlatformSpec)> {
        self.objects.iter().filter_map(|(owner, entry)| match &entry.parsed {
            Some(Parsed::Platform(spec)) => Some((owner.name(), &**spec)),
            _ => None,
        })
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
            let remedy = super::closest(name, platforms.iter().copied())
                .map_or_else(|| "add it with -f".to_owned(), |meant| format!("did you mean {meant}?"));
            self.diagnostics
                .push(document.error("spec.platform", format!("no file has the Platform {name}: {remedy}")));
        }
    }

    /// The data of the ConfigMaps among the files. One without a namespace is taken to be in `home`.
    pub fn config_maps(&self, home: &Name) -> ConfigMaps {
        let config_maps = self.others.iter().filter(|it| it.kind() == "ConfigMap" && it.value.api_version() == "v1");
        let entry = |document: &Document| {
            let key = Key::of(&Kind::ConfigMap, &document.value);
            let namespace = if key.namespace.is_empty() { home } else { &key.namespace };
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
        // `kubectl get` also shows what the operator writes: the WorkloadClusters, and each Platform's own refresh.
        let Ok(owner) = Owner::try_from(format!("{kind}/{}", document.name())) else { return };
        if document.value.owners().next().is_some_and(|it| it.kind == "Platform") && matches!(owner, Owner::Refresh(_))
        {
            return;
        }
        let mut object = document.value.clone();
        let mut faults = checker.check(schema, &mut object);
        if api_version != API_VERSION {
            faults.push(("apiVersion".into(), format!("must be {API_VERSION}")));
        }
        if faults.is_empty() && !is_dns_subdomain(owner.name()) {
            faults.push(("metadata.name".into(), "must be lower-case letters, digits, '-' and '.'".into()));
        }
        let spec = object.spec_mut().take();
        let parsed = faults.is_empty().then(|| parse_spec(&owner, &spec).map_err(|fault| faults.push(fault)).ok());
        if matches!(owner, Owner::Namespace(_) | Owner::Class(_)) || spec["enabled"] == true {
            expressions::check(&spec, "spec", &mut faults);
        }
        self.diagnostics.extend(faults.iter().map(|(field, message)| document.error(field, message)));
        match self.objects.get(&owner) {
            Some(first) if first.spec == spec => {}
            Some(first) => {
                let Diagnostic { file, line, .. } = first.document.error("", "");
                let message = format!("is also at {file}:{line}, with another spec: keep one");
                self.diagnostics.push(document.error("metadata.name", message));
            }
            None => {
                let parsed = parsed.flatten().filter(|_| faults.is_empty());
                self.objects.insert(owner, InputObject { document, parsed, spec });
            }
        }
    }
}
