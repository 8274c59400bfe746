//! Valid fleets as people write them, one thought to a line, and the slips of one line.

use fastrand::Rng;

/// Each namespace of the provisioner has these, whether or not an entry names them.
pub const SOURCES: [&str; 6] = ["db", "db-prod", "db-staging", "ca", "pull", "undeclared"];
pub const NAMESPACES: [&str; 4] = ["red", "green", "blue", "grey"];

#[derive(Clone)]
pub struct File {
    pub kind: &'static str,
    pub lines: Vec<String>,
}

/// A file with one line changed.
pub struct Slip {
    pub file: File,
    /// The line as it was.
    pub line: String,
    pub what: &'static str,
}

struct Writer<'a>(&'a mut Rng);

pub fn fleet(rng: &mut Rng) -> Vec<File> {
    let mut writer = Writer(rng);
    let mut files = vec![writer.platform(), writer.class("prod"), writer.class("team")];
    files.extend(NAMESPACES[..3].iter().map(|name| writer.namespace(name)));
    files.extend(["api", "queue", "web"].map(|name| writer.service(name)));
    files
}

impl Writer<'_> {
    fn pick<'t>(&mut self, options: &[&'t str]) -> &'t str {
        options[self.0.usize(..options.len())]
    }

    fn maybe<'t>(&mut self, text: &'t str) -> &'t str {
        self.pick(&[text, ""])
    }

    fn platform(&mut self) -> File {
        let mut spec =
            "provisioner: {url: 'https://provisioner.example.com'}\nprimaryCluster: core1\nclusters:\n".to_owned();
        for (name, env) in [("core1", "prod"), ("core2", "staging"), ("edge1", "staging")] {
            spec += &format!("  - {{name: {name}, kubeconfigSecretRef: {{name: {name}}}, labels: {{\n");
            spec += &format!("      env: {env},\n      tier: {},\n    }}}}\n", &name[..4]);
        }
        File::new("Platform", "acme", &spec)
    }

    fn placement(&mut self) -> &'static str {
        self.pick(&[
            "clusterNames:\n  - core1\n",
            "clusterNames:\n  - core1\n  - core2\n",
            "clusterNames: [edge1]\n",
            "clusterSelector:\n  matchLabels:\n    env: prod\n",
            "clusterSelector:\n  matchLabels: {tier: core}\n",
            "",
        ])
    }

    /// The store and the secrets of a namespace. Only one spec of a namespace may have `db`.
    fn access(&mut self, with_db: bool) -> String {
        let store = self.pick(&["secretStore: {access: Declared}\n", "secretStore:\n  access: Declared\n", "", ""]);
        if with_db && self.0.u8(..8) == 0 {
            return "secretStore: {enabled: false}\n".to_owned();
        }
        let db = self.pick(&["  - name: db\n", "  - name: db\n    from: {name: 'db-${{ cluster.labels.env }}'}\n", ""]);
        let ca = self.pick(&["  - name: ca\n    keys:\n      - name: a\n", "", ""]);
        let entries = match with_db {
            true => format!("{db}{ca}"),
            false => self.maybe("  - name: pull\n    delivery: Direct\n").to_owned(),
        };
        format!("{store}{}", list("secrets", &entries))
    }

    /// `prefix` begins each name.
    fn resources(&mut self, prefix: &str, namespace: &str) -> String {
        let mut entries = String::new();
        for (api, kind) in [
            ("apps/v1", "Deployment"),
            ("apps/v1", "StatefulSet"),
            ("example.com/v1", "Database"),
            ("v1", "PersistentVolumeClaim"),
            ("v1", "ConfigMap"),
        ] {
            if self.0.bool() {
                let name = format!("{prefix}-{}", &kind[..4].to_lowercase());
                entries += &format!(
                    "  - manifest: {{apiVersion: {api}, kind: {kind}, metadata: {{{namespace}name: {name}}}}}\n"
                );
                entries += self.maybe("    when: cluster.labels.tier == 'core'\n");
            }
        }
        list("resources", &entries)
    }

    fn class(&mut self, name: &str) -> File {
        let spec = match name {
            "prod" => self
                .pick(&["clusterNames:\n  - core1\n", "clusterSelector:\n  matchLabels:\n    env: prod\n"])
                .to_owned(),
            _ => self.access(false),
        };
        File::new("NamespaceClass", name, &format!("platform: acme\n{spec}{}", self.resources(name, "")))
    }

    fn namespace(&mut self, name: &str) -> File {
        let classes = self.pick(&["classes: [prod]\n", "classes:\n  - team\n  - prod\n", "classes:\n  - team\n", ""]);
        let placement = if self.0.bool() { self.placement() } else { "" };
        let (access, resources) = (self.access(true), self.resources("own", ""));
        File::new("ManagedNamespace", name, &format!("platform: acme\n{classes}{placement}{access}{resources}"))
    }

    fn service(&mut self, name: &str) -> File {
        let (placement, mode) = (self.placement(), self.pick(&["mode: Single\n", "mode: Primary\n", "", "", ""]));
        let namespace = self.pick(&NAMESPACES);
        let contents: String = self.access(false).lines().map(|line| format!("    {line}\n")).collect();
        let resources = self.resources(name, &format!("namespace: {namespace}, "));
        let namespaces = format!("managedNamespaces:\n  - name: {namespace}\n{contents}");
        File::new(
            "OptionalService",
            name,
            &format!("platform: acme\nenabled: true\n{placement}{mode}{namespaces}{resources}"),
        )
    }
}

fn list(field: &str, entries: &str) -> String {
    if entries.is_empty() { String::new() } else { format!("{field}:\n{entries}") }
}

impl File {
    fn new(kind: &'static str, name: &str, spec: &str) -> Self {
        let head = [format!("metadata: {{name: {name}}}"), "spec:".to_owned()];
        Self { kind, lines: head.into_iter().chain(spec.lines().map(|line| format!("  {line}"))).collect() }
    }

    pub fn text(&self) -> String {
        format!("apiVersion: chandler.dev/v1alpha1\nkind: {}\n{}\n", self.kind, self.lines.join("\n"))
    }

    /// Drops a line, misspells one of its words, or empties the list or map that it begins. In a Platform, only the
    /// labels and the primary slip, since any other slip there makes another fleet.
    pub fn slip(&self, rng: &mut Rng) -> Slip {
        let may_slip = |line: &String| self.kind != "Platform" || line.ends_with(',') || line.contains("primary");
        let candidates: Vec<_> = (0..self.lines.len()).filter(|at| may_slip(&self.lines[*at])).collect();
        let at = candidates[rng.usize(..candidates.len())];
        let (line, mut file) = (self.lines[at].clone(), self.clone());
        let indent = |line: &str| line.len() - line.trim_start().len();
        let below = self.lines[at + 1..].iter().take_while(|it| indent(it) > indent(&line)).count();
        let what = match rng.u8(..3) {
            _ if line.ends_with(':') && rng.bool() => {
                file.lines.drain(at + 1..=at + below);
                // `clusterSelector: {}` is how every cluster is asked for, so it is no slip.
                let forms = if line.ends_with("clusterSelector:") { 2 } else { 3 };
                file.lines[at] += ["", " []", " {}"][rng.usize(..forms)];
                "emptied"
            }
            0 => {
                file.lines.remove(at);
                "dropped"
            }
            _ => {
                let is_last_letter =
                    |end: &usize| !line[end + 1..].starts_with(|next: char| next.is_alphanumeric() || next == ':');
                let ends: Vec<_> =
                    line.match_indices(char::is_alphanumeric).map(|it| it.0).filter(is_last_letter).collect();
                file.lines[at].insert(rng.choice(ends).unwrap_or(indent(&line)), 'x');
                "misspelt"
            }
        };
        Slip { file, line, what }
    }
}
