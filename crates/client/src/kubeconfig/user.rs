//! A kubeconfig's `user`: inline credentials, and nothing else.

use super::{
    KubeconfigError,
    pem::{self, Identity},
    section::Section,
};

/// A kubeconfig has at least one of the two. None of these types is `Debug`, so none can reach a log.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Credentials {
    pub login: Option<Login>,
    pub identity: Option<Identity>,
}

/// What goes in the `Authorization` header.
#[derive(Clone, PartialEq, Eq)]
pub(super) enum Login {
    Token(String),
    Basic { name: String, password: String },
}

pub(super) fn read(user: Section<'_>, login_in_url: Option<Login>, tls: bool) -> Result<Credentials, KubeconfigError> {
    if let Some(field) = ["exec", "auth-provider"].into_iter().find(|field| user.mentions(field)) {
        return Err(KubeconfigError::RunsCode { field });
    }
    if let Some(field) = ["as", "as-uid", "as-groups", "as-user-extra"].into_iter().find(|field| user.has(field)) {
        return Err(KubeconfigError::Impersonates { field });
    }
    user.refuse_file("tokenFile", "token")?;
    user.refuse_file("client-certificate", "client-certificate-data")?;
    user.refuse_file("client-key", "client-key-data")?;

    // Without TLS there is no handshake to present a certificate in.
    let credentials =
        Credentials { login: login(user)?.or(login_in_url), identity: pem::identity(user)?.filter(|_| tls) };
    if credentials.login.is_none() && credentials.identity.is_none() {
        return Err(KubeconfigError::Anonymous);
    }
    Ok(credentials)
}

fn login(user: Section<'_>) -> Result<Option<Login>, KubeconfigError> {
    let token = user.text("token")?.map(str::trim).filter(|token| !token.is_empty());
    match (token, user.text("username")?) {
        (Some(_), Some(_)) => Err(KubeconfigError::Contradicts { one: "user.token", other: "user.username" }),
        (Some(token), None) if token.chars().any(char::is_control) => Err(KubeconfigError::BadToken),
        (Some(token), None) => user.refuse_placeholder("token", token).map(|()| Some(Login::Token(token.into()))),
        (None, Some(name)) => {
            let password = user.text("password")?.unwrap_or_default();
            user.refuse_placeholder("password", password)?;
            Ok(Some(Login::Basic { name: name.into(), password: password.into() }))
        }
        (None, None) => Ok(None),
    }
}
