//! What is learnt from a chart's files before Helm gets them.

use std::{collections::HashSet, sync::LazyLock};

use regex::bytes::Regex;
use serde_json::Value;

use super::{
    Package, Setback,
    archive::{self, UnpackingBudget},
};
use crate::{client::BoundedJson, object::Digest, plan::Capabilities};

const MAX_NESTING: usize = 5;
const MAX_DOMAINS: usize = 100_000;

pub struct Chart {
    pub package: Package,
    /// The words in it that could be API groups.
    domains: HashSet<Digest>,
    /// It does more with the cluster's APIs than ask for one.
    reads_all_apis: bool,
    pub may_read_the_time: bool,
    /// Helm would fetch a URL, or read a file of this machine, to check the values.
    pub has_external_schema: bool,
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// The last two labels of each dotted word.
fn domains(text: &[u8]) -> impl Iterator<Item = Digest> {
    static DOMAIN: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)(?:[a-z0-9-]+\.)*([a-z0-9-]+\.[a-z0-9-]+)"));
    DOMAIN.captures_iter(text).map(|found| Digest::of([&found[1]]))
}

impl Chart {
    pub fn read(package: Package) -> Result<Self, Setback> {
        let Package { digest, bytes } = package;
        let package = Package { digest, bytes: Vec::new() };
        let mut chart = Self {
            package,
            domains: HashSet::new(),
            reads_all_apis: false,
            may_read_the_time: false,
            has_external_schema: false,
        };
        chart.scan(&bytes, &mut UnpackingBudget::default(), MAX_NESTING)?;
        chart.package.bytes = bytes;
        Ok(chart)
    }

    fn scan(&mut self, bytes: &[u8], budget: &mut UnpackingBudget, nesting: usize) -> Result<(), Setback> {
        static ALL_APIS: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)\.APIVersions(?:[^.]|\.[^H])"));
        static NOW: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)\{\{[^}]*\bnow\b"));
        let nesting =
            nesting.checked_sub(1).ok_or_else(|| Setback::invalid("its subcharts nest too deep: check the chart"))?;
        for (path, content) in archive::files(bytes, budget, |path| !path.ends_with(".md"))? {
            if path.ends_with(".tgz") && path.contains("/charts/") {
                self.scan(&content, budget, nesting)?;
            } else if path.ends_with("values.schema.json") {
                let schema = serde_json::from_slice(
                    content.trim_ascii().strip_prefix("\u{feff}".as_bytes()).unwrap_or(&content),
                );
                self.has_external_schema |= schema.map_or(true, |BoundedJson(schema)| refers_outside(&schema));
            } else {
                self.domains.extend(domains(&content).take(MAX_DOMAINS.saturating_sub(self.domains.len())));
                self.reads_all_apis |= ALL_APIS.is_match(&content) || self.domains.len() >= MAX_DOMAINS;
                self.may_read_the_time |= NOW.is_match(&content);
            }
        }
        Ok(())
    }

    /// Without the APIs that neither the chart nor its values mention, so that clusters which differ only in those
    /// share one render.
    pub fn relevant(&self, capabilities: &Capabilities, values: &str) -> Capabilities {
        let in_values: HashSet<_> = domains(values.as_bytes()).collect();
        let is_relevant = |api: &str| {
            let domain = domains(api.split('/').next().unwrap_or_default().as_bytes()).next();
            self.reads_all_apis || domain.is_none_or(|it| self.domains.contains(&it) || in_values.contains(&it))
        };
        let apis = capabilities.apis.iter().filter(|api| is_relevant(api)).cloned().collect();
        Capabilities { version: capabilities.version.clone(), apis }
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
