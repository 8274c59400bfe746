//! The `exec` stanzas that the clouds' tools and Argo CD write. They are recognised, and never run.

use chandler_api::Cloud;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::json::items;

/// The audience of a token for AKS, in every Azure cloud.
pub const AKS_SERVER_ID: &str = "6dae42f8-4368-4678-94ff-3960e28e3630";
const MAX_SERVER_BYTES: usize = 300;

/// A user who signs in with a cloud's identity. Anyone who can write a discovered object chooses all of this, so it only
/// says what to ask the cloud. For a ClusterProfile it is stored in the ledger: fields may be added, never changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CloudUser {
    pub cloud: Cloud,
    pub server: String,
    /// For EKS, the cluster's name or ARN.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub region: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,
}

/// The words and the flags of a command line. `--flag value` and `--flag=value` are the same.
struct Arguments<'a> {
    words: Vec<&'a str>,
    flags: Vec<(&'a str, &'a str)>,
}

impl<'a> Arguments<'a> {
    fn read(args: &'a Value) -> Option<Self> {
        const SWITCHES: [&str; 3] = ["--use_application_default_credentials", "--cache", "--no-cli-pager"];
        let (mut words, mut flags) = (Vec::new(), Vec::new());
        let mut rest = items(args).map(Value::as_str);
        while let Some(argument) = rest.next() {
            match argument? {
                switch if SWITCHES.contains(&switch) => {}
                flag if flag.starts_with('-') => flags.push(match flag.split_once('=') {
                    Some(pair) => pair,
                    None => (flag, rest.next()??),
                }),
                word => words.push(word),
            }
        }
        Some(Self { words, flags })
    }

    fn get(&self, names: &[&str]) -> Option<String> {
        let given = self.flags.iter().rev().find(|(name, _)| names.contains(name));
        given.map(|(_, value)| (*value).to_owned()).filter(|value| !value.is_empty())
    }

    fn has_only(&self, known: &[&[&str]]) -> bool {
        self.flags.iter().all(|(name, _)| known.iter().any(|names| names.contains(name)))
    }
}

const CLUSTER: &[&str] = &["--cluster-name", "--cluster-id", "-i"];
const ROLE: &[&str] = &["--role", "--role-arn", "-r"];
const REGION: &[&str] = &["--region"];
/// These say how the program finds its own identity or prints its answer. The operator has one identity.
const AWS_IGNORED: &[&str] = &["--output", "--profile"];
const AZURE_IGNORED: &[&str] = &[
    "--environment",
    "-e",
    "--client-id",
    "--tenant-id",
    "-t",
    "--login",
    "-l",
    "--authority-host",
    "--federated-token-file",
];

impl CloudUser {
    pub fn new(cloud: Cloud, server: &str) -> Option<Self> {
        let server = Some(server.trim()).filter(|it| (1..=MAX_SERVER_BYTES).contains(&it.len()))?.to_owned();
        Some(Self { cloud, server, cluster: None, region: None, role: None })
    }

    /// From a kubeconfig's `exec` or Argo CD's `execProviderConfig`. `None` for any other program or argument.
    pub fn of_exec(server: &str, exec: &Value) -> Option<Self> {
        let program = exec["command"].as_str()?.rsplit(['/', '\\']).next()?;
        let arguments = Arguments::read(&exec["args"])?;
        let cloud = match (program.trim_end_matches(".exe"), &arguments.words[..]) {
            ("aws", ["eks", "get-token"]) | ("aws-iam-authenticator", ["token"]) | ("argocd-k8s-auth", ["aws"]) => {
                Cloud::Aws
            }
            ("gke-gcloud-auth-plugin", []) | ("argocd-k8s-auth", ["gcp"]) => Cloud::Gcp,
            ("kubelogin", ["get-token"]) | ("argocd-k8s-auth", ["azure"]) => Cloud::Azure,
            _ => return None,
        };
        let (user, env) = (Self::new(cloud, server)?, |name| variable(&exec["env"], name));
        match cloud {
            Cloud::Aws => arguments.has_only(&[CLUSTER, ROLE, REGION, AWS_IGNORED]).then_some(Self {
                cluster: Some(arguments.get(CLUSTER)?),
                region: arguments.get(REGION).or_else(|| env("AWS_REGION")).or_else(|| env("AWS_DEFAULT_REGION")),
                role: arguments.get(ROLE),
                ..user
            }),
            Cloud::Gcp => arguments.flags.is_empty().then_some(user),
            Cloud::Azure => {
                let server_id = arguments.get(&["--server-id"]).or_else(|| env("AAD_SERVER_APPLICATION_ID"));
                let is_aks = server_id.is_none_or(|it| it == AKS_SERVER_ID);
                (is_aks && arguments.has_only(&[&["--server-id"], AZURE_IGNORED])).then_some(user)
            }
        }
    }

    /// From Argo CD's `awsAuthConfig`.
    pub fn of_aws_auth_config(server: &str, config: &Value) -> Option<Self> {
        let text = |key: &str| config[key].as_str().filter(|it| !it.is_empty()).map(str::to_owned);
        Some(Self { cluster: Some(text("clusterName")?), role: text("roleARN"), ..Self::new(Cloud::Aws, server)? })
    }
}

/// Argo CD's `env` is a map, and a kubeconfig's is a list.
fn variable(env: &Value, name: &str) -> Option<String> {
    let listed = || items(env).find(|it| it["name"] == name)?["value"].as_str();
    env[name].as_str().or_else(listed).filter(|it| !it.is_empty()).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(line: &str, env: Value) -> Option<CloudUser> {
        let words: Vec<_> = line.split(' ').collect();
        CloudUser::of_exec("https://a.example.com", &json!({ "command": words[0], "args": &words[1..], "env": env }))
    }

    #[test]
    fn each_way_to_write_an_eks_user_gives_its_cluster_region_and_role() {
        let listed = json!([{ "name": "AWS_PROFILE", "value": "p" }, { "name": "AWS_REGION", "value": "eu-west-1" }]);
        for (line, env) in [
            ("aws --region eu-west-1 eks get-token --cluster-name one --output json --role r", Value::Null),
            ("/usr/local/bin/aws eks get-token --cluster-name=one --role-arn=r --region=eu-west-1", Value::Null),
            ("C:\\bin\\aws-iam-authenticator.exe token -i one -r r", listed),
            ("argocd-k8s-auth aws --cluster-name one --role-arn r", json!({ "AWS_REGION": "eu-west-1" })),
        ] {
            let CloudUser { cloud, cluster, region, role, .. } = read(line, env).expect(line);
            assert_eq!(cloud, Cloud::Aws);
            assert_eq!([cluster, region, role].map(Option::unwrap), ["one", "eu-west-1", "r"], "{line}");
        }
    }

    #[test]
    fn only_the_known_programs_with_their_known_arguments_are_recognised() {
        let kubelogin = format!("kubelogin get-token --server-id {AKS_SERVER_ID} --client-id c --login devicecode");
        for (line, cloud) in [
            ("gke-gcloud-auth-plugin", Some(Cloud::Gcp)),
            ("gke-gcloud-auth-plugin --use_application_default_credentials", Some(Cloud::Gcp)),
            ("argocd-k8s-auth gcp", Some(Cloud::Gcp)),
            ("argocd-k8s-auth azure", Some(Cloud::Azure)),
            (kubelogin.as_str(), Some(Cloud::Azure)),
            ("kubelogin get-token --server-id another", None),
            ("kubelogin get-token --oidc-issuer-url=https://example.com", None),
            ("gke-gcloud-auth-plugin --impersonate_service_account=a", None),
            ("aws eks get-token --cluster-name one --endpoint-url https://example.com", None),
            ("aws eks get-token", None),
            ("aws eks get-token --cluster-name", None),
            ("aws s3 ls", None),
            ("sh -c aws", None),
        ] {
            assert_eq!(read(line, Value::Null).map(|it| it.cloud), cloud, "{line}");
        }
    }
}
