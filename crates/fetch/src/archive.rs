//! Reads a .tar.gz in memory. Nothing of it is ever written to a disk.

use std::io::Read;

use chandler_core::clip::one_line;
use flate2::read::MultiGzDecoder;

use crate::FetchError;

const MAX_UNPACKED_BYTES: u64 = 128 << 20;
const MAX_READ_BYTES: u64 = 32 << 20;
const MAX_ENTRIES: usize = 50_000;

pub fn is_archive(bytes: &[u8]) -> bool {
    bytes.starts_with(&[0x1f, 0x8b])
}

/// What is left for one source, with the archives in its archive.
pub struct UnpackingBudget {
    unpacked: u64,
    read: u64,
    entries: usize,
}

impl Default for UnpackingBudget {
    fn default() -> Self {
        Self { unpacked: MAX_UNPACKED_BYTES, read: MAX_READ_BYTES, entries: MAX_ENTRIES }
    }
}

/// The files that are `wanted`, by path, in order.
pub fn files(
    archive: &[u8],
    budget: &mut UnpackingBudget,
    mut wanted: impl FnMut(&str) -> bool,
) -> Result<Vec<(String, Vec<u8>)>, FetchError> {
    let mut tar = tar::Archive::new(MultiGzDecoder::new(archive).take(budget.unpacked));
    let mut files = Vec::new();
    let too_much = || {
        let [unpacked, read] = [MAX_UNPACKED_BYTES >> 20, MAX_READ_BYTES >> 20];
        FetchError::invalid(format!(
            "its archive unpacks to more than {unpacked} MiB or {MAX_ENTRIES} files, or has more than {read} MiB to read: choose a smaller one"
        ))
    };
    let damaged = |_| FetchError::invalid("its archive is damaged, or is no .tar.gz: check the source");
    let mut read = || {
        for entry in tar.entries().map_err(damaged)? {
            let mut entry = entry.map_err(damaged)?;
            budget.entries = budget.entries.checked_sub(1).ok_or_else(too_much)?;
            let (path, type_) = (inside(&entry.path_bytes())?, entry.header().entry_type());
            if type_.is_dir() || !wanted(&path) {
                continue;
            }
            if type_.is_symlink() || type_.is_hard_link() {
                return Err(FetchError::invalid(format!(
                    "{} in its archive is a link, which is not followed: choose a path without it",
                    one_line(&path, 200)
                )));
            }
            budget.read = budget.read.checked_sub(entry.size()).ok_or_else(too_much)?;
            let mut bytes = Vec::new();
            entry.read_to_end(&mut bytes).map_err(damaged)?;
            if bytes.len() as u64 != entry.size() {
                return Err(damaged(std::io::ErrorKind::UnexpectedEof.into()));
            }
            files.push((path, bytes));
        }
        Ok(())
    };
    let outcome = read();
    budget.unpacked = tar.into_inner().limit();
    if budget.unpacked == 0 {
        return Err(too_much());
    }
    files.sort_by(|one, other| one.0.cmp(&other.0));
    outcome.map(|()| files)
}

/// The path without its idle parts.
fn inside(path: &[u8]) -> Result<String, FetchError> {
    let path = String::from_utf8_lossy(&path[..path.len().min(4096)]).replace('\\', "/");
    if path.starts_with('/') || path.split('/').any(|part| part == "..") {
        return Err(FetchError::invalid(format!(
            "its archive has the path {}, which leaves it: do not use this source",
            one_line(&path, 200)
        )));
    }
    Ok(tidy(&path))
}

pub fn tidy(path: &str) -> String {
    path.split('/').filter(|part| !matches!(*part, "" | ".")).collect::<Vec<_>>().join("/")
}
