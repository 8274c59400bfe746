//! The variables that all expressions of one fleet share.

use std::cell::OnceCell;

use chandler_api::Name;
use serde_json::{Value, json};

use crate::{expr::Globals, plan::Fleet};

pub struct Context<'a> {
    pub fleet: &'a Fleet,
    /// As every cluster sees them, and as a primary that is stepping down does; converted when first needed.
    views: [OnceCell<Globals>; 2],
}

impl<'a> Context<'a> {
    pub fn new(fleet: &'a Fleet) -> Self {
        Self { fleet, views: Default::default() }
    }

    /// Who `cluster` is told is the primary, and its variables. Only the old primary hears of a change
    /// before it is complete.
    pub fn view(&self, cluster: &Name) -> (Option<&'a Name>, &Globals) {
        let Fleet { name, org, model, members, server, primary: assignment, .. } = self.fleet;
        let leaving = assignment.is_leaving(cluster);
        let primary = if leaving { assignment.successor.as_ref() } else { assignment.holder.as_ref() };
        let globals = self.views[usize::from(leaving)].get_or_init(|| {
            let provisioner = json!({ "url": server.as_ref().map_or("", |server| &server.url) });
            let primary_name = primary.map_or("", Name::as_str);
            let platform =
                json!({ "name": name, "org": org, "primaryCluster": primary_name, "provisioner": provisioner });
            let clusters: Vec<_> = members.values().map(|member| member.variable(primary)).collect();
            Globals::new(&platform, model.as_deref().unwrap_or(&Value::Null), &clusters)
        });
        (primary, globals)
    }
}
