//! The way to a server: direct, through the proxy that kubectl would choose, or through a tunnel.

use std::net::IpAddr;

use http::Uri;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};

use super::connector::port;
use crate::{ClientError, tunnel::Passage};

/// How bytes get to a server, below TLS. `connector.rs` opens each kind.
pub(super) enum Route {
    Direct,
    /// An HTTP, HTTPS or SOCKS5 proxy.
    Proxy(Box<Intercept>),
    Tunnel(Passage),
}

impl Route {
    pub fn for_server(config: &kube::Config) -> Result<Self, ClientError> {
        Self::choose(config, |name| std::env::var(name).ok())
    }

    /// `proxy-url` always holds. Otherwise `HTTPS_PROXY` or `HTTP_PROXY` does, except for loopback and
    /// for what `NO_PROXY` lists.
    fn choose(config: &kube::Config, environment: impl Fn(&str) -> Option<String>) -> Result<Self, ClientError> {
        let variable =
            |name: &str| [name, &name.to_lowercase()].into_iter().filter_map(&environment).find(|v| !v.is_empty());
        let server = &config.cluster_url;
        let from_environment = || {
            let proxy = variable(if server.scheme_str() == Some("https") { "HTTPS_PROXY" } else { "HTTP_PROXY" });
            proxy.filter(|_| !is_loopback(server) && !is_exempt(server, &variable("NO_PROXY").unwrap_or_default()))
        };
        let Some(proxy) = config.proxy_url.as_ref().map(Uri::to_string).or_else(from_environment) else {
            return Ok(Self::Direct);
        };
        match Matcher::builder().all(proxy).build().intercept(server) {
            Some(proxy) if !matches!(proxy.uri().scheme_str(), Some("socks4" | "socks4a")) => {
                Ok(Self::Proxy(proxy.into()))
            }
            _ => Err(ClientError::Proxy),
        }
    }
}

/// The settings of the current context of a trusted kubeconfig: the user's, or the operator's own.
///
/// kube alone would take `HTTPS_PROXY` for the `proxy-url` of a cluster that has none, and so for loopback too.
pub async fn load_config(mut file: Kubeconfig) -> Result<kube::Config, KubeconfigError> {
    const PLACEHOLDER: &str = "http://none.invalid/";
    for cluster in file.clusters.iter_mut().filter_map(|named| named.cluster.as_mut()) {
        cluster.proxy_url.take_if(|url| url.is_empty());
        cluster.proxy_url.get_or_insert_with(|| PLACEHOLDER.to_owned());
    }
    let mut config = kube::Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await?;
    config.proxy_url.take_if(|url| *url == PLACEHOLDER);
    Ok(config)
}

fn is_loopback(server: &Uri) -> bool {
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost") || host.parse::<IpAddr>().is_ok_and(|ip| ip.to_canonical().is_loopback())
}

/// hyper's matcher knows domains, addresses and networks. Go's also knows ports and `*.`, and
/// takes a leading dot to mean subdomains only.
fn is_exempt(server: &Uri, no_proxy: &str) -> bool {
    let host = server.host().unwrap_or_default();
    no_proxy.split(',').map(str::trim).any(|entry| {
        let (pattern, wanted_port) = match entry.rsplit_once(':') {
            Some((name, digits)) if !name.contains(':') || name.ends_with(']') => (name, digits.parse::<u16>().ok()),
            _ => (entry, None),
        };
        let pattern = pattern.trim_start_matches('*').trim_matches(['[', ']']);
        let is_parent = pattern.strip_prefix('.').is_some_and(|parent| parent.eq_ignore_ascii_case(host));
        let listed = || Matcher::builder().all("proxy.invalid").no(pattern).build().intercept(server).is_none();
        entry == "*" || !pattern.is_empty() && !is_parent && wanted_port.is_none_or(|p| p == port(server)) && listed()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const PROXY: (&str, &str) = ("HTTPS_PROXY", "http://proxy.example.com:3128");

    fn chosen(
        server: &str,
        proxy_url: Option<&str>,
        variables: &[(&str, &str)],
    ) -> Result<Option<String>, ClientError> {
        let mut config = kube::Config::new(server.parse().unwrap());
        config.proxy_url = proxy_url.map(|url| url.parse().unwrap());
        let environment =
            |name: &str| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.to_string());
        Ok(match Route::choose(&config, environment)? {
            Route::Direct | Route::Tunnel(_) => None,
            Route::Proxy(proxy) => Some(proxy.uri().host().unwrap().to_owned()),
        })
    }

    #[test]
    fn the_environments_proxy_is_used_by_scheme_and_never_for_loopback() {
        assert_eq!(chosen("https://a.example.com", None, &[PROXY]), Ok(Some("proxy.example.com".into())));
        assert_eq!(chosen("https://a.example.com", None, &[("https_proxy", "bare:80")]), Ok(Some("bare".into())));
        assert_eq!(chosen("http://a.example.com", None, &[PROXY, ("ALL_PROXY", "other")]), Ok(None));
        for server in ["https://localhost:6443", "https://127.0.0.2", "https://[::1]:6443"] {
            assert_eq!(chosen(server, None, &[PROXY]), Ok(None));
        }
    }

    #[test]
    fn a_kubeconfigs_own_proxy_beats_the_environment() {
        let variables = [PROXY, ("NO_PROXY", "*")];
        assert_eq!(chosen("https://localhost", Some("socks5://own:1080"), &variables), Ok(Some("own".into())));
    }

    #[test]
    fn no_proxy_is_read_as_go_reads_it() {
        let exempt = |server, list| chosen(server, None, &[PROXY, ("NO_PROXY", list)]).unwrap().is_none();
        for list in [
            "*",
            "example.com",
            "x, .example.com",
            ",example.com",
            "example.com,",
            "*.example.com",
            "API.example.com:6443",
        ] {
            assert!(exempt("https://api.example.com:6443", list), "{list}");
        }
        for list in ["", ",", "ample.com", ".api.example.com", "api.example.com:443", "10.0.0.0/8"] {
            assert!(!exempt("https://api.example.com:6443", list), "{list}");
        }
        assert!(exempt("https://10.1.2.3", "10.0.0.0/8") && exempt("https://10.1.2.3", "10.1.2.3:443"));
        assert!(exempt("https://[fd00::1]", "fd00::/8") && exempt("https://[fd00::1]", "[fd00::1]:443"));
    }

    #[test]
    fn a_proxy_that_cannot_be_used_is_an_error_and_is_not_bypassed() {
        for proxy in ["ftp://proxy", "socks4://proxy", "not a url"] {
            assert_eq!(chosen("https://a.example.com", None, &[("HTTPS_PROXY", proxy)]), Err(ClientError::Proxy));
        }
    }
}
