//! A kubeconfig's `cluster`: where the API server is, and how to trust it.

use http::Uri;
use percent_encoding::percent_decode_str;
use rustls::pki_types::ServerName;

use super::{KubeconfigError, pem, section::Section, user::Login};
use crate::Policy;

const MAX_URL_BYTES: usize = 2048;

#[derive(Clone, PartialEq, Eq)]
pub(super) struct ApiServer {
    /// With no userinfo, query or trailing slash.
    pub url: String,
    pub uri: Uri,
    /// DER, sorted. `None` stands for the system's roots.
    pub roots: Option<Vec<Vec<u8>>>,
    pub server_name: Option<String>,
    pub skip_verification: bool,
    /// It may hold a password.
    pub proxy: Option<Uri>,
}

impl ApiServer {
    pub fn uses_tls(&self) -> bool {
        self.uri.scheme_str() == Some("https")
    }
}

/// The endpoint, and the login that its URL held, if any.
pub(super) fn read(cluster: Section<'_>, policy: Policy) -> Result<(ApiServer, Option<Login>), KubeconfigError> {
    cluster.refuse_file("certificate-authority", "certificate-authority-data")?;
    let (url, login) = cluster.text("server")?.and_then(server).ok_or(KubeconfigError::BadServer)?;
    let endpoint = ApiServer {
        uri: url.parse().map_err(|_| KubeconfigError::BadServer)?,
        url,
        roots: pem::roots(cluster, "certificate-authority-data")?,
        server_name: cluster.text("tls-server-name")?.map(server_name).transpose()?,
        skip_verification: cluster.flag("insecure-skip-tls-verify")?,
        proxy: cluster.text("proxy-url")?.map(|url| proxy(url).ok_or(KubeconfigError::BadProxy)).transpose()?,
    };
    if !policy.allow_insecure && !endpoint.uses_tls() {
        return Err(KubeconfigError::PlainHttp);
    }
    if !policy.allow_insecure && endpoint.skip_verification {
        return Err(KubeconfigError::SkipsVerification);
    }
    if endpoint.skip_verification && endpoint.roots.is_some() {
        let (one, other) = ("cluster.insecure-skip-tls-verify", "cluster.certificate-authority-data");
        return Err(KubeconfigError::Contradicts { one, other });
    }
    Ok((endpoint, login))
}

fn server(text: &str) -> Option<(String, Option<Login>)> {
    let text = text.trim();
    let uri = if text.contains("://") { parse_url(text)? } else { parse_url(&format!("https://{text}"))? };
    let scheme = uri.scheme_str().filter(|scheme| matches!(*scheme, "https" | "http"))?;
    let authority = uri.authority()?.as_str();
    let (userinfo, address) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (name, password) = userinfo.split_once(':').unwrap_or((userinfo, ""));
    let decode = |part| percent_decode_str(part).decode_utf8_lossy().into_owned();
    let login = (!name.is_empty()).then(|| Login::Basic { name: decode(name), password: decode(password) });
    let address = address.trim_end_matches(':').to_ascii_lowercase();
    Some((format!("{scheme}://{address}{}", uri.path().trim_end_matches('/')), login))
}

fn proxy(text: &str) -> Option<Uri> {
    parse_url(text.trim()).filter(|uri| matches!(uri.scheme_str(), Some("http" | "https" | "socks5" | "socks5h")))
}

/// A URL with a host, and with a valid port or none: `Uri` alone would ignore a bad port.
fn parse_url(text: &str) -> Option<Uri> {
    let uri: Uri = Some(text).filter(|text| text.len() <= MAX_URL_BYTES)?.parse().ok()?;
    let host = uri.host().filter(|host| !host.is_empty())?;
    let after_host = uri.authority()?.as_str().rsplit('@').next()?.strip_prefix(host)?;
    (matches!(after_host, "" | ":") || uri.port_u16().is_some()).then_some(uri)
}

fn server_name(text: &str) -> Result<String, KubeconfigError> {
    let name = text.trim().trim_matches(['[', ']']);
    ServerName::try_from(name).map(|_| name.to_owned()).map_err(|_| KubeconfigError::BadServerName)
}
