//! What a write takes from the object that is there, so that it undoes no other controller's work.

use chandler_api::keys;
use serde_json::{Value, json};

use super::Apply;
use crate::{
    json::{ObjectExt, items},
    object::{
        FieldPath, KeptField, Key, Kind, annotation,
        managers::{self, PULL_SECRETS},
        quantity,
    },
};

impl Apply {
    /// Whether it needs all of the object that is there, and not only its metadata.
    pub fn builds_on_live(&self, key: &Key) -> bool {
        let sets_pull_secrets = key.kind == Kind::ServiceAccount && self.manifest.get(PULL_SECRETS).is_some();
        let has_others = self.has_co_managers || !self.kept.is_empty() || sets_pull_secrets;
        self.authored && (has_others || self.may_shed_claims || key.kind == Kind::VolumeClaim)
    }

    pub fn adapt(&mut self, key: &Key, live: &Value) {
        if !self.authored {
            return;
        }
        // No autoscaler goes to zero for a standby, or for maintenance.
        let scaled =
            managers::scaled_fields(live).into_iter().filter(|path| path.get(&self.manifest) != Some(&json!(0)));
        let scaled: Vec<_> = scaled.map(KeptField::new).collect();
        let version = annotation(&self.manifest, keys::GENERATED);
        let has_new_values = version.is_some() && version != annotation(live, keys::GENERATED);
        let kept = self.kept.iter().filter(|field| !(field.is_generated && has_new_values));
        kept.chain(&scaled).for_each(|field| field.carry_over(&mut self.manifest, live));
        if key.kind == Kind::VolumeClaim {
            keep_larger_size(&mut self.manifest, live);
        }
        if key.kind == Kind::ServiceAccount {
            add_others_pull_secrets(&mut self.manifest, live);
        }
    }

    /// A binding's role cannot be changed, and a right that was taken away must not stay.
    pub fn rebinds(&self, key: &Key, live: &Value) -> bool {
        let role =
            |binding: &Value| ["kind", "name"].map(|field| binding["roleRef"][field].as_str().map(str::to_owned));
        self.authored
            && key.kind.is_binding()
            && role(&self.manifest).iter().all(Option::is_some)
            && role(&self.manifest) != role(live)
    }
}

/// A volume that someone has grown cannot shrink.
fn keep_larger_size(manifest: &mut Value, live: &Value) {
    let request = FieldPath::parse("/spec/resources/requests/storage");
    let [wanted, present] = [&*manifest, live].map(|claim| quantity(request.get(claim)?));
    if wanted.is_some() && wanted < present {
        KeptField::new(request).carry_over(manifest, live);
    }
}

fn pull_secrets(account: &Value) -> Vec<String> {
    items(&account[PULL_SECRETS]).filter_map(|it| Some(it["name"].as_str()?.to_owned())).collect()
}

fn stated(account: &Value) -> Option<Vec<String>> {
    Some(annotation(account, keys::PULL_SECRETS)?.split_terminator(',').map(str::to_owned).collect())
}

/// The list has one manager for all its items, so an annotation says which are the manifest's.
pub(super) fn mark_pull_secrets(manifest: &mut Value) {
    if manifest.get(PULL_SECRETS).is_some() && stated(manifest).is_none() {
        manifest.set_annotation(keys::PULL_SECRETS, pull_secrets(manifest).join(","));
    }
}

pub fn add_others_pull_secrets(manifest: &mut Value, live: &Value) {
    let is_ours = managers::is_managed_by_us(live, PULL_SECRETS);
    let before = stated(live).unwrap_or_else(|| if is_ours { pull_secrets(live) } else { Vec::new() });
    if manifest.get(PULL_SECRETS).is_none() && before.is_empty() && !is_ours {
        return;
    }
    let own = stated(manifest).unwrap_or_default();
    let mut all = pull_secrets(live);
    all.retain(|name| own.contains(name) || !before.contains(name));
    all.extend(own.iter().filter(|name| !all.contains(name)).cloned().collect::<Vec<_>>());
    manifest.set_annotation(keys::PULL_SECRETS, own.join(","));
    manifest[PULL_SECRETS] = all.iter().map(|name| json!({ "name": name })).collect();
}
