//! Chandler's own CRDs. Deleting one deletes all its objects, which nobody may take for the wish to withdraw them.

use chandler_api::{GROUP, Name};
use chandler_client::request;
use chandler_core::{
    inputs::OwnKind,
    json::{ObjectExt, items},
    object::{Failure, Kind, Served, is_terminating},
};
use kube::{Client, api::ListParams};

pub fn name(kind: OwnKind) -> String {
    format!("{}.{GROUP}", kind.served().1.plural)
}

/// `None` if the CRD is gone or being deleted. A watch could say so later than the watch of its objects does.
pub async fn uid(client: &Client, kind: OwnKind) -> Result<Option<Name>, Failure> {
    let Some(served) = Served::fixed(&Kind::Definition) else { return Ok(None) };
    let params = ListParams::default().fields(&format!("metadata.name={}", name(kind)));
    let found = request::fetch(client, served.objects(&Kind::Definition, "").list_metadata(&params)).await?;
    Ok(items(&found["items"]).find(|definition| !is_terminating(definition)).map(|it| it.uid().into()))
}
