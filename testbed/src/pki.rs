//! A cluster's certificate authority, keys and admin credentials.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose,
};

use crate::node::HOST;

/// A certificate and its key, in PEM.
pub(crate) struct Identity {
    pub certificate: String,
    pub key: String,
}

pub(crate) struct Pki {
    pub ca: String,
    /// Valid for `127.0.0.1`, `localhost` and [`HOST`]; the API server and its proxy both present it.
    pub server: Identity,
    pub admin: Identity,
    pub admin_token: String,
    /// Signs ServiceAccount tokens.
    pub signing_key: KeyPair,
}

impl Pki {
    pub fn generate(cluster: &str) -> Result<Self, rcgen::Error> {
        Self::generate_for(cluster, &[])
    }

    /// The server's certificate is valid for these hosts too.
    pub fn generate_for(cluster: &str, hosts: &[&str]) -> Result<Self, rcgen::Error> {
        let hosts = [&["127.0.0.1", "localhost", HOST][..], hosts].concat();
        let mut params = named(&format!("{cluster}-ca"), &[])?;
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::DigitalSignature];
        let ca = CertifiedIssuer::self_signed(params, KeyPair::generate()?)?;
        let issue = |mut params: CertificateParams, usage| {
            let key = KeyPair::generate()?;
            params.extended_key_usages = vec![usage];
            Ok(Identity { certificate: params.signed_by(&key, &ca)?.pem(), key: key.serialize_pem() })
        };
        let mut admin = named("admin", &[])?;
        admin.distinguished_name.push(DnType::OrganizationName, "system:masters");
        Ok(Self {
            ca: ca.pem(),
            server: issue(named(cluster, &hosts)?, ExtendedKeyUsagePurpose::ServerAuth)?,
            admin: issue(admin, ExtendedKeyUsagePurpose::ClientAuth)?,
            admin_token: BASE64_URL_SAFE_NO_PAD.encode(random::<24>()),
            signing_key: KeyPair::generate()?,
        })
    }
}

fn named(common_name: &str, hosts: &[&str]) -> Result<CertificateParams, rcgen::Error> {
    let mut params = CertificateParams::new(hosts.iter().map(ToString::to_string).collect::<Vec<_>>())?;
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, common_name);
    Ok(params)
}

pub(crate) fn random<const N: usize>() -> [u8; N] {
    use ring::rand::{SecureRandom, SystemRandom};
    let mut bytes = [0; N];
    SystemRandom::new().fill(&mut bytes).expect("read random bytes");
    bytes
}
