//! Follows a cluster's CRDs.

use chandler_api::Name;
use chandler_core::{
    json::ObjectExt,
    object::{Kind, Served},
};

use super::{Event, Signals, Watch};
use crate::LeanClient;

pub const ANY_GROUP: Name = Name::new_static("*");

/// Signals each API group whose CRDs change.
pub async fn watch_definitions(client: LeanClient, signals: Signals<Name>) {
    let Some(served) = Served::fixed(&Kind::Definition) else { return };
    // CRDs are large, and a fresh list has the server decode every one.
    let mut watch = Watch::lean(&client, served.objects(&Kind::Definition, ""), true).cached();
    let (mut listed_before, mut listing) = (false, false);
    loop {
        match watch.next().await {
            Event::Listing => listing = true,
            Event::Listed => {
                // Any group may have changed while the watch was broken.
                if listed_before {
                    for group in signals.keys() {
                        signals.send(&group, 0);
                    }
                }
                (listed_before, listing) = (true, false);
            }
            Event::Seen(object) | Event::Gone(object) if !listing => {
                if let Some((_, group)) = object.name().split_once('.') {
                    signals.send(&group.into(), 0);
                    signals.send(&ANY_GROUP, 0);
                }
            }
            _ => {}
        }
    }
}
