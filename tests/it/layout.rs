//! The source is laid out as the table in `src/lib.rs` says.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use syn::{Item, UseTree, visit::Visit};

/// The parts of a path. A module's is counted from the crate root.
type Segments = Vec<String>;

/// What one file says, without its tests.
#[derive(Default)]
struct Module {
    /// Every path that it imports or spells out.
    mentions: Vec<Segments>,
    imports: BTreeMap<String, Segments>,
    globs: Vec<Segments>,
    defines: BTreeSet<String>,
    is_async: bool,
}

impl Module {
    fn import(&mut self, mut path: Segments, tree: &UseTree) {
        let (name, alias) = match tree {
            UseTree::Path(it) => return self.import([path, vec![it.ident.to_string()]].concat(), &it.tree),
            UseTree::Group(it) => return it.items.iter().for_each(|tree| self.import(path.clone(), tree)),
            UseTree::Glob(_) => return self.globs.push(path),
            UseTree::Name(it) => (&it.ident, &it.ident),
            UseTree::Rename(it) => (&it.ident, &it.rename),
        };
        path.extend((name != "self").then(|| name.to_string()));
        let alias = if alias == "self" { path[path.len() - 1].clone() } else { alias.to_string() };
        self.imports.insert(alias, path.clone());
        self.mentions.push(path);
    }
}

impl Visit<'_> for Module {
    fn visit_item(&mut self, item: &Item) {
        let (attributes, name) = match item {
            Item::Use(it) => (&it.attrs, None),
            Item::Mod(it) => (&it.attrs, None),
            Item::Impl(it) => (&it.attrs, None),
            Item::Fn(it) => (&it.attrs, Some(&it.sig.ident)),
            Item::Const(it) => (&it.attrs, Some(&it.ident)),
            Item::Struct(it) => (&it.attrs, Some(&it.ident)),
            Item::Enum(it) => (&it.attrs, Some(&it.ident)),
            Item::Trait(it) => (&it.attrs, Some(&it.ident)),
            Item::Type(it) => (&it.attrs, Some(&it.ident)),
            _ => return,
        };
        if attributes.iter().any(|it| it.path().is_ident("cfg")) {
            return;
        }
        self.defines.extend(name.map(ToString::to_string));
        if let Item::Use(it) = item {
            self.import(Vec::new(), &it.tree);
        }
        syn::visit::visit_item(self, item);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.mentions.push(path.segments.iter().map(|it| it.ident.to_string()).collect());
        }
        syn::visit::visit_path(self, path);
    }

    fn visit_signature(&mut self, signature: &syn::Signature) {
        self.is_async |= signature.asyncness.is_some();
        syn::visit::visit_signature(self, signature);
    }
}

struct Source {
    /// The top-level modules, in the order of the table.
    layers: Vec<String>,
    modules: BTreeMap<Segments, Module>,
}

impl Source {
    fn read() -> Self {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
        let lib = fs::read_to_string(root.join("lib.rs")).unwrap();
        let cells = lib.lines().filter_map(|line| line.strip_prefix("//! | ")?.split('|').next());
        let layers = cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).map(String::from).collect();
        let mut source = Self { layers, modules: BTreeMap::new() };
        source.read_directory(&root, &[]);
        source
    }

    fn read_directory(&mut self, directory: &Path, parent: &[String]) {
        for file in fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()) {
            let name = file.file_stem().unwrap().to_str().unwrap();
            let path = [parent, &[name.to_owned()]].concat();
            match name {
                "lib" | "main" | "tests" | "fixtures" => {}
                _ if file.is_dir() => self.read_directory(&file, &path),
                _ if file.extension().is_none_or(|it| it != "rs") => {}
                "mod" => self.add(&parent.join("::"), &fs::read_to_string(&file).unwrap()),
                _ => self.add(&path.join("::"), &fs::read_to_string(&file).unwrap()),
            }
        }
    }

    fn add(&mut self, path: &str, text: &str) {
        let module = self.modules.entry(path.split("::").map(String::from).collect()).or_default();
        module.visit_file(&syn::parse_file(text).unwrap());
    }

    /// The file that defines what `path` means in the module `at`, through any re-exports. `None` for another crate.
    fn resolve(&self, at: &[String], path: &[String]) -> Option<Segments> {
        let Some((first, rest)) = path.split_first() else { return Some(at.to_vec()) };
        let child = [at, std::slice::from_ref(first)].concat();
        match first.as_str() {
            "crate" => self.resolve(&[], rest),
            "self" => self.resolve(at, rest),
            "super" => self.resolve(&at[..at.len() - 1], rest),
            _ if self.modules.contains_key(&child) => self.resolve(&child, rest),
            _ => {
                let module = self.modules.get(at)?;
                if module.defines.contains(first) {
                    return Some(at.to_vec());
                }
                match module.imports.get(first) {
                    Some(import) if import[0] != *first => self.resolve(at, &[import, rest].concat()),
                    _ => (module.globs.iter().map(|glob| [at, glob].concat()))
                        .find(|it| self.modules.get(it).is_some_and(|it| it.defines.contains(first))),
                }
            }
        }
    }

    fn uses(&self, at: &Segments) -> BTreeSet<Segments> {
        let used = self.modules[at].mentions.iter().filter_map(|path| self.resolve(at, path));
        used.filter(|it| !it.is_empty() && it != at).collect()
    }

    fn layer(&self, module: &[String]) -> usize {
        let found = self.layers.iter().position(|it| *it == module[0]);
        found.unwrap_or_else(|| panic!("add {} to the table in src/lib.rs", module[0]))
    }

    fn downward_imports(&self) -> Vec<String> {
        let edges = self.modules.keys().flat_map(|from| self.uses(from).into_iter().map(move |to| (from, to)));
        let wrong = edges.filter(|(from, to)| self.layer(to) > self.layer(from));
        wrong.map(|(from, to)| format!("{} -> {}", from.join("::"), to.join("::"))).collect()
    }

    /// The modules above `client` that could make a request or wait for one.
    fn impure(&self) -> Vec<String> {
        let is_effect = |path: &Segments| match &path.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["kube", "Client" | "Api" | "client" | "runtime", ..] | ["kube", "api", "Api", ..] => true,
            ["tokio" | "hyper" | "hyper_util", ..] | ["std", "fs" | "process", ..] => true,
            ["std", "net", name, ..] => name.starts_with("Tcp") || name.starts_with("Udp"),
            _ => false,
        };
        let pure = self.modules.iter().filter(|(path, _)| self.layer(path) < self.layer(&["client".into()]));
        pure.filter(|(_, it)| it.is_async || it.mentions.iter().any(is_effect))
            .map(|(path, _)| path.join("::"))
            .collect()
    }

    /// The files that lead back to themselves. A `mod.rs` and the files below it are one whole, and may use each other.
    fn cycles(&self) -> Vec<String> {
        let edges = |from: &Segments| self.uses(from).into_iter().filter(|to| !to.starts_with(from)).collect();
        let graph: BTreeMap<&Segments, Vec<Segments>> = self.modules.keys().map(|from| (from, edges(from))).collect();
        let returns = |start: &&Segments| {
            let (mut seen, mut open) = (BTreeSet::new(), vec![*start]);
            while let Some(from) = open.pop() {
                open.extend(graph[from].iter().filter(|to| seen.insert(*to)));
            }
            seen.contains(start)
        };
        self.modules.keys().filter(returns).map(|path| path.join("::")).collect()
    }
}

const NONE: [&str; 0] = [];

#[test]
fn imports_point_upward_in_the_table() {
    let mut source = Source::read();
    assert_eq!(source.downward_imports(), NONE);
    source.add("plan::slip", "use crate::client::Backoff;");
    assert_eq!(source.downward_imports(), ["plan::slip -> client::backoff"]);
}

#[test]
fn nothing_above_the_client_can_make_a_request() {
    let mut source = Source::read();
    assert_eq!(source.impure(), NONE);
    source.add("plan::slip", "fn look(client: kube::Client) {}");
    assert_eq!(source.impure(), ["plan::slip"]);
}

#[test]
fn no_files_import_each_other() {
    let mut source = Source::read();
    assert_eq!(source.cycles(), NONE);
    source.add("plan::hen", "use super::egg::Egg; struct Hen;");
    source.add("plan::egg", "struct Egg(crate::plan::hen::Hen);");
    assert_eq!(source.cycles(), ["plan::egg", "plan::hen"]);
}

#[test]
fn the_files_that_the_architecture_names_exist() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    for page in ["docs/architecture.md", "src/lib.rs"] {
        let text = fs::read_to_string(root.join(page)).unwrap();
        let files: Vec<_> = text.split('`').filter(|it| it.ends_with(".rs")).collect();
        assert!(files.len() > 5, "{page} names {files:?}");
        for file in files {
            assert!(root.join(file).exists() || root.join("src").join(file).exists(), "{page} names {file}");
        }
    }
}
