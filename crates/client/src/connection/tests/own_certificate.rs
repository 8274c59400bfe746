//! A CA bundle that holds the server's own certificate.

use rcgen::{CertificateParams, ExtendedKeyUsagePurpose, date_time_ymd};
use rustls::{
    ServerConfig,
    pki_types::PrivateKeyDer,
    sign::{CertifiedKey, SingleCertAndKey},
    version::{TLS12, TLS13},
};

use super::*;
use crate::{fixtures::base64, signing};

async fn get_trusting(certificate: &str, settings: ServerConfig) -> Result<String, Failure> {
    let server = Server::start(settings, ok).await;
    let bundle = json!({ "certificate-authority-data": base64(Authority::new("other").0.pem() + certificate) });
    let outcome = get(&connect(&token_config(server.address, &Authority::new("unused"), bundle))).await;
    assert_eq!(server.requests.lock().is_empty(), outcome.is_err());
    outcome
}

#[tokio::test]
async fn it_is_trusted_whoever_signed_it_and_vouches_for_no_other_of_that_issuer() {
    let ca = Authority::new("ca");
    let own = ca.issue("127.0.0.1");
    assert_eq!(get_trusting(&own.certificate.pem(), serving(&own)).await.unwrap(), "ok");
    assert_eq!(get_trusting(&ca.0.pem(), server::tls(ca.0.der(), ca.0.key())).await.unwrap(), "ok");
    let sibling = get_trusting(&own.certificate.pem(), serving(&ca.issue("127.0.0.1"))).await;
    assert_fails(sibling, Cause::Tls, "unknown authority");
}

#[tokio::test]
async fn its_name_dates_and_purpose_are_still_checked() {
    let ca = Authority::new("ca");
    let with = |adjust: fn(&mut CertificateParams)| ca.issue_with("127.0.0.1", adjust);
    for (own, words) in [
        (ca.issue("elsewhere"), "is not for 127.0.0.1"),
        (with(|it| it.not_after = date_time_ymd(2001, 1, 1)), "has expired"),
        (with(|it| it.not_before = date_time_ymd(4000, 1, 1)), "not valid yet"),
        (with(|it| it.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth]), "not for servers"),
    ] {
        assert_fails(get_trusting(&own.certificate.pem(), serving(&own)).await, Cause::Tls, words);
    }
}

#[tokio::test]
async fn a_server_that_lacks_its_key_is_refused() {
    let ca = Authority::new("ca");
    let (own, other) = (ca.issue("127.0.0.1"), ca.issue("127.0.0.1"));
    for version in [&TLS12, &TLS13] {
        for (key, connects) in [(&own.key, true), (&other.key, false)] {
            let key = signing::key(&PrivateKeyDer::try_from(key.serialize_der()).unwrap()).unwrap();
            let pair = SingleCertAndKey::from(CertifiedKey::new(vec![own.certificate.der().clone()], key));
            let builder = ServerConfig::builder_with_provider(server::provider()).with_protocol_versions(&[version]);
            let settings = builder.unwrap().with_no_client_auth().with_cert_resolver(Arc::new(pair));
            let outcome = get_trusting(&own.certificate.pem(), settings).await.map_err(|failure| failure.cause);
            assert_eq!(outcome, if connects { Ok("ok".to_owned()) } else { Err(Cause::Tls) });
        }
    }
}
