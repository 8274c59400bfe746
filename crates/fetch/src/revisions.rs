//! The revisions in an artifact store. Each is stored like fetched content, under its own digest.

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

use chandler_api::{Name, Reason};
use chandler_core::{
    object::{Digest, Failure, Problem},
    plan::Revision,
};
use parking_lot::Mutex;

use crate::{Artifact, ArtifactStore, ClusterArtifactStore};

const PREFIX: &str = "revision-";

impl ClusterArtifactStore {
    pub async fn put_revision(&self, revision: &Revision) -> Result<(), Problem> {
        let artifact = Artifact { digest: revision.id.to_string(), bytes: revision.encode() };
        self.put(&format!("{PREFIX}{}", revision.id), &artifact.encode()).await
    }

    pub async fn revision(&self, id: Digest) -> Result<Arc<Revision>, Problem> {
        let artifact = self.get(&format!("{PREFIX}{id}")).await?.and_then(|stored| Artifact::decode(&stored));
        artifact.and_then(|it| Revision::decode(&self.owner, id, &it.bytes)).map(Arc::new).ok_or_else(|| {
            let secret =
                format!("Secret/{}/{}", self.operator_namespace, self.secret_name(&format!("{PREFIX}{id}"), 0));
            let remedy = "restore it; until then this is left as it is on every cluster";
            Problem::new(Reason::FetchFailed, format!("revision {id}: {secret} is missing or damaged: {remedy}"))
        })
    }

    pub async fn keep_revisions(
        &self,
        ids: impl Iterator<Item = Digest>,
        discarded: &Mutex<HashSet<Name>>,
    ) -> Result<(), Failure> {
        self.keep_only(PREFIX, &ids.map(|id| format!("{PREFIX}{id}")).collect::<BTreeSet<_>>(), discarded).await
    }
}
