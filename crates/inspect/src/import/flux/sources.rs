//! Flux's sources, as entries of a service's `sources`.

use chandler_api::{Interval, is_exact_version};
use chandler_core::json::{ObjectExt, items};
use serde_json::{Value, json};

use super::{SOURCE, World};
use crate::import::{
    draft::credentials,
    fields::{Field, Read},
    names::{chart_version, git_url, is_commit},
    object::Object,
    tree::{Mounts, join},
};

const BOOTSTRAP: &str = "flux-system";
/// The ways to name a revision in Git, the strongest first.
const REFERENCES: [&str; 5] = ["commit", "name", "semver", "tag", "branch"];
const DEFAULT_BRANCH: &str = "master";
const CHART_IN_GIT: &str = "Chandler takes a chart only from a chart repository or a registry: publish it to one";

/// The object that a reference names.
fn referred<'w>(reference: &Field, world: &'w World) -> Read<&'w Object> {
    reference.at("apiVersion").take();
    let (kind, name) = (reference.at("kind").required()?, reference.at("name").required()?);
    let found = world.take(reference.object(), kind, reference.at("namespace").text()?, name);
    found.map_err(|cause| reference.refuse(cause))
}

/// For a HelmRelease's `chart.spec`, or a HelmChart's `spec`.
pub fn chart(spec: &Field, world: &World) -> Read<Value> {
    let (name, reference) = (spec.at("chart").required()?, spec.at("sourceRef"));
    if reference.at("kind").required()? != "HelmRepository" {
        return Err(reference.refuse(CHART_IN_GIT));
    }
    let version = chart_version(spec.at("version").text()?);
    let mut source = json!({ "helm": { "chart": name, "version": version } });
    let is_range = !is_exact_version(&version);
    spec.read(referred(&reference, world)?, |repository| {
        source["helm"]["repository"] = repository.at("url").required()?.trim_end_matches('/').into();
        repository.at("type").text()?;
        repository.at("passCredentials").note_if_set("Chandler sends credentials only to the repository's own host");
        interval(&repository, is_range, &mut source["helm"])?;
        access(&repository, &mut source)
    })?;
    if spec.at("interval").is_given() {
        interval(spec, is_range, &mut source["helm"])?;
    }
    spec.needless(&["reconcileStrategy", "ignoreMissingValuesFiles"]);
    for files in [spec.at("valuesFiles"), spec.at("valuesFile")] {
        match [json!(["values.yaml"]), json!("values.yaml")].contains(files.peek()) {
            true => _ = files.take(),
            false => {
                files.hold_if_set("Chandler reads only values.yaml within a chart: copy the others' values into values")
            }
        }
    }
    verify(&spec.at("verify"), &mut source)?;
    Ok(source)
}

/// For a HelmRelease's `chartRef`.
pub fn referred_chart(reference: &Field, world: &World) -> Read<Value> {
    let object = referred(reference, world)?;
    reference.read(object, |spec| match object.value.kind() {
        "HelmChart" => suspension(&spec).and_then(|()| chart(&spec, world)),
        "OCIRepository" => registry_chart(&spec),
        _ => Err(reference.refuse(CHART_IN_GIT)),
    })
}

fn registry_chart(spec: &Field) -> Read<Value> {
    let (url, reference) = (spec.at("url"), spec.at("ref"));
    let (repository, name) = url.required()?.trim_end_matches('/').rsplit_once('/').unwrap_or_default();
    let (digest, range) = (reference.at("digest").text()?, reference.at("semver").text()?);
    // A registry's tags have _ for +.
    let tag = reference.at("tag").text()?.map(|tag| tag.replace('_', "+")).filter(|tag| is_exact_version(tag));
    let version = range.filter(|_| digest.is_none()).map(|range| chart_version(Some(range))).or(tag);
    let version =
        version.ok_or_else(|| reference.refuse("a chart needs a version: give it as tag, or a range as semver"))?;
    let mut source = json!({ "helm": { "repository": repository, "chart": name, "version": version } });
    if let Some(digest) = digest {
        source["digest"] = digest.into();
    }
    spec.needless(&["layerSelector"]);
    interval(spec, !is_exact_version(&version), &mut source["helm"])?;
    verify(&spec.at("verify"), &mut source)?;
    access(spec, &mut source)?;
    Ok(source)
}

/// For a Kustomization's `sourceRef`, and the folder in it.
pub fn files(reference: &Field, path: &str, world: &World) -> Read<Value> {
    let (mut source, mut path) = (json!({}), path.to_owned());
    let object = match reference.at("kind").required()? {
        "ExternalArtifact" => {
            let (at, repository, mounts) =
                generated(reference.object(), reference.take(), world).map_err(|it| reference.refuse(it))?;
            world.mark_used(at);
            path = mounts.paths(&path).next().unwrap_or(path);
            reference
                .note(format!("the service reads the repository itself, at {path:?}, and not the generated artifact"));
            let (namespace, name) = (repository["namespace"].as_str(), repository["name"].as_str().unwrap_or_default());
            world.take(&world.objects[at], "GitRepository", namespace, name).map_err(|it| reference.refuse(it))?
        }
        _ => referred(reference, world)?,
    };
    reference.read(object, |spec| {
        match object.value.kind() {
            "GitRepository" if object.is(SOURCE, "GitRepository") => git(&spec, &mut source)?,
            "OCIRepository" => artifact(&spec, &mut source)?,
            _ => return Err(reference.refuse("Chandler reads Git and OCI artifacts: put the files into one of those")),
        }
        spec.at("ignore").hold_if_set("Chandler reads every manifest at the path: see that this leaves none out there");
        access(&spec, &mut source)
    })?;
    if !path.is_empty() {
        source["path"] = path.into();
    }
    Ok(source)
}

fn git(spec: &Field, source: &mut Value) -> Read<()> {
    let reference = spec.at("ref");
    let [commit, name, range, tag, branch] = REFERENCES.map(|it| reference.at(it).text());
    let (stronger, weaker) = (commit?.or(name?), tag?.or(branch?));
    if stronger.is_none() && range?.is_some() {
        return Err(reference
            .at("semver")
            .refuse("Chandler follows a branch, and no range of Git tags: name a branch or a tag"));
    }
    let chosen = stronger.or(weaker).unwrap_or(DEFAULT_BRANCH);
    source["git"] = json!({ "url": git_url(spec.at("url").required()?), "ref": chosen });
    let is_fixed = is_commit(chosen) || chosen.starts_with("refs/tags/") || reference.at("tag").peek() == chosen;
    spec.needless(&["sparseCheckout", "gitImplementation"]);
    spec.at("verify").hold_if_set("Chandler checks no signature of a commit");
    spec.at("recurseSubmodules").hold_if_set("Chandler reads no submodule");
    spec.at("include").hold_if_set("Chandler reads one repository for a source");
    interval(spec, !is_fixed, &mut source["git"])
}

fn artifact(spec: &Field, source: &mut Value) -> Read<()> {
    let (url, reference) = (spec.at("url").required()?.trim_start_matches("oci://"), spec.at("ref"));
    let [digest, range, tag] = ["digest", "semver", "tag"].map(|it| reference.at(it).text());
    source["oci"] = match (digest?, range?, tag?.unwrap_or("latest")) {
        (Some(digest), ..) => format!("{url}@{digest}").into(),
        (None, Some(_), _) => return Err(reference.refuse("Chandler follows a range only for a chart: name a tag")),
        (None, None, tag) => {
            reference.note("Chandler fetches a tag once: if it moves, set the source's digest");
            format!("{url}:{tag}").into()
        }
    };
    spec.needless(&["interval"]);
    verify(&spec.at("verify"), source)
}

fn interval(spec: &Field, is_followed: bool, into: &mut Value) -> Read<()> {
    match spec.at("interval").text()?.filter(|it| is_followed && Interval::try_from(it.to_string()).is_ok()) {
        Some(interval) => into["interval"] = interval.into(),
        None => spec.needless(&["interval"]),
    }
    Ok(())
}

fn suspension(spec: &Field) -> Read<()> {
    if spec.at("suspend").flag()? {
        spec.at("suspend").hold("Flux fetches nothing new from it");
    }
    Ok(())
}

/// What every kind of repository says of how it is reached.
fn access(spec: &Field, source: &mut Value) -> Read<()> {
    let [login, certificates] = ["secretRef.name", "certSecretRef.name"].map(|path| spec.at(path));
    match (login.text()?, certificates.text()?) {
        (Some(name), other) => {
            source["secretRef"] = credentials(&login, name);
            other.inspect(|_| certificates.note(format!("put its ca.crt into the Secret {name}")));
        }
        (None, Some(name)) => source["secretRef"] = credentials(&certificates, name),
        (None, None) => {}
    }
    let is_registry = spec.at("url").text()?.is_some_and(|it| it.starts_with("oci://"));
    match spec.at("provider").text()? {
        None | Some("generic") => {}
        Some(cloud @ ("aws" | "gcp" | "azure")) if is_registry => {
            source["auth"] = cloud.into();
            spec.at("provider").note("Chandler logs in with its own identity: let that read the registry");
        }
        Some(_) => spec.at("provider").note("Chandler logs in there only with a Secret: give the source a secretRef"),
    }
    spec.at("serviceAccountName").note_if_set("Chandler uses no other account: give the source secretRef or auth");
    spec.at("proxySecretRef").note_if_set("a source has no proxy of its own");
    spec.at("insecure").note_if_set("the service asks over HTTPS");
    spec.needless(&["timeout", "accessFrom"]);
    suspension(spec)
}

fn verify(field: &Field, source: &mut Value) -> Read<()> {
    if !field.is_given() {
        return Ok(());
    }
    let is_in_registry =
        source["oci"].is_string() || source["helm"]["repository"].as_str().is_some_and(|it| it.starts_with("oci:"));
    let (is_cosign, keys) = (field.at("provider").text()?.is_none_or(|it| it == "cosign"), field.at("secretRef.name"));
    match keys.text()?.filter(|_| is_cosign && is_in_registry) {
        Some(name) => source["verify"] = json!({ "secretRef": credentials(&keys, name) }),
        None => field.hold("Chandler checks only cosign's signatures by key, so the service would check none"),
    }
    Ok(())
}

/// The Git repository that a Kustomization reads.
pub struct Repository<'w> {
    pub url: Option<&'w str>,
    pub reference: Option<&'w str>,
    /// Flux was bootstrapped from it, so it is the one that holds the files, and its object need not be among them.
    pub is_bootstrap: bool,
    /// A field of it by which Flux may not apply what the local copy has.
    pub restriction: Option<&'static str>,
    /// How the Kustomization's artifact is made of it.
    pub mounts: Mounts,
}

pub fn locate<'w>(kustomization: &Object, world: &'w World) -> Result<Repository<'w>, String> {
    let reference = &kustomization.value.spec()["sourceRef"];
    let (from, reference, mounts) = match reference["kind"].as_str() {
        Some("ExternalArtifact") => {
            generated(kustomization, reference, world).map(|(at, it, mounts)| (&world.objects[at], it, mounts))?
        }
        _ => (kustomization, reference, Mounts::whole()),
    };
    if reference["kind"] != "GitRepository" {
        return Err("its source is no Git repository".to_owned());
    }
    let (namespace, name) = (reference["namespace"].as_str(), reference["name"].as_str().unwrap_or_default());
    let is_bootstrap = name == BOOTSTRAP && namespace.unwrap_or(from.value.namespace()) == BOOTSTRAP;
    let spec = match world.find(from, "GitRepository", namespace, name) {
        Err(_) if is_bootstrap => {
            return Ok(Repository { url: None, reference: None, restriction: None, is_bootstrap, mounts });
        }
        found => world.objects[found?].value.spec(),
    };
    let reference = REFERENCES.iter().find_map(|it| spec["ref"][it].as_str()).or(Some(DEFAULT_BRANCH));
    let restriction =
        ["suspend", "verify", "ignore", "include"].into_iter().find(|it| !spec[it].is_null() && spec[it] != false);
    Ok(Repository { url: spec["url"].as_str(), reference, restriction, is_bootstrap, mounts })
}

/// The ArtifactGenerator that makes an ExternalArtifact, its one repository, and the folders that it copies.
fn generated<'w>(from: &Object, reference: &Value, world: &'w World) -> Result<(usize, &'w Value, Mounts), String> {
    let namespace = reference["namespace"].as_str().unwrap_or(from.value.namespace());
    let artifact =
        |generator: &'w Object| items(&generator.value.spec()["artifacts"]).find(|it| it["name"] == reference["name"]);
    let generators = world.objects.iter().filter(|it| it.id().0 == "ArtifactGenerator" && it.id().1 == namespace);
    let name = generators.filter(|it| artifact(it).is_some()).map(|it| it.value.name()).next();
    let name = name.ok_or("no file has the ArtifactGenerator that makes its source: add it with -f")?;
    let at = world.find(from, "ArtifactGenerator", Some(namespace), name)?;
    let copies: Vec<_> = artifact(&world.objects[at]).into_iter().flat_map(|it| items(&it["copy"])).collect();
    let is_copied = |source: &&Value| {
        let prefix = format!("@{}/", source["alias"].as_str().unwrap_or_default());
        !copies.is_empty() && copies.iter().all(|it| it["from"].as_str().is_some_and(|it| it.starts_with(&prefix)))
    };
    let mount = |copy: &&Value| {
        let from = copy["from"]
            .as_str()?
            .split_once('/')?
            .1
            .strip_suffix("**")
            .filter(|it| !it.contains(['*', '?', '[', '{']))?;
        let to = copy["to"]
            .as_str()?
            .strip_prefix("@artifact/")
            .filter(|_| copy.as_object().is_some_and(|it| it.len() == 2))?;
        Some((join("", to)?, join("", from)?))
    };
    let repository =
        items(&world.objects[at].value.spec()["sources"]).find(is_copied).filter(|it| it["kind"] == "GitRepository");
    let found = repository.zip(copies.iter().map(mount).collect::<Option<Vec<_>>>());
    let (repository, mounts) =
        found.ok_or("its ArtifactGenerator does more than copy whole folders of one Git repository")?;
    Ok((at, repository, Mounts(mounts)))
}
