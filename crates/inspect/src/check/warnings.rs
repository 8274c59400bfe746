//! What works as declared, and may still not be what was meant. Pure.

use chandler_core::{clip::one_line, json::ObjectExt, neighbours::eso::ExternalSecretSpec, object::Cause, plan::Role};

use super::{
    evidence::{MemberEvidence, ProvisionerEvidence},
    wanted::Wanted,
};

pub fn of(wanted: &Wanted, source: &ProvisionerEvidence, delivered: &MemberEvidence) -> Vec<String> {
    let Wanted { cluster, namespace, .. } = wanted;
    let mut warnings = Vec::new();
    for (name, _) in source.secrets.iter().filter(|(name, is_kubeconfig)| **is_kubeconfig && wanted.may_use(name)) {
        warnings.push(format!(
            "Secret/{namespace}/{name} on the provisioner looks like a kubeconfig, and a store can read it: \
             move it, or set secretStore.access to Declared and leave it out of secrets"
        ));
    }
    if delivered.read.as_ref().is_err_and(|failure| failure.cause == Cause::Unreachable) {
        let url = &wanted.provider.server.url;
        warnings.push(format!("{url} cannot be reached from this machine, so no token was tried"));
    }
    for (name, copy) in delivered.copies.iter().filter(|_| wanted.role == Role::Reader && wanted.reach.is_some()) {
        let spec: ExternalSecretSpec = copy.spec_as();
        for source in spec.reads_through(Role::Reader.store()) {
            let cause = match source {
                Some(key) if wanted.may_use(key) => continue,
                Some(key) => format!("reads {key}, which Declared access shuts out: add it to secrets"),
                None => "uses find, which Declared access shuts out: name each Secret".to_owned(),
            };
            warnings.push(one_line(&format!("ExternalSecret/{namespace}/{name} on {cluster} {cause}"), 900));
        }
    }
    warnings
}
