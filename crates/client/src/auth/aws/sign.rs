//! Signature Version 4, by AWS's own signer.

use std::time::{Duration, SystemTime};

use aws_credential_types::Credentials;
use aws_sigv4::{
    http_request::{SignableBody, SignableRequest, SignatureLocation, SigningInstructions, SigningSettings, sign},
    sign::v4,
};
use aws_smithy_runtime_api::client::identity::Identity;
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use chandler_core::object::Problem;
use http::{HeaderValue, Request};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::auth::no_identity;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

fn unusable() -> Problem {
    no_identity("the AWS credentials cannot sign a request: check that each is one line of text")
}

fn instructions(
    request: &Request<Vec<u8>>,
    credentials: &Credentials,
    (service, region): (&str, &str),
    (settings, time): (SigningSettings, SystemTime),
) -> Option<SigningInstructions> {
    // The signer panics on a value that no header can carry.
    let texts = [credentials.access_key_id(), credentials.session_token().unwrap_or_default()];
    texts.into_iter().try_for_each(|text| HeaderValue::from_str(text).ok().map(drop))?;
    let identity = Identity::from(credentials.clone());
    let params = v4::SigningParams::builder().identity(&identity).region(region).name(service);
    let params = params.time(time).settings(settings).build().ok()?.into();
    let headers = request.headers().iter().filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
    let (url, body) = (request.uri().to_string(), SignableBody::Bytes(request.body()));
    let signable = SignableRequest::new(request.method().as_str(), url, headers, body).ok()?;
    Some(sign(signable, &params).ok()?.into_parts().0)
}

pub(super) fn sign_request(
    request: &mut Request<Vec<u8>>,
    credentials: &Credentials,
    service: &str,
    region: &str,
) -> Result<(), Problem> {
    let how = (SigningSettings::default(), SystemTime::now());
    instructions(request, credentials, (service, region), how).ok_or_else(unusable)?.apply_to_request_http1x(request);
    Ok(())
}

/// What `aws eks get-token` prints: a request to STS, which the member sends to learn who signed it. It is valid for the
/// cluster of this name alone.
pub fn eks_token(credentials: &Credentials, region: &str, cluster: &str, time: SystemTime) -> Result<String, Problem> {
    let mut url = format!("{}/?Action=GetCallerIdentity&Version=2011-06-15", super::usual_endpoint("sts", region));
    let request = Request::get(&url).header("x-k8s-aws-id", cluster).body(Vec::new()).map_err(|_| unusable())?;
    let mut settings = SigningSettings::default();
    (settings.signature_location, settings.expires_in) =
        (SignatureLocation::QueryParams, Some(Duration::from_secs(60)));
    let signed = instructions(&request, credentials, ("sts", region), (settings, time)).ok_or_else(unusable)?;
    let mut params = signed.params().to_vec();
    params.sort_by_key(|(name, _)| *name == "X-Amz-Signature");
    for (name, value) in params {
        url += &format!("&{name}={}", utf8_percent_encode(&value, RESERVED));
    }
    Ok(format!("k8s-aws-v1.{}", BASE64_URL_SAFE_NO_PAD.encode(url)))
}
