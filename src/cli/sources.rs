//! The commands' own way to the content of sources, and their cache.

use std::{
    collections::{BTreeMap, HashMap},
    env, fs,
    io::Write,
    path::PathBuf,
    sync::Arc,
};

use kube::Client;
use serde_json::Value;

use super::output::note;
use crate::{
    api::{Name, Reason},
    fetch::{ContentStore, Shelf, Workshop},
    json::ObjectExt,
    object::{Owner, Problem},
    offline::Input,
    plan::{FleetCapabilities, Library, Plan, encode_string_data},
};

pub type ServiceLibraries = BTreeMap<Name, Arc<Library>>;

/// Reads what the provisioner has, if there is one, and else the cache. It writes only to the cache.
pub struct CommandShelf<'a> {
    pub service: Name,
    pub input: &'a Input,
    /// A client, and the operator's namespace.
    pub provisioner: Option<(&'a Client, &'a Name)>,
}

/// Makes all that `plan` turns out to need. It is called with what there is so far.
pub async fn gather(
    input: &Input,
    provisioner: Option<(&Client, &Name)>,
    capabilities: FleetCapabilities,
    mut plan: impl FnMut(&ServiceLibraries) -> Arc<Plan>,
) -> ServiceLibraries {
    let empty = Arc::new(Library { capabilities: capabilities.into(), ..Library::default() });
    let first = plan(&ServiceLibraries::new());
    let services = first.owners.iter().filter(|(_, it)| it.sources.is_some());
    let mut libraries: ServiceLibraries = services.map(|(owner, _)| (owner.name().clone(), empty.clone())).collect();
    if libraries.is_empty() {
        return libraries;
    }
    for (owner, sources) in plan(&libraries).owners.iter().filter_map(|(owner, it)| Some((owner, it.sources.as_ref()?)))
    {
        let (mut library, mut workshops) = (Library::clone(&empty), HashMap::new());
        for recipe in &sources.recipes {
            let shelf = CommandShelf { service: owner.name().clone(), input, provisioner };
            let (workshop, blocked) =
                workshops.entry((&recipe.source, &recipe.location)).or_insert_with(|| (Workshop::new(shelf), None));
            let made = match blocked.clone() {
                Some(setback) => Err(setback),
                None => workshop.make(recipe).await,
            };
            *blocked = made.clone().err().filter(|setback| setback.is_general);
            library.bundles.insert(recipe.clone(), made.map_err(|setback| setback.problem));
        }
        libraries.insert(owner.name().clone(), library.into());
    }
    libraries
}

impl CommandShelf<'_> {
    fn store(&self) -> Option<ContentStore> {
        let (client, home) = self.provisioner?;
        Some(ContentStore {
            client: client.clone(),
            home: home.clone(),
            owner: Owner::Service(self.service.clone()),
            uid: None,
        })
    }

    /// Services share what was fetched, but not what was generated.
    fn file(&self, name: &str) -> Option<PathBuf> {
        let base = env::var_os("XDG_CACHE_HOME").filter(|it| !it.is_empty()).map(PathBuf::from);
        let folder = base.or_else(|| Some(env::home_dir()?.join(".cache")))?.join("chandler/sources");
        Some(folder.join(if name.starts_with("source-") {
            name.to_owned()
        } else {
            format!("{}-{name}", self.service)
        }))
    }
}

impl Shelf for CommandShelf<'_> {
    async fn get(&self, name: &str) -> Result<Option<Vec<u8>>, Problem> {
        let stored = if let Some(store) = self.store() { store.get(name).await? } else { None };
        Ok(stored.or_else(|| fs::read(self.file(name)?).ok()))
    }

    /// A command works without a cache too.
    async fn put(&self, name: &str, bytes: &[u8]) -> Result<(), Problem> {
        let Some((file, folder)) = self.file(name).and_then(|file| Some((file.clone(), file.parent()?.to_owned())))
        else {
            return Ok(());
        };
        let write = || {
            fs::create_dir_all(&folder)?;
            let mut draft = tempfile::NamedTempFile::new_in(&folder)?;
            draft.write_all(bytes)?;
            draft.persist(file).map_err(|it| it.error)
        };
        if let Err(error) = write() {
            note(format!("warning: nothing is cached in {}: {error}", folder.display()));
        }
        Ok(())
    }

    async fn secret(&self, name: &Name) -> Result<Value, Problem> {
        let given = self.input.others.iter().find(|it| it.kind() == "Secret" && it.value.name() == name);
        match (given, self.store()) {
            (Some(document), _) => {
                let mut secret = document.value.as_object().cloned().unwrap_or_default();
                let fault = |cause| Problem::new(Reason::FetchFailed, format!("secretRef: Secret {name}{cause}"));
                encode_string_data(&mut secret).map(|()| secret.into()).map_err(fault)
            }
            (None, Some(store)) => store.secret(name).await,
            (None, None) => Err(Problem::new(
                Reason::FetchFailed,
                format!("secretRef: no file has the Secret {name}: add it with -f"),
            )),
        }
    }
}
