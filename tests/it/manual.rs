//! The manual covers what the code can say, its examples are valid, and its links lead somewhere.

use std::{collections::BTreeSet, fs, path::Path, process::Command};

use chandler_api::Reason;
use serde_json::Value;
use strum::VariantArray;
use testbed::Manifests;

use crate::support::BINARY;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

pub fn page(path: &str) -> String {
    fs::read_to_string(Path::new(ROOT).join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
}

/// Every file below a folder.
fn files(folder: &str) -> Vec<String> {
    let names = fs::read_dir(Path::new(ROOT).join(folder)).unwrap().map(|entry| entry.unwrap().file_name());
    let paths = names.map(|name| format!("{folder}/{}", name.display()));
    paths.flat_map(|path| if Path::new(ROOT).join(&path).is_dir() { files(&path) } else { vec![path] }).collect()
}

fn pages() -> Vec<String> {
    files("docs").into_iter().filter(|path| !path.starts_with("docs/images/")).collect()
}

/// A fenced block of a page, without the indentation of its fence.
pub struct Block {
    /// The file and line of its fence.
    pub place: String,
    pub language: String,
    pub text: String,
}

pub fn blocks(path: &str) -> Vec<Block> {
    let page = page(path);
    let mut lines = page.lines().zip(1..);
    let mut blocks = Vec::new();
    while let Some((line, number)) = lines.next() {
        let Some(language) = line.trim_start().strip_prefix("```") else { continue };
        let indent = line.len() - line.trim_start().len();
        let inside = lines.by_ref().map(|(line, _)| line).take_while(|line| line.trim() != "```");
        let text = inside.map(|line| format!("{}\n", line.get(indent..).unwrap_or_default())).collect();
        blocks.push(Block { place: format!("{path}:{number}"), language: language.into(), text });
    }
    blocks
}

/// The manifests in a block: all of a YAML block that names no file, or each here-document of a shell block.
fn manifests(block: &Block) -> Vec<&str> {
    let names_a_file = |line: &str| line.starts_with("# ") && line.ends_with(".yaml");
    match block.language.as_str() {
        "yaml" if !block.text.lines().next().is_some_and(names_a_file) => vec![&block.text],
        "sh" => {
            let documents = block.text.split("<<").skip(1);
            documents.filter_map(|rest| Some(rest.split_once('\n')?.1.split_once("\nEOF\n")?.0)).collect()
        }
        _ => Vec::new(),
    }
}

/// What `chandler validate` says of these objects, if that is an error or a warning.
fn complaints(objects: &[Value]) -> Option<String> {
    let dir = testbed::scratch_dir("example");
    fs::write(dir.path().join("example.json"), serde_json::to_string(objects).unwrap()).unwrap();
    let mut validate = Command::new(BINARY);
    let output = validate.args(["validate", "-f", "example.json"]).env_clear().current_dir(&dir).output().unwrap();
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (!output.status.success() || said.contains("warning:")).then_some(said)
}

#[test]
fn every_example_is_a_whole_object_and_passes_validate_without_a_warning() {
    const GROUP: &str = "chandler.dev/";
    let is_chandlers = |object: &&Value| object["apiVersion"].as_str().is_some_and(|it| it.starts_with(GROUP));
    let platform = blocks("docs/reference/platform.md")[0].text.objects();
    let mut faults = Vec::new();
    for path in pages().iter().map(String::as_str).chain(["README.md"]) {
        let (mut validated, mut classes) = (0, Vec::new());
        for block in blocks(path) {
            for mut objects in manifests(&block).into_iter().map(|text| text.objects()) {
                let whole = objects.iter().all(|it| it["apiVersion"].is_string() && it["kind"].is_string());
                assert!(whole, "{}: give the whole object, or name the file in a comment", block.place);
                validated += objects.iter().filter(is_chandlers).count();
                // An example may use the classes of the one before it.
                match objects.iter().filter(|it| it["kind"] == "NamespaceClass").cloned().collect::<Vec<_>>() {
                    own if own.is_empty() => objects.extend(classes.clone()),
                    own => classes = own,
                }
                if !objects.iter().any(|it| it["kind"] == "Platform") {
                    objects.extend(platform.clone());
                }
                faults.extend(complaints(&objects).map(|said| format!("{}\n{said}", block.place)));
            }
        }
        let written = page(path).matches(&format!("apiVersion: {GROUP}")).count();
        assert_eq!(validated, written, "{path} has an example outside a YAML block or a here-document");
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn the_page_of_each_kind_has_a_heading_for_every_field_of_its_spec_and_for_no_other() {
    for crd in files("crds").iter().flat_map(|path| page(path).objects()) {
        let Some(kind) = crd["spec"]["names"]["kind"].as_str() else { continue };
        let mut pages = pages().into_iter().map(|path| page(&path));
        let text = pages.find(|text| text.starts_with(&format!("# {kind}\n")));
        let text = text.unwrap_or_else(|| panic!("no page has the title {kind}"));
        let headings: BTreeSet<_> =
            text.lines().filter_map(|line| line.strip_prefix("### `")?.strip_suffix('`')).collect();
        let spec = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"];
        let fields = spec["properties"].as_object().unwrap().keys().map(String::as_str).collect();
        assert_eq!(headings, fields, "{kind}");
    }
}

#[test]
fn troubleshooting_has_an_entry_for_every_reason_and_for_no_other() {
    let manual = page("docs/operations/troubleshooting.md");
    let entries: BTreeSet<_> =
        manual.lines().filter_map(|line| Some(line.strip_prefix("| `")?.split_once("` |")?.0)).collect();
    assert_eq!(entries, Reason::VARIANTS.iter().map(<&str>::from).collect());
}

#[test]
fn every_page_is_in_the_readme_and_every_link_leads_to_a_page_and_a_heading() {
    let pages = pages();
    for path in &pages {
        assert!(page("README.md").contains(&format!("]({path})")), "{path} is not in the README");
    }
    let anchor = |heading: &str| {
        heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-").replace(['`', ',', '.', '\''], "")
    };
    let others = ["README.md", "CHANGELOG.md", "SECURITY.md", "bench/README.md", "testbed/README.md"];
    for path in pages.iter().map(String::as_str).chain(others) {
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

#[test]
fn every_file_that_the_architecture_names_exists() {
    let text = page("docs/architecture.md");
    let paths: Vec<_> =
        text.split('`').filter(|it| !it.contains(' ') && (it.ends_with(".rs") || it.ends_with('/'))).collect();
    assert!(paths.len() > 30);
    for path in paths {
        let in_crate = format!("crates/{}", path.replacen('/', "/src/", 1));
        assert!([path, &in_crate].iter().any(|it| Path::new(ROOT).join(it).exists()), "{path}");
    }
}

#[test]
fn the_long_help_of_each_command_has_its_rules_and_the_short_help_leaves_them_out() {
    let help = |command: &str, flag: &str| {
        let output = Command::new(BINARY).args([command, flag]).env_clear().output().unwrap();
        assert!(output.status.success(), "{command} {flag}");
        String::from_utf8(output.stdout).unwrap()
    };
    for path in files("src/cli/help") {
        let Some(name) = path.strip_prefix("src/cli/help/").and_then(|it| it.strip_suffix(".txt")) else { continue };
        let command = if ["files", "sources", "plan"].contains(&name) { "diff" } else { name };
        let rules = page(&path);
        assert!(help(command, "--help").contains(&rules), "{path}");
        assert!(!help(command, "-h").contains(&rules), "{path}");
    }
}
