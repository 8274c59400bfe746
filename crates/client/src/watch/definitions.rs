//! Follows a cluster's CRDs.

use chandler_api::Name;
use chandler_core::{
    json::ObjectExt,
    object::{Kind, Served},
};

use super::{ChangeNotifier, Event, Watch};
use crate::Connection;

pub const ANY_GROUP: Name = Name::new_static("*");

/// Signals each API group whose CRDs change.
pub async fn watch_definitions(connection: Connection, signals: ChangeNotifier<Name>) {
    let Some(served) = Served::fixed(&Kind::Definition) else { return };
    let mut watch = Watch::new(&connection, served.objects(&Kind::Definition, ""), true).changes_only();
    let mut listed_before = false;
    loop {
        match watch.next().await {
            // Any group may have changed while the watch was broken.
            Event::InitDone if std::mem::replace(&mut listed_before, true) => {
                for group in signals.keys() {
                    signals.send(&group, 0);
                }
            }
            Event::Apply(object) | Event::Delete(object) => {
                if let Some((_, group)) = object.name().split_once('.') {
                    signals.send(&group.into(), 0);
                    signals.send(&ANY_GROUP, 0);
                }
            }
            _ => {}
        }
    }
}
