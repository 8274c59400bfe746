//! A Helm repository on loopback, of charts that have one template each.

use serde_json::{Value, json};
use testbed::{Page, Site, sha256, tar_gz};

pub struct Repository {
    site: Site,
    entries: Value,
}

impl Repository {
    pub async fn start() -> Self {
        Self { site: Site::http().await, entries: json!({}) }
    }

    /// Returns the chart's archive, and its entry for `sources`.
    pub fn publish(&mut self, chart: &str, version: &str, template: &str) -> (Vec<u8>, Value) {
        let file = format!("{chart}-{version}.tgz");
        let about = json!({ "apiVersion": "v2", "name": chart, "version": version, "urls": [file] });
        let archive = tar_gz(&[("chart/Chart.yaml", &*about.to_string()), ("chart/templates/all.yaml", template)]);
        let versions = self.entries[chart].as_array().into_iter().flatten().cloned();
        self.entries[chart] = versions.chain([about]).collect();
        self.site.put(&format!("/{file}"), Page::Content(archive.clone()));
        self.pad_index(0);
        let helm = json!({ "repository": self.site.url, "chart": chart, "version": version });
        let source = json!({ "name": chart, "digest": sha256(&archive), "helm": helm });
        (archive, source)
    }

    /// Fills the index to this size with other charts, whose entries are as large as a public repository's.
    pub fn pad_index(&self, mebibytes: usize) {
        let own = self.entries.as_object().into_iter().flatten().map(|(chart, it)| format!("  {chart}: {it}\n"));
        let mut index = format!("apiVersion: v1\nentries:\n{}", own.collect::<String>());
        let (description, keywords) = ("word ".repeat(100), "    - keyword\n".repeat(12));
        for chart in 0.. {
            if index.len() >= mebibytes << 20 {
                break;
            }
            index += &format!("  other-{chart}:\n");
            index.extend((0..200).map(|minor| {
                format!(
                    "  - name: other-{chart}\n    version: 1.{minor}.0\n    description: {description}\n    keywords:\n{keywords}    \
                     digest: {}\n    urls:\n    - https://charts.example.com/other-{chart}-1.{minor}.0.tgz\n",
                    "a".repeat(64)
                )
            }));
        }
        self.site.put("/index.yaml", Page::Content(index.into()));
    }

    pub fn visits(&self, path: &str) -> usize {
        self.site.visits().iter().filter(|visit| visit.path == path).count()
    }
}
