//! `chandler suspend` and `chandler resume`

use anyhow::{Context, anyhow, bail};

use serde_json::{Value, json};

use super::{
    args::{Addressee, label, require_known, subject},
    deadline::Timeout,
    live::{Amendment, Connect, OwnObjects, ProvisionerClient, current_condition},
    output::note,
    target::block_on,
};
use crate::{
    api::{Name, keys},
    inputs::{Surroundings, joined},
    json::{Meta, ObjectExt},
    object::Owner,
};

#[derive(clap::Args)]
pub struct Args {
    /// platform, cluster, namespace, class, service or refresh, or what kubectl calls it; KIND/NAME will do too
    kind: String,

    /// The object's name
    name: Option<String>,

    /// For a cluster, its Platform, where several have one of that name
    #[arg(long, value_name = "NAME", value_parser = label)]
    platform: Option<Name>,

    #[command(flatten)]
    timeout: Timeout,

    #[command(flatten)]
    connect: Connect,
}

pub fn run(args: &Args, suspend: bool) -> anyhow::Result<()> {
    let subject = subject(&args.kind, args.name.as_deref())?;
    block_on(async {
        let provisioner = args.connect.open().await?;
        let own = OwnObjects::read(&provisioner).await?;
        let (owner, what) = match subject {
            Addressee::Object(owner) => {
                let known = own.objects.keys().filter(|other| other.kind() == owner.kind());
                require_known(owner.kind(), [owner.name()], known.map(Owner::name))?;
                let patched = provisioner.amend(&owner, &of_object(suspend)).await;
                patched.with_context(|| format!("cannot change {owner}"))?;
                (owner.clone(), owner.to_string())
            }
            Addressee::Cluster(name) => {
                let (platform, cluster) = match name.split_once('.') {
                    Some((platform, cluster)) => (Some(platform.into()), cluster.into()),
                    None => (args.platform.clone(), name),
                };
                let owner = set_cluster(&provisioner, &own, platform.as_ref(), &cluster, suspend).await?;
                let what = format!("the cluster {cluster} of {owner}");
                (owner, what)
            }
        };
        let done = if suspend { "suspended" } else { "resumed" };
        let seen = args.timeout.start().wait_on(provisioner.changes(&owner), async || {
            let object = provisioner.get_own(&owner).await.map_err(|error| format!("{error:#}"))?;
            let ready = current_condition(&object, "Ready")
                .ok_or("the operator has not seen that: check that it is running")?;
            Ok(ready.reason.to_owned())
        });
        let reason = seen.await.map_err(|awaited| anyhow!("{what} is {done}, but {awaited}"))?;
        note(format!("{what} is {done}; the operator reports {reason}"));
        Ok(())
    })
}

/// A cluster is suspended in its Platform's list. A discovered one gets an entry there for the purpose.
async fn set_cluster(
    provisioner: &ProvisionerClient,
    own: &OwnObjects,
    platform: Option<&Name>,
    cluster: &Name,
    suspend: bool,
) -> anyhow::Result<Owner> {
    let mut members = Vec::new();
    for name in own.choose(platform)? {
        let snapshot = own.snapshot(&name, &provisioner.home, &Surroundings::default())?;
        let fleet = snapshot.fleet(&provisioner.ledger(own.platform(&name)).await?, &[], None);
        members.extend(fleet.members.into_keys().map(|member| (name.clone(), member)));
    }
    require_known("cluster", [cluster], members.iter().map(|(_, member)| member))?;
    members.retain(|(_, member)| member == cluster);
    let [(platform, _)] = &members[..] else {
        bail!("several Platforms have a cluster {cluster}: choose one with --platform")
    };
    let owner = Owner::Platform(platform.clone());
    if let Some(amendment) = of_cluster(own.platform(platform), cluster, suspend) {
        let patched = provisioner.amend(&owner, &amendment).await;
        patched.with_context(|| format!("cannot change {owner}; if someone else just did, run this again"))?;
    }
    Ok(owner)
}

pub fn of_object(suspend: bool) -> Amendment {
    Amendment::Merge(json!({ "spec": { "suspend": suspend } }))
}

/// The JSON patch for the Platform, unless there is nothing to change. Applying the Platform's file again would take
/// the field away, and leaves the annotation.
pub fn of_cluster(platform: &Value, cluster: &str, suspend: bool) -> Option<Amendment> {
    let (key, annotations) = (format!("{}{cluster}", keys::SUSPEND_PREFIX), platform.meta(Meta::Annotations));
    let path = format!("/metadata/annotations/{}", key.replace('/', "~1"));
    let annotate = match (suspend, annotations.is_null()) {
        (true, true) => Some(json!({ "op": "add", "path": "/metadata/annotations", "value": { key: "true" } })),
        (true, false) => Some(json!({ "op": "add", "path": path, "value": "true" })),
        (false, _) => annotations.get(&key).map(|_| json!({ "op": "remove", "path": path })),
    };
    let changes: Vec<_> = entry_change(platform, cluster, suspend).into_iter().chain(annotate).collect();
    // The test makes the patch fail if the list has changed since it was read.
    let test = json!({ "op": "test", "path": "/metadata/generation", "value": platform.meta(Meta::Generation) });
    (!changes.is_empty()).then(|| Amendment::Json([test].into_iter().chain(changes).collect()))
}

fn entry_change(platform: &Value, cluster: &str, suspend: bool) -> Option<Value> {
    let entries = platform.spec()["clusters"].as_array();
    let entry = json!({ "name": cluster, "suspend": true });
    if let Some(mut joined) = joined::unlisted(platform).into_iter().find(|entry| entry["name"] == cluster) {
        joined["suspend"] = suspend.into();
        let path = format!("/metadata/annotations/{}", joined::key(cluster).replace('/', "~1"));
        return Some(json!({ "op": "add", "path": path, "value": joined.to_string() }));
    }
    let at = entries.and_then(|entries| entries.iter().position(|entry| entry["name"] == cluster));
    Some(match (at, entries) {
        (Some(at), Some(entries)) if !suspend && entries[at] == entry => {
            json!({ "op": "remove", "path": format!("/spec/clusters/{at}") })
        }
        (Some(at), _) => json!({ "op": "add", "path": format!("/spec/clusters/{at}/suspend"), "value": suspend }),
        (None, _) if !suspend => return None,
        (None, Some(_)) => json!({ "op": "add", "path": "/spec/clusters/-", "value": entry }),
        (None, None) => json!({ "op": "add", "path": "/spec/clusters", "value": [entry] }),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn patched(spec: &Value, suspend: bool) -> Value {
        let mut platform = json!({ "metadata": { "generation": 3 }, "spec": spec });
        let Some(Amendment::Json(operations)) = of_cluster(&platform, "edge1", suspend) else { panic!("no patch") };
        let patch: json_patch::Patch = serde_json::from_value(operations.into()).unwrap();
        json_patch::patch(&mut platform, &patch).unwrap();
        platform["spec"].take()
    }

    #[test]
    fn a_discovered_cluster_has_an_entry_only_while_it_is_suspended() {
        let entry = json!({ "name": "edge1", "suspend": true });
        assert_eq!(patched(&json!({}), true), json!({ "clusters": [entry] }));

        let others = json!({ "clusters": [{ "name": "core1" }] });
        let suspended = patched(&others, true);
        assert_eq!(suspended, json!({ "clusters": [{ "name": "core1" }, entry] }));
        assert_eq!(patched(&suspended, false), others);
        assert!(of_cluster(&json!({ "spec": others }), "edge1", false).is_none());
    }

    #[test]
    fn a_joined_cluster_that_the_file_lacks_gets_no_entry_that_would_hide_its_own() {
        let annotations = json!({ joined::key("edge1"): r#"{"name":"edge1","index":4,"suspend":true}"# });
        let change = entry_change(&json!({ "metadata": { "annotations": annotations } }), "edge1", false).unwrap();
        assert_eq!(change["path"], "/metadata/annotations/joined.chandler.dev~1edge1");
        let entry: Value = serde_json::from_str(change["value"].as_str().unwrap()).unwrap();
        assert_eq!(entry, json!({ "name": "edge1", "index": 4, "suspend": false }));
    }

    #[test]
    fn a_listed_cluster_keeps_its_entry() {
        let spec = |suspend: bool| json!({ "clusters": [{ "name": "edge1", "index": 4, "suspend": suspend }] });
        assert_eq!(patched(&spec(false), true), spec(true));
        assert_eq!(patched(&spec(true), false), spec(false));
    }
}
