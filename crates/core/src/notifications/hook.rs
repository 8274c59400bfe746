//! What a receiver's Secret gives, and the request that takes a message there.

use std::borrow::Cow;

use chandler_api::{Name, Receiver, ReceiverType};
use http::{Request, Uri, header};
use ring::hmac;
use rustls::RootCertStore;
use serde_json::Value;

use super::{Message, format};
use crate::{
    document,
    json::ObjectExt,
    object::{Key, Kind, secret_data},
};

/// It is not `Debug`, so it cannot reach a log.
pub struct Hook {
    type_: ReceiverType,
    url: Uri,
    signing_key: Option<hmac::Key>,
    /// Beside the system's.
    pub roots: Vec<Vec<u8>>,
}

impl Hook {
    pub fn location(receiver: &Receiver, operator_namespace: &Name) -> Key {
        Key::new(Kind::Secret, operator_namespace, receiver.secret_ref.name.clone())
    }

    /// `secret` is what was found at `location`. An error names the Secret and the remedy, and quotes no value.
    pub fn read(type_: ReceiverType, location: &Key, secret: Option<&Value>) -> Result<Self, String> {
        let fault = |cause: &str| format!("{location} {cause}");
        let secret = secret.ok_or_else(|| fault("does not exist: create it, with the key url"))?;
        let given = |key: &str| secret.entry(key).map(|_| secret_data(secret, key));
        let url = given("url").ok_or_else(|| fault("has no key url: add it"))?;
        let signing_key = given("signingKey").filter(|_| type_ == ReceiverType::Webhook);
        Ok(Self {
            type_,
            url: url_of(&url).map_err(fault)?,
            signing_key: signing_key.as_deref().map(signing_key_of).transpose().map_err(fault)?,
            roots: roots_of(&given("ca.crt").unwrap_or_default()).map_err(fault)?,
        })
    }

    pub fn is_unsigned(&self) -> bool {
        self.type_ == ReceiverType::Webhook && self.signing_key.is_none()
    }

    /// Whether a text gives away the address. For some receivers the host alone is the secret.
    pub fn is_named_in(&self, text: &str) -> bool {
        self.url.host().is_some_and(|host| text.to_lowercase().contains(&host.to_lowercase()))
    }

    pub fn request(&self, message: &Message) -> Result<Request<Vec<u8>>, http::Error> {
        let body = format::body(self.type_, message).to_string().into_bytes();
        let mut request = Request::post(&self.url)
            .header(header::CONTENT_TYPE, "application/json")
            .header(header::USER_AGENT, concat!("chandler/", env!("CARGO_PKG_VERSION")));
        if let Some(key) = &self.signing_key {
            let digits: String = hmac::sign(key, &body).as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
            request = request.header("X-Signature", format!("sha256={digits}"));
        }
        request.body(body)
    }
}

fn text_of(bytes: &[u8]) -> String {
    document::without_marks(&document::text(bytes).unwrap_or_default())
}

fn url_of(bytes: &[u8]) -> Result<Uri, &'static str> {
    let is_address = |url: &Uri| {
        matches!(url.scheme_str(), Some("http" | "https")) && url.host().is_some_and(|host| !host.is_empty())
    };
    let url = text_of(bytes).trim().parse::<Uri>().ok().filter(is_address);
    let url = url.ok_or("has a url that is not one http:// or https:// address: give it alone, without quotes")?;
    if url.authority().is_some_and(|it| it.as_str().contains('@')) {
        return Err("has a url with a user or a password, which would not be sent: take them out");
    }
    Ok(url)
}

/// A key that is text loses the marks and the line break that `echo` and editors add. Any other counts as it is.
fn signing_key_of(bytes: &[u8]) -> Result<hmac::Key, &'static str> {
    let is_text = |text: &Cow<str>| matches!(text, Cow::Borrowed(_)) || text.trim_start_matches('\u{feff}').is_ascii();
    let text = document::text(bytes).ok().filter(is_text);
    let key =
        text.as_ref().map_or(bytes, |it| it.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).as_bytes());
    if key.is_empty() {
        return Err("has an empty signingKey: give it a value, or remove it");
    }
    Ok(hmac::Key::new(hmac::HMAC_SHA256, key))
}

fn roots_of(bytes: &[u8]) -> Result<Vec<Vec<u8>>, &'static str> {
    let blocks = pem::parse_many(text_of(bytes)).unwrap_or_default().into_iter().map(pem::Pem::into_contents);
    let roots: Vec<_> = blocks.filter(|der| RootCertStore::empty().add(der.as_slice().into()).is_ok()).collect();
    if roots.is_empty() && !bytes.trim_ascii().is_empty() {
        return Err("has a ca.crt that is no PEM certificate: correct it");
    }
    Ok(roots)
}
