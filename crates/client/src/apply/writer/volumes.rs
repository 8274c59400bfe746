//! Keeps the volumes that the garbage collector would delete with an object.
//!
//! Each volume is followed up through its owners. One that leads to the object loses that owner, and is given its
//! Namespace as an owner instead. The collector spares whatever has a living owner, so the volume is safe even if a
//! controller puts its own reference back, as the StatefulSet controller does.

use std::collections::{HashMap, HashSet};

use chandler_api::{Name, Reason, Side, is_dns_label, is_dns_subdomain};
use chandler_core::{
    json::{Meta, ObjectExt},
    object::{
        Cause, Failure, Key, Kind, Problem, Served, explain_declared,
        volume::{claim_prefixes, ephemeral_claims, has_claim_prefix, owner_references},
    },
    reconcile::VolumeCheck,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::api::{GetParams, ListParams, Patch};
use serde_json::{Value, json};

use super::{ATTEMPTS, Call, Stop};
use crate::{Pager, discover, params};

const PAGE: u32 = 200;
/// The owners that are read for one deletion.
const MAX_OWNERS: usize = 5000;
/// It is the living owner of what lies in no namespace.
const SYSTEM_NAMESPACE: &str = "kube-system";

/// The first requests that leave it open whether some volume is safe, each with its kind and plural.
struct SearchGaps {
    unseen: Option<(Kind, Name, Failure)>,
    unprotected: Option<(Kind, Name, Failure)>,
}

/// An object on the way from a volume to its last owner.
#[derive(Default)]
struct Ancestor {
    owners: Vec<OwnerReference>,
    ephemeral_claims: Vec<String>,
}

/// The search before one deletion.
struct VolumeSearch<'a> {
    call: &'a Call<'a>,
    /// The UID of the object that is to go.
    doomed: &'a str,
    served: HashMap<Kind, Option<Served>>,
    /// By UID.
    ancestors: HashMap<String, Ancestor>,
    /// The UIDs of Namespaces, by name.
    namespaces: HashMap<String, String>,
    gaps: SearchGaps,
}

impl Call<'_> {
    /// Succeeds once the object with this UID may go.
    pub(super) async fn keep_volumes(&self, uid: &Name) -> Result<(), Stop> {
        if self.volumes == VolumeCheck::Skip || self.dry_run().is_some() {
            return Ok(());
        }
        let mut attempts = 1;
        let SearchGaps { unseen, unprotected } = loop {
            let gaps = Box::pin(VolumeSearch::new(self, uid).run()).await;
            match &gaps.unprotected {
                Some((.., Failure { cause: Cause::Conflict, .. })) if attempts < ATTEMPTS => attempts += 1,
                _ => break gaps,
            }
        };
        let Some((kind, plural, failure)) = unprotected.or(unseen.filter(|_| self.volumes != VolumeCheck::IfVisible))
        else {
            return Ok(());
        };
        match failure.cause {
            Cause::Unreachable | Cause::Unauthorized | Cause::Fenced | Cause::Throttled | Cause::Conflict => {
                Err(failure.into())
            }
            _ if self.volumes == VolumeCheck::Approved => Ok(()),
            _ => Err(Stop::Problem(self.unprotected(&kind, &plural, &failure))),
        }
    }

    fn unprotected(&self, kind: &Kind, plural: &str, failure: &Failure) -> Problem {
        let subject = format!("{} stays until it is approved, since it may take volumes along", self.key);
        // `--allow` would add the right to delete them.
        let message = if kind.is_volume() && self.side == Side::Workload && failure.cause == Cause::Forbidden {
            let rights = format!("grant the kubeconfig's user list and patch on {plural}");
            format!("{subject}: {failure}: run `chandler join` again, or {rights}")
        } else {
            explain_declared(&subject, self.side, (kind, plural), None, failure).message
        };
        Problem::new(Reason::DeletionHeld, message)
    }
}

impl<'a> VolumeSearch<'a> {
    fn new(call: &'a Call<'a>, doomed: &'a str) -> Self {
        let (served, ancestors, namespaces) = Default::default();
        Self { call, doomed, served, ancestors, namespaces, gaps: SearchGaps { unseen: None, unprotected: None } }
    }

    async fn run(mut self) -> SearchGaps {
        let scope = &self.call.key.namespace;
        let claims = self.list(&Kind::VolumeClaim, scope, None).await;
        let prefixes = if claims.is_empty() { Vec::new() } else { self.doomed_prefixes().await };
        for claim in &claims {
            let is_named = |(namespace, prefix): &(String, String)| {
                namespace == claim.namespace() && has_claim_prefix(claim.name(), prefix)
            };
            self.keep(&Kind::VolumeClaim, claim, prefixes.iter().any(is_named)).await;
        }
        // Only what lies in no namespace can own something that lies in none.
        for kind in Kind::other_volumes().into_iter().filter(|it| scope.is_empty() || !it.is_builtin_cluster_scoped()) {
            for volume in self.list(&kind, scope, None).await {
                self.keep(&kind, &volume, false).await;
            }
        }
        let with_claims: HashSet<_> = claims.iter().map(ObjectExt::namespace).collect();
        if scope.is_empty() && !with_claims.is_empty() {
            for namespace in self.list(&Kind::Namespace, "", None).await {
                if with_claims.contains(namespace.name()) {
                    self.keep(&Kind::Namespace, &namespace, false).await;
                }
            }
        }
        self.gaps
    }

    /// For each StatefulSet that would go and delete its claims, its namespace and how their names begin.
    async fn doomed_prefixes(&mut self) -> Vec<(String, String)> {
        let mut doomed = Vec::new();
        let (key, kind) = (self.call.key, Kind::stateful_set());
        let sets = match key.kind == kind {
            true => self.list(&kind, &key.namespace, Some(&key.name)).await,
            // A StatefulSet that cannot be listed is still found, or missed, as the owner of its claims.
            false => self.try_list(&kind, &key.namespace, None).await.unwrap_or_default(),
        };
        for set in sets {
            let (prefixes, owners) = (claim_prefixes(&set), owner_references(&set));
            self.ancestors.insert(set.uid().to_owned(), Ancestor { owners: owners.clone(), ..Ancestor::default() });
            if !prefixes.is_empty() && (set.uid() == self.doomed || self.leads_to_doomed(owners, &set).await) {
                doomed.extend(prefixes.into_iter().map(|prefix| (set.namespace().to_owned(), prefix)));
            }
        }
        doomed
    }

    async fn keep(&mut self, kind: &Kind, volume: &Value, mut is_doomed: bool) {
        let (all, mut living) = (owner_references(volume), Vec::new());
        for owner in all {
            if self.leads_to_doomed(vec![owner.clone()], volume).await {
                let pod = self.ancestors.get(&owner.uid);
                if pod.is_some_and(|pod| pod.ephemeral_claims.iter().any(|claim| claim == volume.name())) {
                    return;
                }
                is_doomed = true;
            } else {
                living.push(owner);
            }
        }
        if is_doomed && let Err(failure) = self.give_to_namespace(kind, volume, living).await {
            let gap = self.gap(kind, failure);
            self.gaps.unprotected.get_or_insert(gap);
        }
    }

    async fn give_to_namespace(
        &mut self,
        kind: &Kind,
        volume: &Value,
        mut owners: Vec<OwnerReference>,
    ) -> Result<(), Failure> {
        let name = Some(volume.namespace()).filter(|name| !name.is_empty()).unwrap_or(SYSTEM_NAMESPACE);
        let uid = self.namespace_uid(name).await?;
        if owners.iter().any(|owner| owner.uid == uid) {
            return Ok(());
        }
        let (api_version, owner_kind) = ("v1".to_owned(), Kind::Namespace.name().to_owned());
        owners.push(OwnerReference { api_version, kind: owner_kind, name: name.to_owned(), uid, ..Default::default() });
        let metadata = json!({ "resourceVersion": volume.meta(Meta::ResourceVersion), "ownerReferences": owners });
        let Some(served) = self.served(kind).await? else { return Ok(()) };
        let patch = Patch::Merge(json!({ "metadata": metadata }));
        let request = served.objects(kind, volume.namespace()).patch_metadata(volume.name(), &params::patch(), &patch);
        match self.call.send(request).await {
            Err(Failure { cause: Cause::NotFound, .. }) => Ok(()),
            Err(failure) => Err(failure),
            Ok(_) => {
                tracing::info!(object = %self.call.key, volume = %Key::of(kind, volume), "kept a volume");
                Ok(())
            }
        }
    }

    async fn namespace_uid(&mut self, name: &str) -> Result<String, Failure> {
        if let Some(uid) = self.namespaces.get(name) {
            return Ok(uid.clone());
        }
        let request = kube::core::Request::new("/api/v1/namespaces").get_metadata(name, &GetParams::default());
        let uid = self.call.send(request).await?.uid().to_owned();
        self.namespaces.insert(name.to_owned(), uid.clone());
        Ok(uid)
    }

    /// Whether one of these owners of `dependent` is the doomed object, or is owned by it through any others.
    async fn leads_to_doomed(&mut self, mut open: Vec<OwnerReference>, dependent: &Value) -> bool {
        let mut visited = HashSet::new();
        while let Some(owner) = open.pop() {
            if owner.uid == self.doomed {
                return true;
            }
            if !visited.insert(owner.uid.clone()) {
                continue;
            }
            if !self.ancestors.contains_key(&owner.uid) {
                let Some(ancestor) = self.read_owner(&owner, dependent.namespace()).await else { return false };
                self.ancestors.insert(owner.uid.clone(), ancestor);
            }
            open.extend(self.ancestors[&owner.uid].owners.iter().cloned());
        }
        false
    }

    /// `None` once too many have been read.
    async fn read_owner(&mut self, owner: &OwnerReference, namespace: &str) -> Option<Ancestor> {
        let group = owner.api_version.split_once('/').map_or("", |(group, _)| group);
        let kind = Kind::new(group, &owner.kind);
        if self.ancestors.len() >= MAX_OWNERS {
            self.miss(&kind, Failure::new(Cause::Undecodable, format!("volumes have more than {MAX_OWNERS} owners")));
            return None;
        }
        // These words become part of a request.
        let could_exist = (group.is_empty() || is_dns_subdomain(group)) && !owner.name.contains([',', '=', '\\']);
        let found = if could_exist { self.list(&kind, namespace, Some(&owner.name)).await } else { Vec::new() };
        let read = |it: &Value| Ancestor { owners: owner_references(it), ephemeral_claims: ephemeral_claims(it) };
        Some(found.iter().find(|it| it.uid() == owner.uid).map(read).unwrap_or_default())
    }

    /// All objects of a kind, or the one of this name. That is listed too, so that one right is enough, except for a
    /// Pod: a member need not let Chandler list those.
    async fn list(&mut self, kind: &Kind, namespace: &str, name: Option<&str>) -> Vec<Value> {
        let listed = self.try_list(kind, namespace, name).await;
        listed.map_err(|failure| self.miss(kind, failure)).unwrap_or_default()
    }

    async fn try_list(&mut self, kind: &Kind, namespace: &str, name: Option<&str>) -> Result<Vec<Value>, Failure> {
        let Some(served) = self.served(kind).await? else { return Ok(Vec::new()) };
        if !(namespace.is_empty() || is_dns_label(namespace)) {
            return Err(Failure::undecodable());
        }
        let request = served.objects(kind, namespace);
        if let Some(name) = name.filter(|_| (kind.group(), kind.name()) == ("", "Pod")) {
            return match self.call.send(request.get(name, &GetParams::default())).await {
                Err(Failure { cause: Cause::NotFound, .. }) => Ok(Vec::new()),
                pod => Ok(vec![outline(&pod?)]),
            };
        }
        let params = ListParams { field_selector: name.map(|it| format!("metadata.name={it}")), ..Default::default() };
        let (mut pager, mut objects) = (Pager::new(params.limit(PAGE)), Vec::new());
        loop {
            let page = pager.next(self.call.client, &request, *kind != Kind::stateful_set()).await?;
            objects.extend(page.items.iter().map(outline));
            if page.next.is_none() {
                return Ok(objects);
            }
        }
    }

    async fn served(&mut self, kind: &Kind) -> Result<Option<Served>, Failure> {
        if !self.served.contains_key(kind) {
            self.served.insert(kind.clone(), discover(self.call.client, kind).await?);
        }
        Ok(self.served[kind].clone())
    }

    fn miss(&mut self, kind: &Kind, failure: Failure) {
        let gap = self.gap(kind, failure);
        self.gaps.unseen.get_or_insert(gap);
    }

    fn gap(&self, kind: &Kind, failure: Failure) -> (Kind, Name, Failure) {
        let served = self.served.get(kind).and_then(Option::as_ref);
        (kind.clone(), served.map(|it| it.plural.clone()).unwrap_or_default(), failure)
    }
}

/// As much of an object as the search reads.
fn outline(object: &Value) -> Value {
    let mut outline = json!({});
    for field in [Meta::Name, Meta::Namespace, Meta::Uid, Meta::ResourceVersion, Meta::OwnerReferences] {
        outline.set_meta(field, object.meta(field).clone());
    }
    for field in ["persistentVolumeClaimRetentionPolicy", "volumeClaimTemplates", "volumes"] {
        if let Some(value) = object.spec().get(field) {
            outline.spec_mut()[field] = value.clone();
        }
    }
    outline
}
