//! The cause and the remedy of each way that a TLS handshake fails.

use rustls::{AlertDescription as Alert, CertificateError as Certificate, Error};

const NO_COMMON_GROUND: &str = "the server offers no TLS version, cipher or key type that Chandler supports; it needs \
    TLS 1.2 or 1.3 with ECDHE and AES-GCM or ChaCha20, and an RSA (2048 bits or more), ECDSA P-256 or P-384, or Ed25519 key";

pub(super) fn explain(error: &Error) -> String {
    match error {
        Error::InvalidCertificate(problem) => return certificate(problem),
        Error::AlertReceived(
            Alert::BadCertificate
            | Alert::CertificateExpired
            | Alert::CertificateRequired
            | Alert::CertificateRevoked
            | Alert::CertificateUnknown
            | Alert::UnknownCA
            | Alert::UnsupportedCertificate,
        ) => "the server wants a client certificate that it trusts; store a current client-certificate-data",
        Error::AlertReceived(Alert::HandshakeFailure | Alert::ProtocolVersion | Alert::InsufficientSecurity)
        | Error::PeerIncompatible(_) => NO_COMMON_GROUND,
        Error::AlertReceived(Alert::UnrecognisedName) => {
            "the server does not serve this host name; correct server, or set tls-server-name"
        }
        Error::InvalidMessage(_) => "the server does not speak TLS; check the host and port of server",
        other => return format!("TLS failed: {other}"),
    }
    .into()
}

fn certificate(problem: &Certificate) -> String {
    match problem {
        Certificate::UnknownIssuer | Certificate::BadSignature => {
            "the server's certificate is signed by an unknown authority; put the cluster's CA in \
             certificate-authority-data"
        }
        Certificate::NotValidForName => {
            "the server's certificate is for another name; set tls-server-name to one of its subject alternative names"
        }
        Certificate::NotValidForNameContext { expected, presented } => {
            let names: Vec<_> = presented.iter().take(8).map(|name| bare_name(name)).collect();
            return format!(
                "the server's certificate is not for {}; reissue it, or set tls-server-name to one of its subject \
                 alternative names: [{}]",
                expected.to_str(),
                names.join(", ")
            );
        }
        Certificate::Expired | Certificate::ExpiredContext { .. } => "the server's certificate has expired; renew it",
        Certificate::NotValidYet | Certificate::NotValidYetContext { .. } => {
            "the server's certificate is not valid yet; check the clocks of both clusters"
        }
        Certificate::InvalidPurpose | Certificate::InvalidPurposeContext { .. } => {
            "the server's certificate is not for servers; reissue it with the serverAuth usage"
        }
        // rustls passes the rest on from its verifier, whose type it does not export.
        other => match format!("{other:?}") {
            name if name.contains("CaUsedAsEndEntity") => {
                "the server presents a CA certificate as its own; put that very certificate in \
                 certificate-authority-data, or give the server one that is not a CA"
            }
            name if name.contains("UnsupportedCertVersion") => {
                "the server's certificate is X.509 version 1; reissue it as version 3, with subject alternative names"
            }
            name if name.contains("UnsupportedSignatureAlgorithm") => {
                "the server's certificate uses a key or signature that Chandler cannot verify; reissue it with RSA \
                 (2048 bits or more), ECDSA P-256 or P-384, or Ed25519, and SHA-256 or better"
            }
            name => return format!("the server's certificate was refused; reissue it. The verifier says {name}"),
        },
    }
    .into()
}

/// `DnsName("a")` and `IpAddress(10.0.0.1)` without their wrapping.
fn bare_name(name: &str) -> &str {
    name.split_once('(').map_or(name, |(_, inner)| inner.trim_matches(['"', ')']))
}
