//! The flags that several commands share.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Context, bail};
use internment::ArcIntern;

use super::{
    output::{count, note},
    sources,
    target::block_on,
};
use crate::{
    api::{Interval, Name, is_dns_label},
    fetch::Situation,
    object::Owner,
    offline::{Diagnostic, Facts, Input, Model, Preview, Setting, closest},
};

#[derive(clap::Args)]
pub struct OperatorNamespace {
    /// The operator's namespace
    #[arg(long, value_name = "NAME", default_value = "chandler-system", value_parser = label)]
    pub operator_namespace: Name,
}

#[derive(clap::Args)]
pub struct Files {
    /// A YAML or JSON file, a folder of them, or - for standard input; may be repeated
    #[arg(short = 'f', long = "filename", value_name = "PATH", required = true, num_args = 1..)]
    pub paths: Vec<PathBuf>,
}

#[derive(clap::Args)]
pub struct Offline {
    #[command(flatten)]
    files: Files,

    /// Run-time facts, as `chandler status -o facts` writes them
    #[arg(long, value_name = "FILE")]
    facts: Option<PathBuf>,

    /// Merge every JSON file below this folder into the model
    #[arg(long, value_name = "DIR")]
    userdata: Option<PathBuf>,

    #[command(flatten)]
    home: OperatorNamespace,
}

impl Offline {
    /// With `is_partial`, the files may lack their Platform.
    pub fn read(&self, is_partial: bool) -> anyhow::Result<(Input, Setting)> {
        let mut input = Input::read(&self.files.paths)?;
        if !(is_partial && input.assume_platforms()) {
            input.check_platforms();
        }
        input.check_classes_of_requests();
        let home = self.home.operator_namespace.clone();
        let facts = self.facts.as_deref().map(Facts::read).transpose()?.unwrap_or_default();
        let mut model = Model { config_maps: facts.config_maps.clone(), ..Model::default() };
        model.config_maps.extend(input.config_maps(&home));
        if let Some(folder) = &self.userdata {
            model.read_userdata(folder)?;
        }
        let mut setting = Setting { home, facts, model, libraries: BTreeMap::new() };
        if input.objects.values().any(|object| object.spec.get("sources").is_some()) {
            block_on(add_libraries(&input, &mut setting))?;
        }
        Ok((input, setting))
    }
}

async fn add_libraries(input: &Input, setting: &mut Setting) -> anyhow::Result<()> {
    for (name, spec) in input.platforms() {
        let Preview { plan, facts, .. } = Preview::assuming(input, setting, name, spec);
        let known = |cluster: &Name| {
            let capabilities = facts.clusters.get(cluster).and_then(|it| it.capabilities.clone()).unwrap_or_default();
            let (identity, capabilities) = (cluster.clone(), ArcIntern::new(capabilities));
            let situation = Situation { cluster: cluster.clone(), identity, capabilities, ..Situation::default() };
            (cluster.clone(), sources::KnownMember { situation, journal: Default::default() })
        };
        let members = plan.fleet().members.keys().map(known).collect();
        let mut all = setting.libraries.clone();
        let replan = |libraries: &_| {
            setting.libraries.clone_from(libraries);
            Preview::assuming(input, setting, name, spec).plan
        };
        all.extend(sources::gather(input, None, &members, replan).await);
        setting.libraries = all;
    }
    Ok(())
}

/// Shows the diagnostics, and fails if one is an error.
pub fn accept(diagnostics: &[Diagnostic]) -> anyhow::Result<()> {
    diagnostics.iter().collect::<std::collections::BTreeSet<_>>().into_iter().for_each(note);
    match diagnostics.iter().filter(|it| it.is_error()).count() {
        0 => Ok(()),
        errors => bail!("the input has {}, so nothing was done", count(errors, "error")),
    }
}

pub fn label(text: &str) -> Result<Name, &'static str> {
    let name = text.to_ascii_lowercase();
    is_dns_label(&name).then(|| name.into()).ok_or("use letters, digits and '-', with no '-' at either end")
}

pub fn interval(text: &str) -> Result<Interval, String> {
    text.to_owned().try_into()
}

/// Fails unless every name is one of the known.
pub fn require_known<'a>(
    noun: &str,
    given: impl IntoIterator<Item = &'a Name>,
    known: impl IntoIterator<Item = &'a Name>,
) -> anyhow::Result<()> {
    let known: Vec<_> = known.into_iter().map(Name::as_str).collect();
    let Some(name) = given.into_iter().find(|name| !known.contains(&name.as_str())) else { return Ok(()) };
    match closest(name, known.iter().copied()) {
        Some(meant) => bail!("there is no {noun} {name}: did you mean {meant}?"),
        None if known.is_empty() => bail!("there is no {noun} {name}, nor any other"),
        None => bail!("there is no {noun} {name}: choose from {}", crate::clip::one_line(&known.join(", "), 300)),
    }
}

/// What a command is about.
pub enum Addressee {
    Object(Owner),
    Cluster(Name),
}

/// Reads `KIND NAME` or `KIND/NAME`.
pub fn subject(kind: &str, name: Option<&str>) -> anyhow::Result<Addressee> {
    let parts = name.map(|name| (kind, name)).or_else(|| kind.split_once('/'));
    let (kind, name) = parts.context("give a kind and a name, such as: service vault")?;
    let name = Name::from(name.to_ascii_lowercase());
    Ok(match kind.to_ascii_lowercase().trim_end_matches(".chandler.dev") {
        "platform" | "platforms" | "plat" => Addressee::Object(Owner::Platform(name)),
        "namespace" | "ns" | "managednamespace" | "managednamespaces" | "mns" => {
            Addressee::Object(Owner::Namespace(name))
        }
        "class" | "namespaceclass" | "namespaceclasses" | "nsc" => Addressee::Object(Owner::Class(name)),
        "service" | "svc" | "optionalservice" | "optionalservices" | "osvc" => Addressee::Object(Owner::Service(name)),
        "refresh" | "clustersecretrefresh" | "clustersecretrefreshes" | "csrf" => {
            Addressee::Object(Owner::Refresh(name))
        }
        "cluster" | "workloadcluster" | "workloadclusters" | "wlc" => Addressee::Cluster(name),
        _ => bail!("{kind:?} is not a kind: use platform, cluster, namespace, class, service or refresh"),
    })
}
