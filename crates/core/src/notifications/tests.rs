use std::sync::Arc;

use chandler_api::{ReceiverType, RolloutPhase, RolloutStatus};
use serde_json::{Value, json};

use super::*;
use crate::{
    decide::{self, Caller, PlanInputs, Rollouts, SourceContent},
    inputs::{OwnKind, ProvisionerFacts, Resource, Resources},
    ledger::{
        ClusterInfo, ConnectionState, PendingApproval, Report,
        rollout::{RolloutSummary, Standing},
    },
    object::{Digest, Kind, Problem},
    plan::{Accounts, Planner},
    reconcile::{Deletion, DeletionTarget, OwnerProgress, SyncReport, TokenSummary},
};

/// The Platform `acme`, whose even members are in prod.
struct World {
    snapshot: Snapshot,
    plan: Arc<Plan>,
    reports: Reports,
    findings: Findings,
    state: Notifications,
    gathering: Gathering,
    now: Timestamp,
}

fn member(number: usize) -> Name {
    format!("c{number:04}").into()
}

fn served(name: &Name) -> Report {
    let connection = ConnectionState::Up(ClusterInfo { identity: name.clone(), ..ClusterInfo::default() });
    Report { connection, sync_report: Some(Arc::default()), plan_version: 1, ..Report::default() }
}

impl World {
    fn new(members: usize) -> Self {
        let entry = |number: usize| {
            let labels = json!({ "env": if number.is_multiple_of(2) { "prod" } else { "lab" } });
            json!({ "name": member(number), "kubeconfigSecretRef": { "name": member(number) }, "labels": labels })
        };
        let receiver = |name: &str, selector: Value| json!({ "name": name, "type": "Webhook", "secretRef": { "name": name }, "selector": selector });
        let spec = json!({
            "provisioner": { "url": "https://provisioner.example.com" },
            "clusters": (0..members).map(entry).collect::<Value>(),
            "notifications": [receiver("all", Value::Null), receiver("prod", json!({ "matchLabels": { "env": "prod" } }))],
        });
        let (id, now) = ((OwnKind::Platforms, Name::new("acme")), Timestamp::UNIX_EPOCH);
        let platform = Resource::read(&id, &json!({ "metadata": { "name": "acme", "uid": "u" }, "spec": spec }), None);
        let resources: Resources = [(id, platform)].into();
        let snapshot = Snapshot::new(&"acme".into(), &"system".into(), &resources, &ProvisionerFacts::default());
        let members = (0..members).map(member).map(|name| (name.clone(), Arc::new(served(&name)))).collect();
        let reports = Reports { members, ..Reports::default() };
        let decision = decide::decide(&decide::Inputs {
            snapshot: &snapshot,
            model: Ok(Arc::default()),
            own_ca: None,
            provisioner: &"provisioner".into(),
            ledger: &Ledger::default(),
            reports: &reports,
            caller: Caller::Live,
            now,
        });
        let accounts = Accounts::default();
        let inputs =
            PlanInputs { snapshot: &snapshot, reports: &reports, accounts: &accounts, content: SourceContent::Omitted };
        let plan = decision.plan(&mut Planner::default(), &mut Rollouts::default(), &inputs).plan;
        let (findings, state, gathering) = Default::default();
        Self { snapshot, plan, reports, findings, state, gathering, now }
    }

    fn report(&mut self, number: usize) -> &mut Report {
        Arc::make_mut(self.reports.members.get_mut(&member(number)).unwrap())
    }

    fn lose(&mut self, number: usize) {
        let problem = Problem::new(chandler_api::Reason::Unreachable, "it refuses");
        self.report(number).connection = ConnectionState::Down { problem, since: self.now };
    }

    /// Decides now, and then whenever it asks to, for so many seconds. Only what is stored counts.
    fn run(&mut self, seconds: i64) -> Vec<Name> {
        let (end, mut dropped) = (self.now + SignedDuration::from_secs(seconds), Vec::new());
        loop {
            let inputs = NotificationInputs {
                receivers: &self.snapshot.spec().unwrap().notifications,
                snapshot: &self.snapshot,
                plan: &self.plan,
                ledger: &Ledger::default(),
                reports: &self.reports,
                findings: &self.findings,
                started: self.now,
                now: self.now,
            };
            let (next, step) = self.state.advance(&mut self.gathering, &inputs);
            let name = Name::new("acme");
            self.state =
                Notifications::read(&next.manifest(&Notifications::location(&name, &name), &name, &name)).unwrap();
            dropped.extend(step.dropped);
            assert!(step.next_time.is_none_or(|time| time > self.now));
            let due = step.next_time.filter(|time| *time <= end);
            self.now = due.unwrap_or(end);
            if due.is_none() {
                return dropped;
            }
        }
    }

    fn take(&mut self, receiver: &str) -> Vec<Arc<Message>> {
        let receiver = Name::new(receiver);
        let messages: Vec<_> = self.state.waiting_for(&receiver).cloned().collect();
        messages.iter().for_each(|message| self.state.mark_sent(message.id, &receiver));
        messages
    }

    fn summaries(&mut self, receiver: &str) -> Vec<String> {
        self.take(receiver).iter().map(|message| message.summary.clone()).collect()
    }

    fn set_rollout(&mut self, name: &str, phase: RolloutPhase, standing: Option<Standing>) {
        let status = RolloutStatus { phase, message: "x".repeat(5000), ..RolloutStatus::default() };
        let summary = RolloutSummary { status, standing, ..RolloutSummary::default() };
        self.findings.rollouts.insert(Owner::Service(name.into()), summary);
    }
}

#[test]
fn a_thousand_members_that_are_lost_over_half_a_minute_are_one_short_message() {
    let mut world = World::new(1000);
    for batch in 0..10 {
        (0..100).for_each(|number| world.lose(batch * 100 + number));
        world.run(3);
    }
    world.run(60);
    let messages = world.take("all");
    assert_eq!(messages.iter().map(|it| &it.summary).collect::<Vec<_>>(), ["1000 members are lost"]);
    assert_eq!(messages[0].command, "chandler status --platform acme --operator-namespace system");
    assert!(json!(messages[0]).to_string().len() < 1000);
    assert_eq!(world.summaries("prod"), ["500 members are lost"]);

    // A new process connects again.
    world.gathering = Gathering::default();
    (0..1000).for_each(|number| *world.report(number) = Report::default());
    world.run(20);
    (0..1000).for_each(|number| world.lose(number));
    world.run(100);
    (0..1000).for_each(|number| *world.report(number) = served(&member(number)));
    world.run(10);
    assert_eq!(world.summaries("all"), ["1000 members are back"]);
}

#[test]
fn a_blip_is_no_news_and_a_member_that_flaps_cannot_hold_back_the_news_of_another() {
    let mut world = World::new(2);
    world.lose(0);
    for _ in 0..7 {
        world.lose(1);
        world.run(8);
        *world.report(1) = served(&member(1));
        world.run(1);
    }
    assert_eq!(world.summaries("all"), ["c0000 is lost"]);
}

#[test]
fn a_credential_is_near_its_end_only_well_after_it_should_have_been_renewed() {
    let mut world = World::new(2);
    let at = |minutes: i64| Timestamp::UNIX_EPOCH + SignedDuration::from_mins(minutes);
    (world.report(0).credential_expiry, world.report(0).renewal_due) = (Some(at(15)), Some(at(10)));
    let tokens = TokenSummary { count: 1, earliest_expiry: at(720), next_renewal: Some(at(480)) };
    let progress = OwnerProgress { tokens: Some(tokens.into()), ..OwnerProgress::default() };
    let owner_progress = [((Owner::Refresh("acme".into()), None), progress)].into();
    world.report(1).sync_report = Some(SyncReport { owner_progress, ..SyncReport::default() }.into());
    for (minutes, expected) in [(12, None), (1, Some("c0000")), (586, None), (2, Some("c0001")), (600, None)] {
        world.run(minutes * 60);
        let expected = expected.map(|name| format!("a credential of {name} expires soon"));
        assert_eq!(world.summaries("all"), Vec::from_iter(expected), "at {}", world.now);
    }
}

#[test]
fn a_halt_is_told_again_only_after_a_recovery_and_only_an_end_that_was_awaited_is_news() {
    use RolloutPhase::*;
    let mut world = World::new(1);
    let failed = Standing { has_failure: true, ..Standing::default() };
    let (well, done) = (Standing::default(), Standing { has_been_healthy: true, ..Standing::default() });
    let staged = Standing { attempt: Digest::of(["next"]), passed_stages: 1, ..done };
    world.set_rollout("old", Complete, Some(staged));
    for (phase, standing, expected) in [
        (Halted, None, None),
        (Halted, Some(failed), Some("RolloutHalted")),
        (Progressing, None, None),
        (Complete, Some(failed), None),
        (Halted, Some(failed), None),
        (Progressing, Some(well), None),
        (Halted, Some(failed), Some("RolloutHalted")),
        (Complete, Some(well), None),
        (Complete, Some(done), Some("RolloutComplete")),
        (Complete, Some(Standing { passed_stages: 0, attempt: Digest::of(["at once"]), ..done }), None),
        (Complete, Some(staged), Some("RolloutComplete")),
    ] {
        world.set_rollout("web", phase, standing);
        world.run(300);
        let events: Vec<_> = world.take("all").iter().map(|it| it.event.clone()).collect();
        assert_eq!(events, Vec::from_iter(expected), "{phase} {standing:?}");
    }
}

#[test]
fn many_halts_at_once_are_one_message_and_the_outbox_keeps_the_newest_for_a_day() {
    let mut world = World::new(1);
    let failed = Some(Standing { has_failure: true, ..Standing::default() });
    for number in 0..200 {
        world.set_rollout(&format!("s{number:03}"), RolloutPhase::Halted, failed);
    }
    world.run(1);
    assert_eq!(world.summaries("all"), ["the rollout of service/s000 and 199 more has halted"]);

    let mut dropped = Vec::new();
    for batch in 0..90 {
        world.findings.rollouts.clear();
        (0..5).for_each(|number| world.set_rollout(&format!("t{batch}-{number}"), RolloutPhase::Halted, failed));
        dropped.extend(world.run(1));
    }
    let kept: Vec<_> = world.state.waiting_for(&"all".into()).map(|it| it.subject.clone()).collect();
    assert!(!dropped.is_empty() && dropped.len() + kept.len() == 450 && kept.last().unwrap() == "service/t89-4");
    assert!(json!(world.state).to_string().len() < 700 << 10);
    assert!(world.run(23 * 3600).is_empty());
    assert_eq!(world.run(3600).len(), kept.len());
}

#[test]
fn a_chat_gets_the_longest_hostile_cause_as_plain_text_that_fits() {
    let cause = format!("<!channel> @all [a](b) {}", "&<".repeat(490));
    let message = Message { cause, ..Message::test(&"acme".into(), &"ops".into(), Timestamp::UNIX_EPOCH) };
    let slack = format::body(ReceiverType::Slack, &message);
    for block in slack["blocks"].as_array().unwrap() {
        let text = block["text"]["text"].as_str().unwrap();
        assert!(block["text"]["type"] == "plain_text" && text.len() <= 3000 && !text.contains(['<', '>']), "{text}");
    }
    let teams = format::body(ReceiverType::Teams, &message);
    let paragraphs = teams["attachments"][0]["content"]["body"].as_array().unwrap();
    assert!(paragraphs.iter().all(|it| it["inlines"][0]["type"] == "TextRun"));
    for body in [slack.to_string(), teams.to_string()] {
        assert!(body.contains("Next: chandler status") && ["<!", "@all", "]("].iter().all(|it| !body.contains(it)));
    }
}

#[test]
fn a_signature_is_the_hmac_of_the_body_and_a_key_that_is_no_text_keeps_every_byte() {
    use base64::{Engine, prelude::BASE64_STANDARD};
    let message = Message::test(&"acme".into(), &"ops".into(), Timestamp::UNIX_EPOCH);
    let cases: [(&[u8], &[u8]); 3] = [(b"key\r\n", b"key"), (b" key ", b" key "), (b"\x80key\n", b"\x80key\n")];
    for (stored, key) in cases {
        let data =
            json!({ "url": BASE64_STANDARD.encode("https://a.test"), "signingKey": BASE64_STANDARD.encode(stored) });
        let location = Key::new(Kind::Secret, &"system".into(), "hook");
        let hook = Hook::read(ReceiverType::Webhook, &location, Some(&json!({ "data": data }))).unwrap();
        let request = hook.request(&message).unwrap();
        let tag = ring::hmac::sign(&ring::hmac::Key::new(ring::hmac::HMAC_SHA256, key), request.body());
        let digits: String = tag.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
        assert_eq!(request.headers()["x-signature"], format!("sha256={digits}"));
    }
}

#[test]
fn a_canary_that_flaps_is_told_every_five_minutes_also_while_the_spec_is_invalid() {
    let mut world = World::new(1);
    for _ in 0..20 {
        for (phase, has_failure) in [(RolloutPhase::Halted, true), (RolloutPhase::Soaking, false)] {
            world.set_rollout("web", phase, Some(Standing { has_failure, ..Standing::default() }));
            world.findings.rollouts.values_mut().for_each(|it| it.is_outdated = true);
            world.run(10);
        }
    }
    assert_eq!(world.take("all").len(), 2);
}

#[test]
fn what_spreads_to_a_selected_member_is_told_to_that_receiver_alone_without_the_words_of_the_others() {
    let mut world = World::new(2);
    let deletion = |name: &str, number| {
        PendingApproval::Delete(Deletion { subject: DeletionTarget::Namespace(name.into()), cluster: member(number) })
    };
    world.set_rollout("web", RolloutPhase::Halted, Some(Standing { has_failure: true, ..Standing::default() }));
    for (number, expected) in [(1, [2, 0]), (0, [0, 2])] {
        world.findings.rollouts.values_mut().for_each(|it| it.concerned.extend([member(number)]));
        world.findings.waiting.insert(deletion("xx", number));
        world.run(1);
        let [all, prod] = ["all", "prod"].map(|receiver| world.take(receiver));
        assert_eq!([all.len(), prod.len()], expected);
        assert!(all.iter().all(|it| it.cause.contains("xx")));
        assert!(prod.iter().all(|it| it.clusters == [member(0)] && !it.cause.contains("xx")));
    }
    for number in 0..100 {
        world.findings.waiting.insert(deletion(&format!("n{number}"), 1));
        world.run(1);
    }
    world.run(60);
    assert_eq!(world.take("all").len(), 2);
}

#[test]
fn the_token_of_a_member_that_this_process_has_never_reached_is_known_from_its_status() {
    let mut world = World::new(1);
    let id = (OwnKind::Clusters, Name::new("acme.c0000"));
    let stored = json!({ "spec": { "platform": "acme" }, "status": { "earliestTokenExpiry": "1970-01-01T03:00:00Z" } });
    world.snapshot.objects.insert(id.clone(), Resource::read(&id, &stored, None));
    *world.report(0) = Report::default();
    world.lose(0);
    world.run(3500);
    assert_eq!(world.summaries("all"), ["c0000 is lost"]);
    world.run(200);
    assert_eq!(world.summaries("all"), ["a credential of c0000 expires soon"]);
}

#[test]
fn a_message_that_is_rejected_for_ever_delays_no_other_and_an_outage_keeps_the_order() {
    let message = |name: &str| Arc::new(Message::test(&name.into(), &"ops".into(), Timestamp::UNIX_EPOCH));
    // Returns the attempts until the next pause.
    let round =
        |turns: &mut Turns, waiting: &mut Vec<Arc<Message>>, mut has_paused: bool, answer: fn(&str) -> Answer| {
            let mut attempts = String::new();
            while let Some(next) = turns.next(waiting, has_paused).cloned() {
                let answer = answer(&next.platform);
                turns.note(&next, answer);
                has_paused &= answer == Answer::Taken;
                waiting.retain(|it| it.id != next.id || answer != Answer::Taken);
                attempts += next.platform.as_str();
            }
            attempts
        };
    let firewall: fn(&str) -> Answer = |name| if name == "x" { Answer::Rejected } else { Answer::Taken };
    let (mut turns, mut waiting) = (Turns::default(), Vec::from(["x", "a", "b"].map(message)));
    assert_eq!(round(&mut turns, &mut waiting, true, firewall), "xab");
    waiting.push(message("c"));
    assert_eq!(round(&mut turns, &mut waiting, false, firewall), "xc");

    for (failure, first, later) in [(Answer::Unavailable, "a", "a"), (Answer::Rejected, "abac", "ab")] {
        let down: fn(&str) -> Answer =
            if failure == Answer::Rejected { |_| Answer::Rejected } else { |_| Answer::Unavailable };
        let (mut turns, mut waiting) = (Turns::default(), Vec::from(["a", "b", "c"].map(message)));
        assert_eq!(round(&mut turns, &mut waiting, true, down), first);
        assert_eq!(round(&mut turns, &mut waiting, false, down), "");
        assert_eq!(round(&mut turns, &mut waiting, true, down), later);
        assert_eq!(round(&mut turns, &mut waiting, true, |_| Answer::Taken), "abc");
    }
}
