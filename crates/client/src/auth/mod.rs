//! Signs in with this process's own identity, so that no credential is stored.
//!
//! A member's [`Keyless`] says which cluster it is and whose tokens it gets. It asks the cloud where that cluster is,
//! and a token goes to no other address. Nothing here exists, or calls anyone, until a member or a source needs it.
//! No program is run, and no metadata address is tried unless the environment names it.

mod aws;
mod azure;
mod bearer;
mod call;
mod directory;
mod gcp;
mod keyless;
mod oidc;
mod recent;
mod refusal;
mod registry;
mod renewed;

use chandler_api::Reason;
use chandler_core::object::{Cause, Problem};

pub use aws::{AwsCredentials, eks_token};
pub(crate) use bearer::with_bearer;
pub use keyless::Keyless;
pub use oidc::MemberAccount;
pub use registry::registry_login;

/// An API server, as its cloud gave it.
struct Located {
    server: String,
    /// Base64 of PEM. `None` stands for the system's roots.
    ca: Option<String>,
}

/// An empty variable counts as unset.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|it| !it.is_empty())
}

/// Like a kubeconfig that the user may not read, this says nothing of the member.
fn no_identity(message: impl AsRef<str>) -> Problem {
    Problem::new(Reason::KubeconfigMissing, message).caused_by(Cause::Forbidden)
}

fn invalid(message: impl AsRef<str>) -> Problem {
    Problem::new(Reason::KubeconfigInvalid, message)
}

/// Whether two URLs are the same API server.
fn is_same_server(one: &str, other: &str) -> bool {
    let plain = |url: &str| {
        let url = url.trim().to_ascii_lowercase();
        url.trim_start_matches("https://").trim_end_matches('/').trim_end_matches(":443").to_owned()
    };
    plain(one) == plain(other)
}

#[cfg(test)]
mod tests {
    use super::is_same_server;

    #[test]
    fn an_address_is_the_clouds_only_with_the_same_host_port_and_path() {
        for same in ["https://A.example.com", "https://a.example.com:443/", "a.example.com"] {
            assert!(is_same_server(same, "https://a.example.com"), "{same}");
        }
        for other in ["a.example.com:8443", "a.example.com.test", "a.example.com@b.test", "http://a.example.com"] {
            assert!(!is_same_server(other, "https://a.example.com"), "{other}");
        }
    }
}
