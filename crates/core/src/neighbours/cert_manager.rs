//! cert-manager.

use serde::Serialize;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CertificateSpec<'a, Issuer> {
    pub secret_name: &'a str,
    pub issuer_ref: Issuer,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub common_name: Option<&'a str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub dns_names: &'a [String],
}
