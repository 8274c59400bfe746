//! A Platform's notifications. The coordinator only decides; one task stores the result, and one for each receiver sends
//! what is stored. So no receiver can delay a pass or another receiver.

mod courier;
mod store;

use std::{collections::BTreeMap, sync::Arc};

use chandler_api::{Name, Reason, Receiver};
use chandler_core::{
    inputs::Snapshot,
    ledger::{Findings, Ledger, Reports},
    notifications::{Gathering, NotificationInputs, Notifications},
    object::Problem,
    plan::Plan,
};
use jiff::Timestamp;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use crate::{process::spawn, provisioner::Shared};
use courier::Courier;
use store::Outbox;

/// A Platform with no receiver has no task, and makes no request.
#[derive(Default)]
pub struct Notifier(Option<Active>);

struct Active {
    outbox: Arc<Outbox>,
    gathering: Gathering,
    couriers: BTreeMap<Name, (Arc<Courier>, AbortOnDropHandle<()>)>,
    started: Timestamp,
    store: AbortOnDropHandle<()>,
}

impl Notifier {
    /// Decides what is to be sent. What fails, and when to decide again, is added to the findings.
    pub fn advance(
        &mut self,
        shared: &Arc<Shared>,
        snapshot: &Snapshot,
        (plan, ledger, reports): (&Plan, &Ledger, &Reports),
        findings: &mut Findings,
    ) {
        let Some((platform, spec)) = snapshot.platform.as_ref().zip(snapshot.spec()) else { return };
        let (receivers, now) = (&spec.notifications[..], Timestamp::now());
        // A store that has begun to delete its ConfigMap finishes that first.
        self.0.take_if(|active| active.store.is_finished() || active.outbox.has_ended());
        if receivers.is_empty() && self.0.is_none() {
            return;
        }
        let active = self.0.get_or_insert_with(|| {
            let outbox = Arc::new(Outbox::new(shared, &plan.fleet().name, &platform.uid));
            let store = spawn(outbox.clone().keep());
            Active { outbox, gathering: Gathering::default(), couriers: BTreeMap::new(), started: now, store }
        });
        active.follow(receivers);
        if receivers.is_empty() && snapshot.unreadable().is_none() {
            active.outbox.close();
        }
        if active.outbox.is_closed() {
            return;
        }
        active.outbox.set_owner(&platform.uid);

        let Active { outbox, gathering, couriers, started, .. } = active;
        let inputs =
            NotificationInputs { receivers, snapshot, plan, ledger, reports, findings, started: *started, now };
        let mut next_time = None;
        outbox.change(|state: &Notifications| {
            let (next, step) = state.advance(gathering, &inputs);
            for (courier, _) in step.dropped.iter().filter_map(|receiver| couriers.get(receiver)) {
                courier.metrics.dropped.inc();
            }
            for (name, (courier, _)) in couriers.iter() {
                courier.metrics.waiting.set(next.waiting_for(name).count().try_into().unwrap_or(i64::MAX));
            }
            if !step.dropped.is_empty() {
                tracing::warn!(platform = %plan.fleet().name, count = step.dropped.len(), "gave up notifications");
            }
            next_time = step.next_time;
            next
        });
        next_time.into_iter().for_each(|time| findings.wake_at(time));
        findings.notifications = active.problems(receivers);
    }
}

impl Active {
    fn follow(&mut self, receivers: &[Receiver]) {
        self.couriers.retain(|name, _| receivers.iter().any(|it| it.name == *name));
        for receiver in receivers {
            let (courier, _) = self.couriers.entry(receiver.name.clone()).or_insert_with(|| {
                let courier = Arc::new(Courier::new(&self.outbox, receiver));
                (courier.clone(), spawn(courier.run()))
            });
            replace(&courier.receiver, receiver);
        }
    }

    fn problems(&self, receivers: &[Receiver]) -> Vec<Problem> {
        let unstored = self.outbox.failure.borrow().clone();
        let mut problems: Vec<_> =
            unstored.iter().map(|cause| Problem::at(Reason::NotificationFailed, "spec.notifications", cause)).collect();
        for (at, Receiver { name, .. }) in receivers.iter().enumerate() {
            let Some((courier, _)) = self.couriers.get(name) else { continue };
            let failure = courier.failure.borrow().clone();
            courier.metrics.failing.set((failure.is_some() || unstored.is_some()).into());
            problems.extend(failure.map(|cause| {
                let field = format!("spec.notifications[{at}]");
                Problem::at(Reason::NotificationFailed, field.as_str(), format!("receiver {name}: {cause}"))
            }));
        }
        problems
    }
}

/// Returns whether the value is new.
fn replace<T: Clone + PartialEq>(sender: &watch::Sender<T>, value: &T) -> bool {
    sender.send_if_modified(|current| {
        let differs = current != value;
        if differs {
            current.clone_from(value);
        }
        differs
    })
}
