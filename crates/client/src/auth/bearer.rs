//! Gives each request the token of the moment, so that a renewal ends no connection and no watch.

use std::sync::Arc;

use chandler_core::object::{Cause, Failure};
use http::{Request, header};
use kube::{Client, client::Body};
use tower::BoxError;

use super::{Keyless, call::bearer};

/// `client` has no credentials of its own.
pub fn with_bearer(client: Client, keyless: Arc<Keyless>) -> Client {
    let namespace = client.default_namespace().to_owned();
    let service = tower::service_fn(move |mut request: Request<Body>| {
        let (client, keyless) = (client.clone(), keyless.clone());
        async move {
            let lacking = |cause: &str| BoxError::from(Failure::new(Cause::Unreachable, cause));
            let token = keyless.token().await.map_err(|problem| lacking(&problem.message))?;
            let value = bearer(&token).ok_or_else(|| lacking("the token is not one line of text"))?;
            request.headers_mut().insert(header::AUTHORIZATION, value);
            client.send(request).await.map_err(|mut error| {
                if let kube::Error::Api(status) = &mut error {
                    status.message = status.message.replace(&*token, "<redacted>");
                    if status.code == 401 {
                        keyless.renewing().doubt();
                    }
                }
                BoxError::from(error)
            })
        }
    });
    Client::new(service, namespace)
}
