//! The flags by which the shared view and its API know an OpenID provider and its people.

use anyhow::ensure;
use chandler_inspect::pem::certificates;
use chandler_web::{ClaimMapping, OidcOptions};

pub const HEADING: &str = "Signing in";

#[derive(clap::Args)]
pub struct Oidc {
    /// The OpenID provider, exactly as its ID tokens name it
    #[arg(long, value_name = "URL", requires = "oidc_client_id", help_heading = HEADING)]
    oidc_issuer_url: Option<String>,

    /// A client of that provider that is the view's alone
    #[arg(long, value_name = "ID", requires = "oidc_issuer_url", help_heading = HEADING)]
    oidc_client_id: Option<String>,

    /// The provider's CA, if the system's do not cover it
    #[arg(long, value_name = "PEM", env = "CHANDLER_OIDC_CA_BUNDLE", hide_env_values = true, help_heading = HEADING)]
    oidc_ca_bundle: Option<String>,

    /// The claim that names the user
    #[arg(long, value_name = "CLAIM", default_value = "email", help_heading = HEADING)]
    oidc_username_claim: String,

    /// What stands before that name in a binding
    #[arg(long, value_name = "TEXT", default_value = "oidc:", help_heading = HEADING)]
    oidc_username_prefix: String,

    /// The claim that lists the user's groups
    #[arg(long, value_name = "CLAIM", default_value = "groups", help_heading = HEADING)]
    oidc_groups_claim: String,

    /// What stands before each of them in a binding
    #[arg(long, value_name = "TEXT", default_value = "oidc:", help_heading = HEADING)]
    oidc_groups_prefix: String,
}

impl Oidc {
    /// `None` if no provider is named.
    pub fn options(&self) -> anyhow::Result<Option<OidcOptions>> {
        let Some((issuer_url, client_id)) = self.oidc_issuer_url.clone().zip(self.oidc_client_id.clone()) else {
            return Ok(None);
        };
        let bundle = self.oidc_ca_bundle.as_deref().unwrap_or_default();
        let roots = certificates(bundle.as_bytes());
        ensure!(
            bundle.is_empty() || !roots.is_empty(),
            "--oidc-ca-bundle holds no certificate: give the PEM text itself"
        );
        let mapping = ClaimMapping {
            username_claim: self.oidc_username_claim.clone(),
            username_prefix: self.oidc_username_prefix.clone(),
            groups_claim: self.oidc_groups_claim.clone(),
            groups_prefix: self.oidc_groups_prefix.clone(),
        };
        Ok(Some(OidcOptions { issuer_url, client_id, roots, mapping }))
    }
}
