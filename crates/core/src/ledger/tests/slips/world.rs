//! A simulated fleet that files are applied to, as `kubectl apply` and an API server would.

use std::collections::BTreeSet;

use cel::{Context, Env};
use chandler_api::{self as api, Name};
use serde_json::{Value, json};

use super::files::{File, NAMESPACES, SOURCES};
use crate::{
    document,
    inputs::{Id, OwnKind, ProvisionerFacts, Resource, Resources, Snapshot},
    json::{ObjectExt, items},
    ledger::tests::simulation::Simulation,
    object::{Key, Kind, SigningKey},
    plan::{Merged, Plan, Target, merge},
    schema::check_object,
    secrets::SourceSecretState,
};

/// A cluster, and one key of a Secret of the provisioner.
pub type Readable = BTreeSet<(Name, Key, Name)>;

pub struct World {
    pub simulation: Simulation,
    resources: Resources,
    generation: i64,
}

impl World {
    pub fn new(files: &[File], budget: u32) -> Self {
        let mut world = Self { simulation: Simulation::new(), resources: Resources::new(), generation: 0 };
        world.simulation.budget = budget;
        let (signing_key, mut source_secrets) = (SigningKey::generate(), world.simulation.source_secrets.write());
        for namespace in NAMESPACES.map(Name::new) {
            for key in SOURCES.map(|name| Key::new(Kind::Secret, &namespace, name)) {
                let state =
                    SourceSecretState::read(&key, Some(&json!({ "data": { "a": "YQ==", "b": "Yg==" } })), &signing_key);
                source_secrets.secrets.insert(key, state.into());
            }
            source_secrets.platforms.insert(namespace, "acme".into());
        }
        drop(source_secrets);
        for file in files {
            world.store(&stored(file).unwrap_or_else(|| panic!("this is not valid:\n{}", file.text())));
        }
        world.settle();
        world
    }

    /// Returns whether it was accepted. If the name differs, the old object goes, as under a tool that prunes.
    pub fn edit(&mut self, old: &File, new: &File) -> bool {
        let (Some(old), Some(new)) = (stored(old), stored(new)) else { return false };
        let is_same = old.name() == new.name();
        let schemas =
            api::crds().into_iter().filter(|it| it.spec.names.kind == new.kind()).map(|it| api::schema_of(&it));
        if is_same && !json!(Vec::from_iter(schemas)).get(0).is_some_and(|schema| may_change(schema, &old, &new)) {
            return false;
        }
        self.resources.remove(&id(&old));
        self.store(&new);
        self.settle();
        true
    }

    fn store(&mut self, object: &Value) {
        let mut object = object.clone();
        self.generation += 1;
        object["metadata"]["generation"] = self.generation.into();
        object["metadata"]["uid"] = "uid".into();
        self.resources.insert(id(&object), Resource::read(&id(&object), &object, None));
    }

    fn settle(&mut self) {
        let snapshot =
            Snapshot::new(&"acme".into(), &"chandler-system".into(), &self.resources, &ProvisionerFacts::default());
        self.simulation.listed = snapshot.fleet(&self.simulation.ledger, &[], None);
        self.simulation.scenario.owner_inputs = snapshot.owner_inputs();
        (0..3).for_each(|_| self.simulation.tick());
    }

    /// What each cluster's store may read by the provisioner's Roles and bindings, and what it has been given.
    pub fn readable(&self, plan: &Plan) -> Readable {
        let claims = plan.claims(&Target::Provisioner);
        let content = |key: &Key| match merge(key, claims.get(key)?, None, plan, &Target::Provisioner, false) {
            Merged::Wanted(desired, _) => Some(desired.manifest(key, "v1")),
            _ => None,
        };
        let mut readable = Readable::new();
        for key in claims.keys().filter(|key| key.kind == Kind::RoleBinding && NAMESPACES.contains(&&*key.namespace)) {
            let (binding, role) =
                (content(key).unwrap(), content(&Key { kind: Kind::Role, ..(*key).clone() }).unwrap());
            let names = role["rules"][0]["resourceNames"].as_array();
            for source in SOURCES.into_iter().filter(|it| names.is_none_or(|names| names.contains(&json!(it)))) {
                for subject in items(&binding["subjects"]) {
                    let cluster = Name::new(subject["name"].as_str().unwrap().trim_start_matches("eso-reader-"));
                    let source = Key::new(Kind::Secret, &key.namespace, source);
                    readable.extend(["a", "b"].map(|key| (cluster.clone(), source.clone(), key.into())));
                }
            }
        }
        for (cluster, driver) in &self.simulation.drivers {
            readable.extend(driver.copied.iter().map(|(source, key)| (cluster.clone(), source.clone(), key.clone())));
        }
        readable
    }
}

fn id(object: &Value) -> Id {
    let kind = OwnKind::ALL.into_iter().find(|kind| kind.served().0.name() == object.kind());
    (kind.unwrap(), object.name().into())
}

/// What a client-side apply leaves, which drops each null. `None` if it is refused.
fn stored(file: &File) -> Option<Value> {
    let (written, mut object) = (document::parse(&file.text()).ok()?, json!({}));
    json_patch::merge(&mut object, &written);
    drop_nulls(&mut object);
    let is_valid = check_object(object.clone()).is_empty();
    is_valid.then(|| object.set_annotation("kubectl.kubernetes.io/last-applied-configuration", written.to_string()))?;
    Some(object)
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, value| !value.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

/// Whether the CRD's own rules for an edit of `spec` hold.
fn may_change(schema: &Value, old: &Value, new: &Value) -> bool {
    let spec = &schema["properties"]["spec"];
    let holds = |schema: &Value, old: &Value, new: &Value| {
        let mut rules = items(&schema["x-kubernetes-validations"]).filter_map(|it| it["rule"].as_str());
        rules.all(|rule| {
            let env = std::sync::Arc::new(Env::stdlib());
            let mut context = Context::with_env(env.clone());
            [("self", new), ("oldSelf", old)]
                .into_iter()
                .for_each(|(name, it)| context.add_variable(name, it).unwrap());
            !rule.contains("oldSelf") || env.compile(rule).unwrap().execute(&context).unwrap() == cel::Value::Bool(true)
        })
    };
    let (old, new) = (old.spec(), new.spec());
    let platform = || holds(&spec["properties"]["platform"], &old["platform"], &new["platform"]);
    stacker::grow(32 << 20, || holds(spec, old, new) && platform())
}
