//! Judges the NamespaceRequests among the files as the operator would.

use chandler_api::{ManagedNamespaceSpec, Name};
use chandler_core::{
    inputs::{
        NamespaceFacts, Namespaces, OwnKind, Parsed, RequestableClasses, Resource, Resources, TeamRequest, Tenant,
    },
    json::ObjectExt,
    object::Owner,
    plan::{Fleet, Spec},
};

use super::{Diagnostic, Document, Input, object::RequestInput};

/// What became of the requests.
#[derive(Default)]
pub struct Verdicts {
    /// Each ManagedNamespace, by name.
    pub granted: Vec<(Name, ManagedNamespaceSpec)>,
    pub refused: Vec<Diagnostic>,
}

impl Input {
    /// Judges those that are this fleet's to answer, and adds their ManagedNamespaces to `resources`. Without the
    /// provisioner's `namespaces`, those among the files stand in.
    pub(crate) fn grant(&self, fleet: &Fleet, resources: &mut Resources, namespaces: Option<&Namespaces>) -> Verdicts {
        let in_files = self.namespaces();
        let (mut verdicts, mut requestable_classes) = (Verdicts::default(), RequestableClasses::default());
        for entry in self.requests.values().filter(|entry| entry.is_valid) {
            let request = entry.request();
            let mut tenant = Tenant::new(&request.namespace, resources, namespaces.unwrap_or(&Namespaces::new()));
            tenant.namespaces.extend(in_files.clone());
            tenant.is_assumed = namespaces.is_none();
            // Files may simply lack the class.
            if tenant.platform(&request).map_or(tenant.is_assumed, |platform| *platform != fleet.name) {
                continue;
            }
            match tenant.judge(&request, &[], Some(fleet), &mut requestable_classes) {
                Ok(spec) => {
                    let resource = Resource::offline(&fleet.name, Parsed::Spec(Spec::Namespace(spec.clone()).into()));
                    resources.insert((OwnKind::Namespaces, request.name.clone()), resource);
                    verdicts.granted.push((request.name, spec));
                }
                Err(problem) => {
                    let (field, message) = problem.own_field().unwrap_or(("spec", &problem.message));
                    verdicts.refused.push(entry.document.error(field, message));
                }
            }
        }
        verdicts
    }

    /// Warns of each request whose class is not among the files, since that leaves only its form to check.
    pub fn check_classes_of_requests(&mut self) {
        for RequestInput { document, .. } in self.requests.values() {
            let Ok(spec) = TeamRequest::read(&document.value).spec() else { continue };
            if !self.objects.contains_key(&Owner::Class(spec.class.clone())) {
                let message = format!(
                    "no file has the NamespaceClass {}, so this is not tried against it: add it with -f",
                    spec.class
                );
                self.diagnostics.push(document.error("spec.class", message).warning());
            }
        }
    }

    pub fn namespace_documents(&self) -> impl Iterator<Item = &Document> {
        self.others.iter().filter(|it| it.kind() == "Namespace" && it.value.api_version() == "v1")
    }

    fn namespaces(&self) -> Namespaces {
        self.namespace_documents().map(|it| (it.name(), NamespaceFacts::read(&it.value))).collect()
    }
}
