//! The access that a cluster gets in a namespace where none is stated. Nothing else decides that.

use std::{collections::BTreeSet, sync::Arc};

use chandler_api::{Access, Name};

use super::grants::{Contributor, Grants};
use crate::{
    object::{Key, Owner},
    plan::{
        Fleet, KeptDeclared, Narrowing, Role, compile::compiled_spec::Origin, evaluate::evaluated_spec::Declaration,
    },
};

/// What holds for all clusters of one namespace.
pub struct NamespaceAccess {
    narrowing: Option<Narrowing>,
    has_stand_in: bool,
    /// The source Secrets of the copies that the provisioner has there as a member.
    own_copies: BTreeSet<Key>,
    pub kept: KeptDeclared,
}

impl NamespaceAccess {
    /// `is_foreign` means that the provisioner has the Namespace, and Chandler did not create it.
    pub fn new(
        name: &Name,
        declarations: &[Arc<Declaration>],
        fleet: &Fleet,
        is_foreign: bool,
        before: &KeptDeclared,
    ) -> Self {
        let all = || declarations.iter().flat_map(|it| it.limits.iter().flat_map(|limits| limits.iter()).chain([it]));
        let of_entry = all().find_map(|declaration| {
            let entry = declaration.entries.iter().find(|entry| entry.has_keys || entry.varies)?;
            let field = match declaration.origin {
                Origin::Own => format!("{}: {}", declaration.owner, entry.field),
                _ => entry.field.to_string(),
            };
            Some(if entry.has_keys { Narrowing::Keys(field) } else { Narrowing::Varies(field) })
        });
        let of_namespace = || all().filter(|it| is_managed_namespace(&it.owner) && !it.origin.is_stand_in());
        let states = |access| of_namespace().any(|it| it.store.access == Some(access));
        let is_closed = states(Access::Declared) || of_namespace().any(|it| !it.store.enabled);
        let mut kept = KeptDeclared { everywhere: is_closed, ..KeptDeclared::default() };
        if !kept.everywhere && !states(Access::Namespace) && all().any(|it| is_managed_namespace(&it.owner)) {
            kept.everywhere = before.everywhere || of_entry.is_some();
            let stating = all().filter(|it| it.store.access == Some(Access::Declared)).flat_map(|it| it.secrets.keys());
            let is_member = |name: &&Name| !kept.everywhere && fleet.members.contains_key(*name);
            kept.on = stating.chain(&before.on).filter(is_member).cloned().collect();
        }
        let provisioner = fleet.members.values().find(|member| member.is_provisioner());
        let copies = all().filter_map(|it| it.secrets.get(&provisioner?.name)?.as_deref()).flatten();
        Self {
            narrowing: (is_foreign.then_some(Narrowing::NotCreated))
                .or((*name == fleet.ingress.namespace).then_some(Narrowing::Ingress))
                .or(of_entry),
            has_stand_in: all().any(|it| it.origin.is_stand_in()),
            own_copies: copies.map(|(_, it)| &it.source).filter(|it| it.namespace != *name).cloned().collect(),
            kept,
        }
    }

    /// Why one cluster does not get `Namespace` unasked. `recorded` is what its reader was last given.
    pub fn narrowing(
        &self,
        cluster: &Name,
        contributors: &[Contributor],
        recorded: Option<&Grants>,
    ) -> Option<Narrowing> {
        let opens = |contributor: &Contributor| {
            is_managed_namespace(contributor.owner)
                && contributor.gives(Role::Reader)
                && contributor.may_have_all(recorded)
        };
        let gets = |source: &Key| {
            contributors
                .iter()
                .flat_map(|contributor| contributor.secrets)
                .flatten()
                .any(|(_, copy)| copy.source == *source)
        };
        let had_all = recorded.is_some_and(|grants| grants.values().any(|grant| grant.all));
        (self.narrowing.clone())
            .or(self.kept.has(cluster).then_some(Narrowing::Earlier))
            .or((!contributors.iter().any(opens)).then_some(Narrowing::NotPlaced))
            .or((!self.own_copies.iter().all(gets)).then_some(Narrowing::OwnCopy))
            .or((self.has_stand_in && !had_all).then_some(Narrowing::Unreadable))
    }

    pub fn default(&self, cluster: &Name, contributors: &[Contributor], recorded: Option<&Grants>) -> Access {
        self.narrowing(cluster, contributors, recorded).map_or(Access::Namespace, |_| Access::Declared)
    }
}

/// Whether `access: Namespace` is stated for a cluster, and in force.
pub fn is_stated_open(contributors: &[Contributor], recorded: Option<&Grants>) -> bool {
    contributors
        .iter()
        .any(|it| it.store.enabled && it.store.access == Some(Access::Namespace) && it.may_have_all(recorded))
}

fn is_managed_namespace(owner: &Owner) -> bool {
    matches!(owner, Owner::Namespace(_))
}
