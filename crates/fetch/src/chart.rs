//! What is learnt from a chart's files before Helm gets them.

use std::{collections::HashSet, sync::LazyLock};

use chandler_client::BoundedJson;
use chandler_core::{object::Digest, plan::Capabilities};
use regex::bytes::{Regex, RegexSet};
use serde_json::Value;

use crate::{
    Artifact, FetchError,
    archive::{self, UnpackingBudget},
};

const MAX_NESTING: usize = 5;
const MAX_DOMAINS: usize = 100_000;

pub struct Chart {
    /// Of its archive.
    pub digest: String,
    pub uses: Uses,
    pub has_crds: bool,
    /// Helm would fetch a URL, or read a file of this machine, to check the values.
    pub has_external_schema: bool,
    /// The words in it that could be API groups.
    domains: HashSet<Digest>,
}

/// What a chart may make use of, going by the words in it. What it does not name cannot change its result.
#[derive(Clone, Copy, Default)]
pub struct Uses(u16);

#[derive(Clone, Copy)]
pub enum Feature {
    Random,
    Time,
    Encryption,
    Lookup,
    /// Whether it is an install or an upgrade.
    Operation,
    Version,
    Apis,
    /// It does more with the cluster's APIs than ask for one.
    AllApis,
    /// It has a word, wherever that stands, for something that only a member can tell Helm.
    Member,
}

/// In the order of [`Feature`].
const WORDS: [&str; 9] = [
    r"\b(rand(AlphaNum|Alpha|Numeric|Ascii|Bytes|Int)|uuidv4|gen(CA|SelfSignedCert|SignedCert)(WithKey)?|genPrivateKey|htpasswd|bcrypt|encryptAES|shuffle)\b",
    r"\{\{[^}]*\bnow\b",
    r"\bencryptAES\b",
    r"\{\{[^}]*\blookup\b",
    r"Is(Install|Upgrade)|to(Yaml|Json)\s+\$?\.Release\b[^.]",
    r"(?i:kubeversion)|\.Capabilities[^.]",
    r"APIVersions|\.Capabilities[^.]",
    r"\.APIVersions(?:[^.]|\.[^H])|to(Yaml|Json)\s+\$?\.Capabilities[^.]",
    r"lookup|Capabilities|APIVersions|(?i:kubeversion)",
];

impl Uses {
    fn with(self, text: &[u8]) -> Self {
        static SET: LazyLock<RegexSet> =
            LazyLock::new(|| RegexSet::new(WORDS.map(|it| format!("(?-u){it}"))).expect("the patterns are valid"));
        Self(SET.matches(text).iter().fold(self.0, |all, at| all | 1 << at))
    }

    pub fn has(self, feature: Feature) -> bool {
        self.0 & 1 << feature as u16 != 0
    }

    /// Whether two renders of one input may differ by more than their order.
    pub fn may_vary(self) -> bool {
        self.has(Feature::Random) || self.has(Feature::Time)
    }
}

/// The last two labels of each dotted word.
fn domains(text: &[u8]) -> impl Iterator<Item = Digest> {
    static DOMAIN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u)[a-z0-9-]+(?:\.[a-z0-9-]+)+").expect("the pattern is valid"));
    DOMAIN.find_iter(text).map(|found| Digest::of(found.as_bytes().rsplit(|byte| *byte == b'.').take(2)))
}

/// Whether a file of a chart, or of what Helm writes for it, lies in the `crds/` of the chart or of a subchart.
pub fn is_in_crds(path: &str) -> bool {
    let mut folders = path.split('/').skip(1).step_by(2);
    folders.find(|folder| *folder != "charts") == Some("crds")
}

impl Chart {
    pub fn read(artifact: &Artifact) -> Result<Self, FetchError> {
        let (uses, has_crds, has_external_schema, domains) = Default::default();
        let mut chart = Self { digest: artifact.digest.clone(), uses, has_crds, has_external_schema, domains };
        chart.scan(&artifact.bytes, &mut UnpackingBudget::default(), MAX_NESTING)?;
        Ok(chart)
    }

    fn scan(&mut self, bytes: &[u8], budget: &mut UnpackingBudget, nesting: usize) -> Result<(), FetchError> {
        let nesting = nesting
            .checked_sub(1)
            .ok_or_else(|| FetchError::invalid("its subcharts nest too deep: check the chart"))?;
        let is_wanted = |path: &str| {
            self.has_crds |= is_in_crds(path);
            !path.ends_with(".md") && !is_in_crds(path)
        };
        for (path, content) in archive::files(bytes, budget, is_wanted)? {
            if path.ends_with(".tgz") && path.contains("/charts/") {
                self.scan(&content, budget, nesting)?;
            } else if path.ends_with("values.schema.json") {
                let schema = serde_json::from_slice(
                    content.trim_ascii().strip_prefix("\u{feff}".as_bytes()).unwrap_or(&content),
                );
                self.has_external_schema |= schema.map_or(true, |BoundedJson(schema)| refers_outside(&schema));
            } else {
                self.domains.extend(domains(&content).take(MAX_DOMAINS.saturating_sub(self.domains.len())));
                self.uses = self.uses.with(&content);
            }
        }
        Ok(())
    }

    /// A value may be a template too.
    pub fn uses_with(&self, values: &str) -> Uses {
        self.uses.with(values.as_bytes())
    }

    /// Without what neither the chart nor its values mention, so that clusters which differ only in that share one render.
    pub fn relevant(&self, capabilities: &Capabilities, values: &str) -> Capabilities {
        let (uses, in_values) = (self.uses_with(values), domains(values.as_bytes()).collect::<HashSet<_>>());
        let reads_all = uses.has(Feature::AllApis) || self.domains.len() >= MAX_DOMAINS;
        let is_relevant = |api: &str| {
            let domain = domains(api.split('/').next().unwrap_or_default().as_bytes()).next();
            reads_all || domain.is_none_or(|it| self.domains.contains(&it) || in_values.contains(&it))
        };
        let apis =
            capabilities.apis.iter().filter(|api| uses.has(Feature::Apis) && is_relevant(api)).cloned().collect();
        let version = if uses.has(Feature::Version) { capabilities.version.clone() } else { Default::default() };
        Capabilities { version, apis }
    }
}

fn refers_outside(schema: &Value) -> bool {
    let is_outside = |(key, value): (&String, &Value)| match (key.as_str(), value.as_str()) {
        ("$ref" | "$dynamicRef" | "$recursiveRef", Some(target)) => !target.starts_with('#'),
        ("$schema", Some(draft)) => {
            !["http", "https"].iter().any(|it| draft.starts_with(&format!("{it}://json-schema.org/")))
        }
        _ => refers_outside(value),
    };
    match schema {
        Value::Object(fields) => fields.iter().any(is_outside),
        Value::Array(items) => items.iter().any(refers_outside),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::archive::tests::pack;

    fn read<B: AsRef<[u8]>>(files: &[(&str, B)]) -> Result<Chart, FetchError> {
        Chart::read(&Artifact { digest: String::new(), bytes: pack(files) })
    }

    #[test]
    fn a_template_has_the_features_that_it_names() {
        use Feature::*;
        let all = [Random, Time, Encryption, Lookup, Operation, Version, Apis, AllApis];
        let cases: [(&str, &[Feature]); 12] = [
            ("{{ .Values.name }} # now, lookup and brandInt are only words here", &[]),
            ("{{ randAlphaNum 8 }}", &[Random]),
            ("{{ genSelfSignedCertWithKey }}", &[Random]),
            ("{{ encryptAES .a .b }}", &[Random, Encryption]),
            ("{{ now | date }}", &[Time]),
            ("{{- $a := (lookup \"v1\" \"Secret\" .a .b) }}", &[Lookup]),
            ("{{ if .Release.IsUpgrade }}", &[Operation]),
            ("{{ toYaml .Release }}", &[Operation]),
            ("{{ .Capabilities.KubeVersion.Minor }}", &[Version]),
            ("{{ .Capabilities.APIVersions.Has \"a/v1\" }}", &[Apis]),
            ("{{ range .Capabilities.APIVersions }}", &[Apis, AllApis]),
            ("{{ toYaml .Capabilities }}", &[Version, Apis, AllApis]),
        ];
        for (template, expected) in cases {
            let uses = Uses::default().with(template.as_bytes());
            let found: Vec<_> = all.into_iter().filter(|it| uses.has(*it)).map(|it| it as u8).collect();
            assert_eq!(found, expected.iter().map(|it| *it as u8).collect::<Vec<_>>(), "{template}");
        }
    }

    #[test]
    fn only_the_crds_folder_of_a_chart_or_subchart_counts() {
        for (path, expected) in [
            ("app/crds/a.yaml", true),
            ("app/crds/more/a.yaml", true),
            ("app/charts/db/crds/a.yaml", true),
            ("app/charts/db/charts/log/crds/a.yaml", true),
            ("app/templates/crds/a.yaml", false),
            ("app/charts/crds/templates/a.yaml", false),
            ("crds/templates/a.yaml", false),
        ] {
            assert_eq!(is_in_crds(path), expected, "{path}");
        }
    }

    #[test]
    fn a_schema_is_external_unless_it_is_seen_to_refer_only_to_itself() {
        for (schema, expected) in [
            (r##"{ "$schema": "https://json-schema.org/draft-07/schema", "$ref": "#/a" }"##, false),
            ("\u{feff}{}", false),
            (r#"{ "properties": { "$ref": { "type": "string" } } }"#, false),
            (r#"{ "allOf": [{ "$ref": "https://example.com/a.json" }] }"#, true),
            (r#"{ "items": { "$dynamicRef": "other.json" } }"#, true),
            (r#"{ "$schema": "https://json-schema.org.example.com/a" }"#, true),
            ("{", true),
        ] {
            assert_eq!(read(&[("app/values.schema.json", schema)]).unwrap().has_external_schema, expected, "{schema}");
        }
    }

    #[test]
    fn subcharts_count_up_to_a_depth() {
        let mut archive = pack(&[("app/templates/a.yaml", "{{ uuidv4 }}"), ("app/crds/a.yaml", "")]);
        for depth in 2..=MAX_NESTING + 1 {
            let files = [("app/charts/sub.tgz", archive)];
            let found = read(&files).ok().map(|chart| (chart.uses.may_vary(), chart.has_crds));
            assert_eq!(found, (depth <= MAX_NESTING).then_some((true, true)), "{depth}");
            archive = pack(&files);
        }
    }

    #[test]
    fn a_render_depends_only_on_the_capabilities_that_the_chart_or_its_values_can_read() {
        const ALL: [&str; 3] = ["apps/v1", "cert-manager.io/v1", "monitoring.coreos.com/v1"];
        let capabilities = Capabilities { version: "v1.33.0".into(), apis: ALL.map(Into::into).into() };
        let has = "{{ .Capabilities.APIVersions.Has .Values.api }}";
        let cases: [(&str, &str, &str, &[&str]); 6] = [
            ("apiVersion: cert-manager.io/v1", "{}", "", &[]),
            ("{{ .Capabilities.KubeVersion }}", "{}", "v1.33.0", &[]),
            (has, "{}", "", &ALL[..1]),
            (has, r#"{"api":"cert-manager.io/v1"}"#, "", &ALL[..2]),
            ("{{ range .Capabilities.APIVersions }}", "{}", "", &ALL),
            ("{{ tpl .Values.a . }}", r#"{"a":"{{ .Capabilities.KubeVersion }}"}"#, "v1.33.0", &[]),
        ];
        for (template, values, version, apis) in cases {
            let found = read(&[("app/templates/a.yaml", template)]).unwrap().relevant(&capabilities, values);
            assert_eq!(found.version, version, "{template}");
            assert_eq!(Vec::from_iter(found.apis), apis, "{template} with {values}");
        }
    }
}
