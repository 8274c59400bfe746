//! One connection to one workload cluster: finds out which cluster it is, keeps its mark, and serves it
//! for as long as the ledger says that it is this member.

mod mark_write;
mod marker;

use std::{collections::BTreeSet, sync::Arc};

use tokio_util::task::AbortOnDropHandle;

use super::{
    kind_watch,
    post::Post,
    probe::{self, Prober},
    site::{Site, Turn},
    spawn, when,
};
use crate::{
    api::{Name, Reason, Side},
    apply::{Orders, explain, how_to_hand_over},
    connect::{self, Connection, Failure, client},
    ledger::{Link, Mark, Sighting},
    object::{Kind, Problem},
    plan::{Fleet, Member, Standing},
    watch::Signals,
};
use marker::{Marker, News};

struct Session {
    post: Post,
    config: kube::Config,
    connection: Connection,
    identity: Name,
    version: Name,
    prober: Prober,
    /// The connection was lost, and the new one may lead to another cluster. Nothing is written until a probe says.
    unverified: bool,
    marker: Marker,
    /// The kinds that the mark should have, once the site has said so.
    kinds: Option<BTreeSet<Kind>>,
    /// With the watch of the cluster's CRDs.
    site: Option<(Site, AbortOnDropHandle<()>)>,
}

/// Returns why it ended; nothing if the address now leads to another cluster.
pub async fn run(post: Post, target: &connect::Target) -> Option<Problem> {
    let outcome = async { Box::pin(Session::open(post, target)).await?.serve(target).await };
    outcome.await.err()
}

fn unanswered(target: &connect::Target, failure: &Failure) -> Problem {
    explain(target.url(), Side::Workload, ("", "namespaces"), failure)
}

impl Session {
    async fn open(post: Post, target: &connect::Target) -> Result<Self, Problem> {
        let config = target.config();
        let connection = client::build(&config, post.shared.settings.fence.clone())
            .map_err(|error| Problem::new(Reason::KubeconfigInvalid, error.to_string()))?;
        let identity = probe::identity(&connection.client).await.map_err(|failure| unanswered(target, &failure))?;
        let (version, marker) = tokio::join!(probe::version(&connection.client), Marker::read(&connection));
        Ok(Self {
            post,
            config,
            identity,
            version: version.unwrap_or_default(),
            prober: Prober::new(&connection.client),
            unverified: false,
            marker: marker?,
            kinds: None,
            site: None,
            connection,
        })
    }

    async fn serve(mut self, target: &connect::Target) -> Result<(), Problem> {
        let mut accounts = self.post.shared.listen_for_accounts(&self.post.platform, &self.post.target.name());
        self.check_room_for_mark()?;
        self.review();
        loop {
            tokio::select! {
                Ok(()) = self.post.orders.changed() => self.review(),
                news = self.marker.next() => {
                    match news {
                        News::Changed => {}
                        News::Interrupted => self.suspect(true),
                        // A cluster that is ours already is still served, so that its tokens are renewed.
                        News::WriteFailed(_) if self.site.is_some() => self.suspect(false),
                        News::WriteFailed(problem) => return Err(problem),
                    }
                    self.check_room_for_mark()?;
                    self.review();
                }
                answer = self.prober.answer() => {
                    let (identity, version) = answer.map_err(|failure| unanswered(target, &failure))?;
                    if identity != self.identity {
                        return Ok(());
                    }
                    self.version = version.unwrap_or(self.version);
                    self.unverified = false;
                    self.review();
                }
                Some(namespace) = accounts.recv() => if let Some((site, _)) = &mut self.site {
                    site.board().account_changed(&namespace);
                },
                turn = when(self.site.as_mut().map(|(site, _)| site.turn())) => self.take(turn),
            }
        }
    }

    /// Someone else's ConfigMap is not made the mark. On a cluster that is being served it was the mark, and is repaired.
    fn check_room_for_mark(&self) -> Result<(), Problem> {
        if !self.marker.is_foreign() || self.site.is_some() || self.post.orders.borrow().plan.fleet().adopt {
            return Ok(());
        }
        let remedy = how_to_hand_over();
        let message =
            format!("{} is needed for the cluster's mark, but is someone else's: {remedy}", self.marker.key());
        Err(Problem::new(Reason::Conflict, message))
    }

    fn take(&mut self, turn: Turn) {
        match turn {
            Turn::Suspect { connection_lost } => self.suspect(connection_lost),
            Turn::Report(work, revision) => {
                let before = self.kinds.replace(work.kinds.clone());
                self.post.report(|report| (report.work, report.revision) = (Some(work), revision));
                if before != self.kinds {
                    self.review();
                }
            }
        }
    }

    fn suspect(&mut self, connection_lost: bool) {
        self.prober.hurry();
        self.unverified |= connection_lost;
        if let Some((site, _)) = &mut self.site {
            site.set_paused(self.unverified);
        }
    }

    /// This member, if the cluster is the one that the ledger has for it and no other Platform has it.
    fn admitted<'f>(&self, fleet: &'f Fleet) -> Option<&'f Member> {
        let member = fleet.members.get(&self.post.target.name())?;
        let Standing::Admitted { identity, taken_from, .. } = &member.standing else { return None };
        let may_replace = |mark: &Mark| mark.platform == fleet.name || Some(&mark.platform) == taken_from.as_ref();
        (*identity == self.identity && self.marker.mark().is_none_or(may_replace)).then_some(member)
    }

    /// Brings the mark and the site into line with the orders. Nothing is written to a cluster before its
    /// mark says that it is this Platform's.
    fn review(&mut self) {
        let orders = self.post.orders.borrow_and_update().clone();
        if !self.unverified {
            self.review_standing(&orders);
        }
        if let Some((site, _)) = &mut self.site {
            site.set_paused(self.unverified);
            site.board().record(&self.marker.recorded());
            site.board().set_record_trouble(self.marker.trouble().cloned());
            if !Arc::ptr_eq(site.board().orders(), &orders) {
                site.board().follow(orders);
            }
        }
    }

    fn review_standing(&mut self, orders: &Arc<Orders>) {
        let fleet = orders.plan.fleet();
        let member = self.admitted(fleet);
        let mark = self.marker.mark().cloned();
        self.post.report(|report| {
            let (identity, version) = (self.identity.clone(), self.version.clone());
            report.link = Link::Up(Sighting { identity, version, mark: mark.clone() });
            if member.is_none() {
                report.revision = 0;
                report.work = None;
            }
        });
        let Some(member) = member else {
            self.site = None;
            self.kinds = None;
            return;
        };
        let recorded = mark.as_ref().map(|mark| mark.kinds.clone()).unwrap_or_default();
        if self.site.is_none() && mark.as_ref().is_some_and(|mark| mark.platform == fleet.name) {
            let definitions = Signals::<Name>::default();
            let watch = spawn(kind_watch::definitions(self.connection.clone(), definitions.clone()));
            let link = (&self.config, self.connection.clone());
            let site = Site::new(&self.post, link, definitions, self.identity.clone(), orders.clone(), &recorded);
            self.site = Some((site, watch));
        }
        self.marker.want(Mark::wanted(fleet, member, mark.as_ref(), self.kinds.clone().unwrap_or(recorded)));
    }
}
