//! Where a service's objects are fetched from.

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Cloud, Indexes, Interval, Name, ValuesReference, schema};

/// Objects as their makers ship them. Give one of url, oci, git and helm. ${{ CEL }} is evaluated for each member in path,
/// namespace and git.ref, and in a chart's version, releaseName, namespace, valuesFrom and values.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = rules)]
pub struct SourceEntry {
    /// A name that is unique within the service.
    #[schemars(transform = schema::dns_label)]
    pub name: Name,

    /// A file of YAML or JSON, or a .tar.gz of such files. It needs a digest. YAML is read as kubectl reads it, and ${{
    /// in it is text. A List stands for its items, and of an object that is given twice the last counts. A source with
    /// no objects is an error, since it would prune all that it had.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(transform = file_url)]
    pub url: Option<String>,

    /// An OCI artifact by tag or digest, such as registry.example.com/monitoring:0.18. Its first layer is read like a
    /// url, which suits what flux push artifact writes. An image index stands for its first manifest. For a registry
    /// without TLS, write http:// before it and give a digest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(transform = artifact)]
    pub oci: Option<String>,

    /// A Git repository.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub git: Option<GitRepository>,

    /// A Helm chart.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub helm: Option<HelmChart>,

    /// The folder or file to read in a repository, archive or artifact. A folder with a kustomization.yaml is built by
    /// kustomize, with no remote base, plugin or path that leaves the source. In any other folder every .yaml, .yml and
    /// .json file counts, outside hidden folders.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 1024))]
    pub path: Option<String>,

    /// The SHA-256 that the file, the artifact's manifest or the chart's archive must have. For a chart in a registry,
    /// the digest of its manifest works too. Without a digest, Chandler trusts what it first fetches over HTTPS.
    /// Chandler fetches again only when the address, chart, version or digest changes, so set the new digest to follow
    /// a tag that has moved. Git and a range of versions take no digest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(transform = digest)]
    pub digest: Option<String>,

    /// The namespace of the namespaced objects that name none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(transform = namespace)]
    pub namespace: Option<Name>,

    /// A Secret of the operator's namespace, with username and password, or bearerToken, or else a .dockerconfigjson
    /// with an entry for the source's host. Its ca.crt is trusted beside the system's CAs. Chandler sends credentials
    /// only over HTTPS, to the source's own host and port or to its registry's token service. They follow no redirect
    /// or index to another host. For ssh:// it has identity and known_hosts, and password if the key has a
    /// passphrase. If the Secret or the service changes, Chandler retries a failed source at once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret_ref: Option<CredentialsRef>,

    /// Sign in to this cloud's registry with the operator's own identity: ECR, Artifact Registry or Azure Container
    /// Registry. For oci, and for a chart in a registry. Any other host is refused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub auth: Option<Cloud>,

    /// Accept the content only if cosign has signed it with one of your keys. For oci, and for a chart in a registry.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verify: Option<Verification>,

    /// A CEL condition. The source is left out on the members where it is false.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 4096))]
    pub when: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GitRepository {
    /// The repository's address, as https://host/path or ssh://user@host:port/path.
    #[schemars(transform = git_url)]
    pub url: String,

    /// A branch, a tag, or a commit's 40 hex digits. Defaults to the repository's default branch. Each new commit on a
    /// branch is a revision. A tag is looked up once, so moving it changes nothing.
    #[serde(default, rename = "ref", skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 1024))]
    pub reference: Option<String>,

    /// How often a branch is looked up. Defaults to 5m. Changing the service's annotation chandler.dev/fetch looks at
    /// once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(transform = interval)]
    pub interval: Option<Interval>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Verification {
    /// A Secret of the operator's namespace. Each entry whose name ends in .pub is a public key, and one of them must
    /// have signed the content. When the Secret changes, stored content is checked again.
    pub secret_ref: CredentialsRef,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
// Merged key by key, a map in `values` that is emptied would turn into null, which to Helm removes the chart's default.
// `values` cannot say this itself, since it may be a text.
#[schemars(extend("x-kubernetes-map-type" = "atomic"))]
pub struct HelmChart {
    /// The URL of a chart repository, or an oci:// path without the chart's name. A URL's query is sent with the index,
    /// and with the charts beside it.
    #[schemars(transform = repository)]
    pub repository: String,

    /// The chart's name.
    #[schemars(length(max = 253), regex(pattern = "^[A-Za-z0-9][-A-Za-z0-9_.]*$"))]
    pub chart: String,

    /// One version, or a range in Helm's syntax such as ~2.9 or ">=2.9.0 <4". Each new result of a range is a revision.
    /// 1.0.0 also finds 1.0.0+up2, and 2.9 is the one version 2.9.0. As in Helm, an index's digests are not checked, so
    /// pin one version with the source's digest.
    #[schemars(transform = version)]
    pub version: String,

    /// How often a range is looked up. Defaults to 1h. Changing the service's annotation chandler.dev/fetch looks at
    /// once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(transform = interval)]
    pub interval: Option<Interval>,

    /// The release's name, as templates see it. Defaults to the source's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 1024), regex(pattern = "^[a-z0-9]([-a-z0-9.]{0,51}[a-z0-9])?$|[$][{][{]"))]
    pub release_name: Option<Name>,

    /// The release's namespace. Defaults to the source's, and else to default. List it in managedNamespaces to have it
    /// made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(transform = namespace)]
    pub namespace: Option<Name>,

    /// Values from ConfigMaps and Secrets of the provisioner. They are merged in order, as Helm merges files, and values
    /// comes last. A change of their content is a revision.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32))]
    pub values_from: Vec<ValuesReference>,

    /// The chart's values: a map, or one ${{ CEL }} that gives a map. Any string in the map may hold ${{ CEL }} too, which
    /// is evaluated for each member. To remove one of the chart's defaults, write "${{ null }}", since a client-side
    /// kubectl apply drops a plain null. Quote a version such as 1.10, which Helm would read as 1.1.
    #[serde(default, skip_serializing_if = "has_no_values")]
    #[schemars(schema_with = "map_or_expression")]
    pub values: Value,

    /// Where in `values` a client-side apply has dropped a null.
    #[serde(skip)]
    pub lost_null: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CredentialsRef {
    /// The Secret's name.
    #[schemars(transform = schema::object_name)]
    pub name: Name,
}

/// What a source was resolved to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct SourceStatus {
    /// The source's name.
    pub name: Name,

    /// The SHA-256 of the file, the artifact or the chart's archive, or the Git commit.
    pub digest: String,
}

/// One version of a source.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct SourceVersion {
    /// The source's name.
    pub source: Name,

    /// The chart's version, the artifact's tag, or the Git ref with its commit. Absent for a file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<Name>,

    /// The address of the file, the artifact, the repository or the chart, without any user or query.
    pub address: String,

    /// The SHA-256 of the file, the artifact or the chart's archive, or the Git commit.
    pub digest: String,
}

impl std::fmt::Display for SourceVersion {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.version {
            Some(version) => f.write_str(version),
            None => write!(f, "{:.19}", self.digest),
        }
    }
}

/// One version of a source, and where it runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct VersionStatus {
    #[serde(flatten)]
    pub version: SourceVersion,

    /// The indexes of the clusters on which this is the last version that was applied whole, such as 1-3,7.
    #[serde(default, skip_serializing_if = "Indexes::is_empty")]
    pub clusters: Indexes,

    /// The indexes of the clusters that have been given it, and may have only some of its objects.
    #[serde(default, skip_serializing_if = "Indexes::is_empty")]
    pub updating: Indexes,
}

const EXACT_VERSION: &str = "v?[0-9]+([.][0-9]+)*([-+][-+.A-Za-z0-9]+)?";
const EXPRESSION: &str = "[$][{][{]";

/// Whether a chart's `version` is one version, and so no range.
pub fn is_exact_version(version: &str) -> bool {
    let version = version.strip_prefix('v').unwrap_or(version);
    let (numbers, suffix) = version.split_once(['-', '+']).map_or((version, None), |(it, rest)| (it, Some(rest)));
    let is_made_of = |text: &str, allowed: fn(u8) -> bool| !text.is_empty() && text.bytes().all(allowed);
    numbers.split('.').all(|number| is_made_of(number, |it| it.is_ascii_digit()))
        && suffix.is_none_or(|suffix| is_made_of(suffix, |it| it.is_ascii_alphanumeric() || b"-+.".contains(&it)))
}

fn rules(schema: &mut Schema) {
    let one = "(has(self.url) ? 1 : 0) + (has(self.oci) ? 1 : 0) + (has(self.git) ? 1 : 0) + \
               (has(self.helm) ? 1 : 0) == 1";
    schema::rule(schema, one, "give exactly one of url, oci, git and helm");
    schema::rule(schema, "!has(self.url) || has(self.digest)", "url needs a digest: `chandler import` works it out");
    let is_range = format!("has(self.helm) && !self.helm.version.matches('^{EXACT_VERSION}$|{EXPRESSION}')");
    schema::rule(
        schema,
        &format!("!({is_range}) || !(has(self.digest) || self.helm.repository.startsWith('http:'))"),
        "a range of versions needs HTTPS and takes no digest: change that, or give one exact version",
    );
    schema::rule(schema, "!has(self.git) || !has(self.digest)", "git takes no digest: give a commit as git.ref");
    schema::rule(
        schema,
        "!has(self.verify) || has(self.oci) || (has(self.helm) && self.helm.repository.startsWith('oci:'))",
        "verify is for oci and for a chart in an oci:// repository: remove it",
    );
    for cloud in Cloud::ALL {
        let is_there = |field| format!("self.{field}.matches('^(oci://)?{}(/|$)')", cloud.registry_hosts());
        let (artifact, chart) = (is_there("oci"), is_there("helm.repository"));
        schema::rule(
            schema,
            &format!(
                "!has(self.auth) || self.auth != '{cloud}' || (has(self.oci) && {artifact}) || (has(self.helm) && {chart})"
            ),
            &format!("auth: {cloud} is for oci or an oci:// repository in that cloud's own registry: use secretRef"),
        );
    }
    let is_plain = "(has(self.oci) && self.oci.startsWith('http:')) || \
                    (has(self.helm) && self.helm.repository.startsWith('http:'))";
    schema::rule(
        schema,
        &format!("has(self.digest) || !({is_plain})"),
        "plain HTTP needs a digest: add one, or use HTTPS",
    );
    schema::rule(schema, "!has(self.helm) || !has(self.path)", "path is for url, oci and git: remove it");
}

fn text(schema: &mut Schema, longest: usize, pattern: &str, message: &str) {
    schema.insert("maxLength".to_owned(), longest.into());
    schema::rule(schema, &format!("self.matches('^{pattern}$')"), message);
}

fn namespace(schema: &mut Schema) {
    let pattern = format!("([a-z0-9]([-a-z0-9]{{0,61}}[a-z0-9])?|(?s:.*{EXPRESSION}.*))");
    text(schema, 1024, &pattern, &format!("must be a DNS label: {}", schema::LABEL_REMEDY));
}

fn map_or_expression(_: &mut SchemaGenerator) -> Schema {
    json_schema!({ "x-kubernetes-preserve-unknown-fields": true })
}

fn has_no_values(values: &Value) -> bool {
    values.is_null() || values.as_object().is_some_and(serde_json::Map::is_empty)
}

fn file_url(schema: &mut Schema) {
    let message = "must be an https:// or http:// URL, with any password in secretRef";
    text(schema, 2048, "https?://[^/@ ]+(/[^ ]*)?", message);
}

fn repository(schema: &mut Schema) {
    let message = "must be an https://, http:// or oci:// URL, with any password in secretRef";
    text(schema, 1024, "(https?|oci)://[^/@ ]+(/[^ ]*)?", message);
}

fn artifact(schema: &mut Schema) {
    let pattern = "(oci://|http://)?[^/@ ]+/[-a-z0-9_./]+(:[-A-Za-z0-9_.]+)?(@sha256:[0-9a-f]{64})?";
    text(schema, 1024, pattern, "must be like registry.example.com/name:tag");
}

fn version(schema: &mut Schema) {
    let pattern = format!("([ <>=!~^]*v?[0-9xX*][-+.,|*<>=!~^ A-Za-z0-9]*|(?s:.*{EXPRESSION}.*))");
    text(schema, 1024, &pattern, "must be a version such as 2.9.0, or a range such as ~2.9");
}

fn git_url(schema: &mut Schema) {
    let message = "must be like https://host/path or ssh://git@host/path, with any password in secretRef";
    text(schema, 1024, "(https://|ssh://([^/@: ]+@)?)[^/@ ]+(/[^ ]*)?", message);
}

fn interval(schema: &mut Schema) {
    schema::rule(schema, "duration(self) >= duration('1s')", "must be at least 1s");
}

fn digest(schema: &mut Schema) {
    text(schema, 71, "sha256:[0-9a-f]{64}", "must be sha256: and 64 lower-case hex digits");
}
