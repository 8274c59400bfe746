//! One connection to one workload cluster: finds out which cluster it is, keeps its membership, and serves it
//! for as long as the ledger says that it is this member.

mod capabilities;
mod membership_write;
mod readers;
mod tracker;

use std::{collections::BTreeSet, sync::Arc};

use chandler_api::{Name, Reason};
use chandler_client::{
    ClusterAccessor, Connection,
    probe::{self, Prober},
    watch::{ANY_GROUP, ChangeNotifier, watch_definitions},
};
use chandler_core::{
    ledger::{ClusterInfo, ConnectionState, Membership, RecoveryState},
    object::{Journal, Kind, Problem},
    plan::{AdmissionState, Fleet, Member},
    reconcile::{DesiredState, how_to_hand_over},
};
use tokio_util::task::AbortOnDropHandle;

use super::{
    context::WorkerContext,
    driver::{Driver, DriverEvent},
};
use crate::process::{spawn, when};
use tracker::{MembershipEvent, MembershipTracker};

struct Session {
    context: WorkerContext,
    accessor: ClusterAccessor,
    connection: Connection,
    identity: Name,
    version: Name,
    prober: Prober,
    /// The connection was lost, and the new one may lead to another cluster. Nothing is written until a probe says.
    unverified: bool,
    tracker: MembershipTracker,
    /// The kinds and the journal that the membership should have, once the driver has said so.
    to_record: Option<(BTreeSet<Kind>, Arc<Journal>)>,
    definitions: ChangeNotifier<Name>,
    capabilities: Option<AbortOnDropHandle<()>>,
    readers: Option<AbortOnDropHandle<()>>,
    /// With the watch of the cluster's CRDs.
    driver: Option<(Driver, AbortOnDropHandle<()>)>,
}

/// Returns why it ended; nothing if the address now leads to another cluster.
pub async fn run(context: WorkerContext, accessor: &ClusterAccessor) -> Option<Problem> {
    let mut session = match Box::pin(Session::open(context, accessor)).await {
        Ok(session) => session,
        Err(problem) => return Some(problem),
    };
    session.serve().await.err()
}

impl Session {
    /// Boxed, or each future that it passes through would keep room for it.
    async fn open(context: WorkerContext, accessor: &ClusterAccessor) -> Result<Box<Self>, Problem> {
        let (connection, identity) = accessor.open(context.shared.settings.fence.clone()).await?;
        let (version, tracker) = tokio::join!(probe::version(&connection.client), MembershipTracker::read(&connection));
        Ok(Box::new(Self {
            context,
            accessor: accessor.clone(),
            identity,
            version: version.unwrap_or_default(),
            prober: Prober::new(&connection.client),
            unverified: false,
            tracker: tracker?,
            to_record: None,
            definitions: ChangeNotifier::default(),
            capabilities: None,
            readers: None,
            driver: None,
            connection,
        }))
    }

    async fn serve(&mut self) -> Result<(), Problem> {
        let mut accounts = self.context.shared.listen_for_accounts(&self.context.platform, &self.context.target.name());
        let mut notes = self.context.notes.subscribe();
        self.check_room_for_membership()?;
        self.review();
        loop {
            tokio::select! {
                Ok(()) = self.context.desired_state.changed() => self.review(),
                Ok(()) = notes.changed() => self.review(),
                news = self.tracker.next() => {
                    match news {
                        MembershipEvent::Changed => {}
                        MembershipEvent::Interrupted => self.suspect(true),
                        // A cluster that is ours already is still served, so that its tokens are renewed.
                        MembershipEvent::WriteFailed(_) if self.driver.is_some() => self.suspect(false),
                        MembershipEvent::WriteFailed(problem) => return Err(problem),
                    }
                    self.check_room_for_membership()?;
                    self.review();
                }
                answer = self.prober.answer() => {
                    let (identity, version) = answer.map_err(|failure| self.accessor.explain("namespaces", &failure))?;
                    if identity != self.identity {
                        return Ok(());
                    }
                    self.version = version.unwrap_or_else(|| self.version.clone());
                    self.unverified = false;
                    self.review();
                }
                Some(namespace) = accounts.recv() => if let Some((driver, _)) = &mut self.driver {
                    driver.reconciler().account_changed(&namespace);
                },
                event = when(self.driver.as_mut().map(|(driver, _)| driver.next_event())) => self.take(event),
            }
        }
    }

    /// Someone else's ConfigMap of that name is left alone. On a cluster that is being served it was ours, and is repaired.
    fn check_room_for_membership(&self) -> Result<(), Problem> {
        if !self.tracker.is_foreign() || self.driver.is_some() || self.context.desired_state.borrow().plan.fleet().adopt
        {
            return Ok(());
        }
        let remedy = how_to_hand_over();
        let message = format!(
            "{} is needed as the cluster's membership ConfigMap, but is someone else's: {remedy}",
            self.tracker.key()
        );
        Err(Problem::new(Reason::Conflict, message))
    }

    fn take(&mut self, event: DriverEvent) {
        match event {
            DriverEvent::Suspect { connection_lost } => self.suspect(connection_lost),
            DriverEvent::Report(sync_report, plan_version) => {
                let before = self.to_record.replace((sync_report.kinds.clone(), sync_report.journal.clone()));
                self.context
                    .report(|report| (report.sync_report, report.plan_version) = (Some(sync_report), plan_version));
                if before != self.to_record {
                    self.review();
                }
            }
        }
    }

    fn suspect(&mut self, connection_lost: bool) {
        self.prober.hurry();
        self.unverified |= connection_lost;
        if let Some((driver, _)) = &mut self.driver {
            driver.set_paused(self.unverified);
        }
    }

    /// This member, if the cluster is the one that the ledger has for it and no other Platform has it.
    fn admitted<'f>(&self, fleet: &'f Fleet) -> Option<&'f Member> {
        let member = fleet.members.get(&self.context.target.name())?;
        let AdmissionState::Admitted { identity, taken_from, .. } = &member.admission_state else { return None };
        let may_replace = |membership: &Membership| {
            membership.platform == fleet.name || Some(&membership.platform) == taken_from.as_ref()
        };
        (*identity == self.identity && self.tracker.membership().is_none_or(may_replace)).then_some(member)
    }

    /// Brings the membership and the driver into line with the desired state. Nothing is written to a cluster before its
    /// membership says that it is this Platform's.
    fn review(&mut self) {
        // The coordinator sends the desired state first.
        let notes = self.context.notes.borrow().clone();
        let desired_state = self.context.desired_state.borrow_and_update().clone();
        if !self.unverified {
            self.review_standing(&desired_state, notes);
        }
        if let Some((driver, _)) = &mut self.driver {
            driver.set_paused(self.unverified);
            driver.reconciler().record(&self.tracker.recorded());
            self.tracker.membership().iter().for_each(|it| driver.reconciler().set_stored_journal(&it.journal));
            driver.reconciler().set_record_error(self.tracker.last_error().cloned());
            if !Arc::ptr_eq(driver.reconciler().desired_state(), &desired_state) {
                driver.reconciler().follow(desired_state);
            }
        }
    }

    fn review_standing(&mut self, desired_state: &Arc<DesiredState>, notes: Option<RecoveryState>) {
        let fleet = desired_state.plan.fleet();
        let member = self.admitted(fleet).zip(notes);
        let membership = self.tracker.membership().cloned();
        self.context.report(|report| {
            let (identity, version) = (self.identity.clone(), self.version.clone());
            report.connection = ConnectionState::Up(ClusterInfo { identity, version, membership: membership.clone() });
            if member.is_none() {
                report.plan_version = 0;
                report.sync_report = None;
            }
        });
        let Some((member, notes)) = member else {
            (self.driver, self.to_record, self.capabilities, self.readers) = (None, None, None, None);
            return;
        };
        let recorded = membership.as_ref().map(|it| (it.kinds.clone(), it.journal.clone())).unwrap_or_default();
        if self.driver.is_none() && membership.as_ref().is_some_and(|membership| membership.platform == fleet.name) {
            let watch = spawn(watch_definitions(self.connection.clone(), self.definitions.clone()));
            let (accessor, fence) = (self.accessor.clone(), self.context.shared.settings.fence.clone());
            let driver = Driver::new(
                &self.context,
                (self.connection.clone(), move || accessor.connect(fence.clone())),
                self.definitions.clone(),
                self.identity.clone(),
                desired_state.clone(),
                (&recorded.0, &recorded.1),
            );
            self.context.client.send_replace(Some(self.connection.clone()));
            self.driver = Some((driver, watch));
        }
        if self.capabilities.is_none() && desired_state.plan.has_charts_for(&member.name) {
            let (client, definitions) = (self.connection.client.clone(), self.definitions.listen(ANY_GROUP));
            self.capabilities = Some(spawn(capabilities::follow(self.context.clone(), client, definitions)));
        }
        if self.readers.is_none() && desired_state.plan.has_implied_access(&member.name) {
            let definitions = self.definitions.listen(Kind::ExternalSecret.group().into());
            self.readers = Some(spawn(readers::follow(self.context.clone(), self.connection.clone(), definitions)));
        }
        let (kinds, journal) = self.to_record.clone().unwrap_or(recorded);
        self.tracker.ensure(Membership {
            journal,
            notes,
            ..Membership::wanted(fleet, member, membership.as_ref(), kinds)
        });
    }
}
