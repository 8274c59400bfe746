//! From fetched bytes to a bundle.

use std::{collections::BTreeSet, sync::Arc};

use serde_json::Value;
use serde_saphyr::{DuplicateKeyPolicy, Error};
use tokio::sync::Semaphore;

use super::{
    Setback,
    archive::{self, UnpackingBudget, is_archive, tidy},
};
use crate::{
    client::BoundedJson,
    clip::one_line,
    document::{self, MAX_DEPTH, MAX_NODES},
    plan::{Bundle, BundleBuilder, Recipe},
};

/// Runs work that takes time and memory beside the tasks that serve clusters, one piece at a time.
pub async fn in_turn<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Setback> + Send + 'static,
) -> Result<T, Setback> {
    static TURN: Semaphore = Semaphore::const_new(1);
    let turn = TURN.acquire().await;
    // The YAML reader recurses, with frames that are large in a debug build.
    let outcome = tokio::task::spawn_blocking(move || (stacker::grow(16 << 20, work), turn).0).await;
    outcome.unwrap_or_else(|_| Err(Setback::invalid("its content could not be read: check the source")))
}

/// For a file or an artifact.
pub fn bundle(digest: &str, bytes: &[u8], recipe: &Recipe) -> Result<Arc<Bundle>, Setback> {
    let mut builder = BundleBuilder::new(digest, &recipe.namespace, false);
    if is_archive(bytes) {
        for (path, bytes) in manifests(bytes, &tidy(&recipe.path))? {
            read(&one_line(&path, 200), &bytes, &mut builder)?;
        }
    } else if !recipe.path.is_empty() {
        return Err(Setback::invalid("it is no .tar.gz, so it has no folders: remove path"));
    } else {
        read("the file", bytes, &mut builder)?;
    }
    Ok(builder.finish()?)
}

/// The file at `path`, or those below it that `-f` would read.
fn manifests(bytes: &[u8], path: &str) -> Result<Vec<(String, Vec<u8>)>, Setback> {
    let (prefix, mut folders) = (if path.is_empty() { String::new() } else { format!("{path}/") }, BTreeSet::new());
    let is_manifest = |path: &str| {
        let path = path.to_lowercase();
        let has_extension =
            [".yaml", ".yml", ".json"].iter().any(|it| path.ends_with(it)) && !path.ends_with(".gen.yaml");
        has_extension && !path.split('/').any(|part| part.starts_with('.'))
    };
    let files = archive::files(bytes, &mut UnpackingBudget::default(), |file| {
        let folder = file.rsplit_once('/').filter(|_| is_manifest(file) && folders.len() < 5);
        folders.extend(folder.map(|(folder, _)| one_line(folder, 100)));
        file == path || file.strip_prefix(&prefix).is_some_and(is_manifest)
    })?;
    if files.is_empty() {
        let some = folders.into_iter().collect::<Vec<_>>().join(", ");
        let remedy = if some.is_empty() {
            "check the source".to_owned()
        } else {
            format!("set path to a folder such as {some}")
        };
        return Err(Setback::invalid(format!(
            "its archive has no YAML or JSON at {:?}: {remedy}",
            one_line(path, 200)
        )));
    }
    Ok(files)
}

/// Errors quote none of the text, which may hold a Secret.
pub fn read(file: &str, bytes: &[u8], builder: &mut BundleBuilder) -> Result<(), Setback> {
    let text = document::text(bytes)
        .map_err(|_| Setback::invalid(format!("{file} is neither text nor a .tar.gz: check the source")))?;
    let text = document::without_marks(&text);
    let json = || serde_json::Deserializer::from_str(&text);
    if text.trim_start().starts_with(['{', '[']) && json().into_iter::<serde::de::IgnoredAny>().all(|it| it.is_ok()) {
        return json().into_iter().try_for_each(|it| {
            let BoundedJson(value) = it.map_err(|_| too_complex(file))?;
            Ok(builder.add(file, value)?)
        });
    }
    // Charts often give a label twice, and Helm and kubectl take the last.
    let options = serde_saphyr::options! {
        duplicate_keys: DuplicateKeyPolicy::LastWins,
        legacy_octal_numbers: true,
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH + 8,
            max_documents: 100_000,
            max_nodes: MAX_NODES,
            max_events: 2 * MAX_NODES,
            max_total_scalar_bytes: 32 << 20,
            enforce_alias_anchor_ratio: false,
        },
    };
    let mut bytes = text.as_bytes();
    for document in serde_saphyr::read_with_options::<_, Value>(&mut bytes, options) {
        builder.add(file, document.map_err(|error| explain(file, &error))?)?;
    }
    Ok(())
}

fn too_complex(file: &str) -> Setback {
    Setback::invalid(format!(
        "{file} has a document that nests too deep, has too many parts, or expands too many aliases: check the source"
    ))
}

fn explain(file: &str, error: &Error) -> Setback {
    match document::classify(error) {
        document::DocumentError::TooComplex => too_complex(file),
        cause => Setback::invalid(format!("{file} {cause}: check the source")),
    }
}
