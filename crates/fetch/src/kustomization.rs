//! Which files of a folder count, where it has kustomizations. kustomize is not run, so one may only list files.

use std::collections::{BTreeMap, BTreeSet};

use chandler_core::{clip::one_line, document, json::ObjectExt};
use serde_json::Value;

use crate::FetchError;

const NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
const LISTS: [&str; 2] = ["resources", "bases"];
const REMEDY: &str = "kustomize is not run, so publish the output of `kustomize build`, or choose another path";

/// The folder that a file of this path is the kustomization of.
pub fn folder_of(path: &str) -> Option<&str> {
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    NAMES.contains(&name).then_some(folder)
}

/// Those of one archive, by folder, each with its path.
pub struct Kustomizations(BTreeMap<String, (String, Result<Value, FetchError>)>);

impl Kustomizations {
    pub fn new(files: Vec<(String, Vec<u8>)>) -> Self {
        let read = |(path, bytes): (String, Vec<u8>)| {
            let (folder, path) = (folder_of(&path)?.to_owned(), one_line(&path, 200));
            let text = document::text(&bytes).map_err(|_| "is not text".to_owned());
            let content = text.and_then(|text| document::parse_first(&text).map_err(|error| error.to_string()));
            let content = content.map_err(|cause| FetchError::invalid(format!("{path} {cause}: check the source")));
            // Flux has a kind of that name, which is often in a file of that name.
            let is_manifest =
                |it: &Value| !it.api_version().is_empty() && !it.api_version().starts_with("kustomize.config.k8s.io/");
            (!content.as_ref().is_ok_and(is_manifest)).then_some((folder, (path, content)))
        };
        Self(files.into_iter().filter_map(read).collect())
    }

    /// `manifests` are the files below `root`. Those in a folder with a kustomization give way to what that lists.
    pub fn select(&self, root: &str, manifests: &[&str]) -> Result<Vec<String>, FetchError> {
        let is_in = |path: &str, folder: &str| {
            folder.is_empty() || path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        let is_hidden = |folder: &str| folder[root.len()..].split('/').any(|part| part.starts_with('.'));
        let below: BTreeSet<_> =
            self.0.keys().map(String::as_str).filter(|it| is_in(it, root) && !is_hidden(it)).collect();
        let is_governed = |path: &str| {
            let mut folders =
                path.match_indices('/').map(|(at, _)| &path[..at]).chain((!path.is_empty()).then_some(""));
            folders.any(|folder| below.contains(folder))
        };
        let mut files: Vec<_> = manifests.iter().filter(|it| !is_governed(it)).map(|it| (*it).to_owned()).collect();
        let mut open: Vec<_> = below.iter().filter(|it| !is_governed(it)).map(|it| (*it).to_owned()).collect();
        let mut seen = BTreeSet::new();
        while let Some(path) = open.pop() {
            match self.0.get(&path) {
                _ if !seen.insert(path.clone()) => {}
                Some((file, content)) => {
                    open.extend(listed(&path, file, content.as_ref().map_err(FetchError::clone)?)?)
                }
                None => files.push(path),
            }
        }
        Ok(files)
    }
}

/// The files and folders that one lists, by their paths in the archive.
fn listed(folder: &str, file: &str, content: &Value) -> Result<Vec<String>, FetchError> {
    let is_empty = |value: &Value| {
        value.is_null()
            || value.as_array().is_some_and(Vec::is_empty)
            || value.as_object().is_some_and(|it| it.is_empty())
    };
    let is_inert = |field: &str| LISTS.contains(&field) || matches!(field, "apiVersion" | "kind" | "metadata");
    let mut fields = content.as_object().into_iter().flatten();
    if let Some((field, _)) = fields.find(|(field, value)| !is_inert(field) && !is_empty(value)) {
        return Err(FetchError::invalid(format!(
            "{file} has {}, and may only list files: {REMEDY}",
            one_line(field, 64)
        )));
    }
    let mut paths = Vec::new();
    for list in LISTS.iter().map(|field| &content[field]).filter(|list| !list.is_null()) {
        let outside =
            || FetchError::invalid(format!("{file} lists something that is no path in the archive: {REMEDY}"));
        for entry in list.as_array().ok_or_else(outside)? {
            paths.push(entry.as_str().and_then(|entry| joined(folder, entry)).ok_or_else(outside)?);
        }
    }
    Ok(paths)
}

fn joined(folder: &str, entry: &str) -> Option<String> {
    if entry.starts_with('/') || entry.contains([':', '?']) {
        return None;
    }
    let mut parts = Vec::new();
    for part in folder.split('/').chain(entry.split('/')) {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop()?,
            part => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn select(root: &str, kustomizations: &[(&str, &str)], manifests: &[&str]) -> Result<Vec<String>, String> {
        let files = kustomizations
            .iter()
            .map(|(folder, text)| (format!("{folder}kustomization.yaml"), text.as_bytes().to_vec()));
        let mut selected =
            Kustomizations::new(files.collect()).select(root, manifests).map_err(|it| it.problem.message)?;
        selected.sort();
        Ok(selected)
    }

    #[test]
    fn a_kustomization_speaks_for_its_folder_and_may_lead_to_others_even_in_a_circle() {
        let all = [
            ("prod/", "resources: [../base, ./a.yaml]\npatches: []"),
            ("base/", "bases: [b.yaml, ../prod]"),
            ("dev/", "images: [x]"),
        ];
        assert_eq!(select("prod", &all, &["prod/a.yaml", "prod/no.yaml"]).unwrap(), ["base/b.yaml", "prod/a.yaml"]);
        assert_eq!(
            select("", &all[..2], &["prod/no.yaml", "production.yaml"]).unwrap(),
            ["base/b.yaml", "prod/a.yaml", "production.yaml"]
        );
        assert!(select("", &all, &[]).unwrap_err().starts_with("dev/kustomization.yaml has images"));
    }

    #[test]
    fn what_lies_outside_the_archive_is_refused_and_not_quoted() {
        for entry in ["../a.yaml", "/etc/a.yaml", "https://host/a.yaml?token=hunter"] {
            let error = select("", &[("", &format!("resources: ['{entry}']"))], &[]).unwrap_err();
            assert!(error.contains("no path in the archive") && !error.contains("hunter"), "{error}");
        }
    }
}
