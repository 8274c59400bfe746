//! Why a kubeconfig is refused, and what to do about it.

use chandler_core::{clip::one_line, document::DocumentError};

const USE_A_TOKEN: &str = "add the cluster with `chandler join`, or store a kubeconfig with a ServiceAccount token";
const FLAG: &str = "run the operator with --allow-insecure-kubeconfigs";

/// No variant holds text from the kubeconfig: a slip of indentation can put a credential in any field.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum KubeconfigError {
    #[error("the Secret has no key {key} (it has {present}); correct kubeconfigSecretRef.key")]
    NoSuchKey { key: String, present: String },
    #[error(
        "the Secret has no usual key for a kubeconfig (it has {present}); use `value`, or set kubeconfigSecretRef.key"
    )]
    NoUsualKey { present: String },
    #[error("the kubeconfig is not UTF-8 or UTF-16 text; save it as UTF-8")]
    NotText,
    #[error("the kubeconfig {0}; store the output of `kubectl config view --minify --flatten`")]
    Unreadable(#[from] DocumentError),
    #[error("the value is not a kubeconfig; store the file itself, and check that it is not base64-encoded twice")]
    NotAKubeconfig,
    #[error("{section}.{field} must be {expected}")]
    WrongType { section: &'static str, field: &'static str, expected: &'static str },
    #[error("the kubeconfig has no contexts; add one that names a cluster and a user")]
    NoContext,
    #[error("the kubeconfig has {count} contexts and no current-context; set it, or kubeconfigSecretRef.context")]
    SeveralContexts { count: usize },
    #[error("the kubeconfig has no context {name}; correct kubeconfigSecretRef.context")]
    NoSuchContext { name: String },
    #[error("current-context names no entry of contexts; correct it, or set kubeconfigSecretRef.context")]
    DanglingCurrentContext,
    #[error("context.{field} names no entry of {list}; correct the name, or add the entry")]
    DanglingContext { field: &'static str, list: &'static str },
    #[error("two entries of {list} have the name that is in use; remove one")]
    RepeatedName { list: &'static str },
    #[error("user.{field} is refused, because it would run a program or a plugin in the operator; {USE_A_TOKEN}")]
    RunsCode { field: &'static str },
    #[error("{section}.{field} is refused, because it names a file; put the content in {section}.{inline}")]
    NamesFile { section: &'static str, field: &'static str, inline: &'static str },
    #[error("user.{field} is refused, because it asks for impersonation; store that account's own credentials")]
    Impersonates { field: &'static str },
    #[error("cluster.insecure-skip-tls-verify is refused; give certificate-authority-data instead, or {FLAG}")]
    SkipsVerification,
    #[error("cluster.server is refused, because http:// sends credentials in the clear; use https://, or {FLAG}")]
    PlainHttp,
    #[error("cluster.server must be a URL such as https://api.example.com:6443")]
    BadServer,
    #[error("cluster.proxy-url must be an http://, https:// or socks5:// URL")]
    BadProxy,
    #[error("cluster.tls-server-name must be a host name or an IP address")]
    BadServerName,
    #[error("{one} and {other} cannot be used together; remove one")]
    Contradicts { one: &'static str, other: &'static str },
    #[error("{section}.{field} is not base64; copy it again with `kubectl config view --minify --flatten`")]
    NotBase64 { section: &'static str, field: &'static str },
    #[error("{section}.{field} was hidden by `kubectl config view`; run that with --flatten")]
    Redacted { section: &'static str, field: &'static str },
    #[error("{section}.{field} holds no PEM certificate; it must be the base64 of a PEM file")]
    NoCertificate { section: &'static str, field: &'static str },
    #[error("user.client-key-data holds no PEM private key; it must be the base64 of a key file with no passphrase")]
    NoKey,
    #[error(
        "user.client-key-data is a key that Chandler cannot sign with; use RSA of 2048 to 4096 bits, ECDSA P-256, \
         P-384 or P-521, or Ed25519, or {USE_A_TOKEN}"
    )]
    UnsupportedKey,
    #[error("user.client-key-data is not the key of client-certificate-data; store the pair that belongs together")]
    KeyMismatch,
    #[error("user.client-certificate-data has no client-key-data; add the key")]
    CertificateWithoutKey,
    #[error("user.token has characters that an HTTP header cannot carry; store it on one line")]
    BadToken,
    #[error("the user has no credentials for this server, and Chandler never connects anonymously; {USE_A_TOKEN}")]
    Anonymous,
}

pub(super) fn name(name: &str) -> String {
    format!("`{}`", one_line(name, 100))
}

pub(super) fn listing(keys: &[&str]) -> String {
    let mut keys = keys.to_vec();
    keys.sort_unstable();
    if keys.is_empty() { "no keys".into() } else { one_line(&keys.join(", "), 200) }
}
