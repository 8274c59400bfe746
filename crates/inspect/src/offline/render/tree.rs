//! Brings a folder up to date. It follows no link, and replaces or removes only files with its own header.

use std::{
    collections::BTreeMap,
    fs,
    io::{ErrorKind, Read, Write},
    path::Path,
};

use anyhow::{Context, Result, bail};

use super::{Place, in_parallel};

#[derive(Debug, Default, PartialEq)]
pub struct Changes {
    pub written: usize,
    pub unchanged: usize,
    pub removed: usize,
}

/// Stale files are removed where `in_scope` holds. Nothing is touched if anything is in the way.
pub fn write(
    root: &Path,
    platform: &str,
    files: &BTreeMap<Place, String>,
    in_scope: impl Fn(&Place) -> bool,
) -> Result<Changes> {
    let all: Vec<_> = files.iter().collect();
    let differing = in_parallel(&all, |part| {
        let mut differing = Vec::new();
        for &(place, text) in part {
            if !is_current(root, platform, place, text)? {
                differing.push((root.join(place.path()), text));
            }
        }
        Ok(differing)
    })?
    .concat();
    in_parallel(&differing, |part| {
        part.iter().try_for_each(|(path, text)| {
            replace(path, text).with_context(|| format!("cannot write {}", path.display()))
        })
    })?;
    let mut changes = Changes { written: differing.len(), unchanged: files.len() - differing.len(), removed: 0 };
    for place in present(root).iter().filter(|place| !files.contains_key(place) && in_scope(place)) {
        let path = root.join(place.path());
        if is_own(&path, &place.header(platform)) {
            fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
            changes.removed += 1;
            // Removing a folder fails unless it is empty.
            let _ = path.ancestors().skip(1).take_while(|folder| *folder != root).try_for_each(fs::remove_dir);
        }
    }
    Ok(changes)
}

fn is_current(root: &Path, platform: &str, place: &Place, text: &str) -> Result<bool> {
    let mut path = root.to_owned();
    for part in &place.path() {
        path.push(part);
        match fs::symlink_metadata(&path) {
            Ok(found) if found.is_symlink() => {
                bail!("{} is a link, which could lead out of the folder: remove it", path.display())
            }
            Ok(_) => {}
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(false),
            Err(error) => return Err(error).with_context(|| format!("cannot write {}", path.display())),
        }
    }
    if !is_own(&path, &place.header(platform)) {
        bail!("{} was not rendered for Platform {platform}: move it away, or choose another --out", path.display());
    }
    Ok(fs::read(&path).is_ok_and(|bytes| bytes == text.as_bytes()))
}

fn is_own(path: &Path, header: &str) -> bool {
    let mut start = vec![0; header.len()];
    fs::symlink_metadata(path).is_ok_and(|found| found.is_file())
        && fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == header.as_bytes()
}

/// A run that is killed leaves no half-written file for an applier to prune by.
fn replace(path: &Path, text: &str) -> std::io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let draft = path.with_extension("tmp");
    let _ = fs::remove_file(&draft);
    fs::File::create_new(&draft)?.write_all(text.as_bytes())?;
    fs::rename(draft, path)
}

/// The places at which an earlier run may have left a file.
fn present(root: &Path) -> Vec<Place> {
    let names = |folder: &Path, folders: bool| -> Vec<String> {
        let is_real = fs::symlink_metadata(folder).is_ok_and(|found| found.is_dir());
        let entries = is_real.then(|| fs::read_dir(folder).ok()).flatten().into_iter().flatten().flatten();
        let entries = entries.filter(|entry| entry.file_type().is_ok_and(|type_| type_.is_dir() == folders));
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
    };
    let mut places = Vec::new();
    for cluster in names(&root.join("clusters"), true) {
        let folder = root.join("clusters").join(&cluster);
        let place =
            |component: &str, is_gitops| Place { cluster: (&cluster).into(), component: component.into(), is_gitops };
        places.extend(names(&folder.join("components"), true).iter().map(|name| place(name, false)));
        let files = names(&folder.join("gitops"), false);
        places.extend(files.iter().filter_map(|name| Some(place(name.strip_suffix(".gen.yaml")?, true))));
    }
    places
}

#[cfg(test)]
mod tests {
    use super::*;

    fn place(component: &str) -> Place {
        Place { cluster: "core1".into(), component: component.into(), is_gitops: false }
    }

    fn files(platform: &str, components: &[(&str, &str)]) -> BTreeMap<Place, String> {
        let file = |(name, text): &(&str, &str)| (place(name), format!("{}\n{text}", place(name).header(platform)));
        components.iter().map(file).collect()
    }

    #[test]
    fn only_files_that_differ_are_written_and_only_own_files_in_scope_are_removed() {
        let root = tempfile::tempdir().unwrap();
        write(root.path(), "other", &files("other", &[("foreign", "")]), |_| false).unwrap();
        let cases: [(&[_], _, _); 4] = [
            (&[("a", "1"), ("b", "1"), ("c", "1")], true, (3, 0, 0)),
            (&[("a", "1"), ("b", "2")], false, (1, 1, 0)),
            (&[("a", "1")], true, (0, 1, 2)),
            (&[], true, (0, 0, 1)),
        ];
        for (components, is_in_scope, (written, unchanged, removed)) in cases {
            let changes = write(root.path(), "acme", &files("acme", components), |_| is_in_scope).unwrap();
            assert_eq!(changes, Changes { written, unchanged, removed }, "{components:?}");
        }
        assert_eq!(present(root.path()), [place("foreign")]);
    }

    #[test]
    fn nothing_is_touched_if_another_platforms_file_is_in_the_way() {
        let root = tempfile::tempdir().unwrap();
        write(root.path(), "other", &files("other", &[("b", "")]), |_| true).unwrap();
        let error = write(root.path(), "acme", &files("acme", &[("a", ""), ("b", "")]), |_| true).unwrap_err();
        assert!(error.to_string().contains("was not rendered for Platform acme"), "{error}");
        assert_eq!(present(root.path()), [place("b")]);
    }
}
