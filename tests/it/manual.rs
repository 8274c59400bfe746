//! The manual covers what the code can say, and its links lead somewhere.

use std::{collections::BTreeSet, fs, path::Path};

use chandler::api::Reason;
use strum::VariantArray;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

pub fn page(path: &str) -> String {
    fs::read_to_string(Path::new(ROOT).join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
}

#[test]
fn troubleshooting_has_an_entry_for_every_reason_and_for_no_other() {
    let manual = page("docs/troubleshooting.md");
    let entries: BTreeSet<_> =
        manual.lines().filter_map(|line| Some(line.strip_prefix("| `")?.split_once("` |")?.0)).collect();
    assert_eq!(entries, Reason::VARIANTS.iter().map(<&str>::from).collect());
}

#[test]
fn every_page_is_in_the_readme_and_every_link_leads_to_a_page_and_a_heading() {
    let names = fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|entry| entry.unwrap().file_name());
    let pages: Vec<_> = names.map(|name| format!("docs/{}", name.display())).collect();
    for path in &pages {
        assert!(page("README.md").contains(&format!("]({path})")), "{path} is not in the README");
    }
    let anchor = |heading: &str| {
        heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-").replace(['`', ',', '.'], "")
    };
    for path in pages.iter().map(String::as_str).chain(["README.md"]) {
        let text = page(path);
        let links = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target =
                if file.is_empty() { Path::new(path).to_owned() } else { Path::new(path).with_file_name(file) };
            assert!(Path::new(ROOT).join(&target).exists(), "{path} links to {link}");
            let has_heading =
                || page(target.to_str().unwrap()).lines().any(|line| line.starts_with('#') && anchor(line) == heading);
            assert!(heading.is_empty() || has_heading(), "{path} links to {link}");
        }
    }
}
