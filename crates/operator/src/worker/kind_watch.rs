//! Follows one kind on one cluster, as its CRD comes, goes and changes versions.

use std::{sync::Arc, time::Duration};

use chandler_client::{
    Backoff, Connection, discover,
    watch::{Event, Watch},
};
use chandler_core::{
    object::{Cause, Key, Kind, Live, Served, metadata_suffices, resource_version},
    reconcile::Observation,
};
use tokio::{
    sync::{mpsc, watch},
    time::sleep,
};

use crate::process::when;

/// Discovery lags a CRD's change, so it is asked again after these pauses, in milliseconds.
const AFTER_CHANGE: [u64; 4] = [30, 200, 1000, 3000];
/// A kind can also appear with no CRD event: through an aggregated API, or where CRDs may not be watched.
const WHILE_MISSING: Duration = Duration::from_secs(10);

/// `with_content` passes each object on whole, but for a Secret's values.
pub async fn follow(
    connection: Connection,
    kind: Kind,
    (selector, with_content): (String, bool),
    mut changes: watch::Receiver<u64>,
    reconciler: mpsc::Sender<Box<(Kind, Observation)>>,
) {
    // Sending fails only once the driver is gone, and that ends this task too.
    let tell = async |observation| reconciler.send((kind.clone(), observation).into()).await.unwrap_or_default();
    let (mut current, mut watch): (Option<Option<Served>>, Option<Watch>) = (None, None);
    let (mut backoff, mut undiscovered) = (Backoff::default(), false);
    let metadata_only = metadata_suffices(&kind) && (!with_content || kind == Kind::Secret);
    let mut rechecks = AFTER_CHANGE[..0].iter();
    loop {
        let pause = match Box::pin(discover(&connection.client, &kind)).await {
            Ok(found) => {
                backoff.reset();
                if std::mem::take(&mut undiscovered) {
                    tell(Observation::Recovered).await;
                }
                if current.as_ref() != Some(&found) {
                    watch = found.as_ref().map(|served| {
                        let watch = Watch::new(&connection, served.objects(&kind, ""), metadata_only);
                        match kind {
                            // Tokens follow every namespace, not only Chandler's.
                            Kind::Namespace => watch,
                            // One can take megabytes once it is parsed.
                            Kind::Definition => watch.labels(&selector).in_pages_of(5),
                            _ => watch.labels(&selector),
                        }
                    });
                    tell(Observation::Served(current.insert(found).clone().map(Arc::new))).await;
                }
                rechecks.next().map(|pause| Duration::from_millis(*pause)).or(watch.is_none().then_some(WHILE_MISSING))
            }
            Err(failure) => {
                if watch.is_none() {
                    undiscovered = true;
                    tell(Observation::Failed(failure)).await;
                }
                Some(backoff.pause())
            }
        };
        let mut timer = pause.map(|pause| Box::pin(sleep(pause)));
        loop {
            let event = tokio::select! {
                event = when(watch.as_mut().map(Watch::next)) => event,
                () = when(timer.as_mut()) => break,
                Ok(()) = changes.changed() => {
                    rechecks = AFTER_CHANGE[1..].iter();
                    timer = Some(Box::pin(sleep(Duration::from_millis(AFTER_CHANGE[0]))));
                    continue;
                }
            };
            let unserved = matches!(&event, Event::Failed(failure) if failure.cause == Cause::NotFound);
            tell(observe(&kind, event, with_content)).await;
            if unserved {
                break;
            }
        }
    }
}

fn observe(kind: &Kind, event: Event, with_content: bool) -> Observation {
    match event {
        Event::Init => Observation::Init,
        Event::InitApply(object) | Event::Apply(object) => {
            let key = Key::of(kind, &object);
            let live = Live::read(&key, &object);
            let live = if with_content { live.with_content(object) } else { live };
            Observation::Apply(key, live.into())
        }
        Event::Delete(object) => Observation::Delete(Key::of(kind, &object), resource_version(&object)),
        Event::InitDone => Observation::InitDone,
        Event::Failed(failure) => Observation::Failed(failure),
        Event::Recovered => Observation::Recovered,
    }
}
