//! The rules, without AWS.

mod edges;

use aftercare_rules::text::digest;
use aftercare_rules::{
    AccountRegion, Call, DesiredContent, ManualRepair, Note, Phase, Rules, Settings, Step as _,
    Verdict,
};
use jiff::Timestamp;
use serde_json::json;

use super::{Context, Finding, decide};
use crate::event::Fact;
use crate::model::{Bucket, Memory};
use crate::xml::Configuration;
use crate::xml::tests::{parsed, rule};

#[derive(Default)]
struct World {
    bucket: Bucket,
    memory: Memory,
    notes: Vec<Note<Fact>>,
    second: i64,
    roles: Option<&'static str>,
    read_only: bool,
    desired: Option<DesiredContent<crate::model::Step>>,
}

impl World {
    fn replicating() -> Self {
        let mut world = Self::default();
        world
            .bucket
            .tags
            .insert("aftercare".into(), "repair".into());
        world.put("a");
        world.after(100, None);
        world
    }

    fn now(&self) -> Timestamp {
        Timestamp::from_second(self.second).unwrap()
    }

    fn note(&mut self, fact: Fact) {
        self.second += 1;
        let record = json!({"eventName": "", "eventSource": "", "eventTime": self.now(),
            "userAgent": "Terraform/1.13.4"});
        let note = Note::new(&Call::parse(record).unwrap(), fact, self.now());
        self.notes.push(note);
    }

    fn put(&mut self, id: &str) {
        self.bucket.replication = Some(parsed(&rule(id)));
        self.note(Fact::Put);
    }

    fn wipe(&mut self) {
        self.bucket.replication = None;
        self.note(Fact::Removed);
    }

    /// Decides, keeps copies and takes the step, as the engine would.
    fn after(&mut self, seconds: i64, lifted: Option<&str>) -> Vec<Finding> {
        self.second += seconds;
        let roles = |name: &str| {
            self.roles
                .filter(|_| name.ends_with("_ROLES"))
                .map(Into::into)
        };
        let manual = lifted.map(|reason| ManualRepair {
            resource: "src".into(),
            opt_in: true,
            overrides: vec![reason.into()],
            at: self.now(),
        });
        let context = Context {
            kind: crate::manifest::MANIFEST.name,
            is_shown: false,
            name: "src",
            place: &AccountRegion::new("1", "eu-west-1"),
            notes: &self.notes,
            unnamed: &[],
            repairs: &Default::default(),
            settings: &Settings::load(crate::S3ReplicationRules::MANIFEST, &roles, None).unwrap(),
            now: self.now(),
            sweep: true,
            read_only: self.read_only,
            manual: manual.as_ref(),
            desired: self.desired.as_ref(),
        };
        let findings = decide(&context, &self.bucket, &mut self.memory);
        if let Some(live) = self.bucket.replication.clone() {
            self.bucket.copies.insert(digest(&live.text), live);
        }
        if let Verdict::Repair(steps) = &findings[0].verdict {
            self.bucket.replication = Configuration::parse(&steps[0].xml).ok();
            self.memory.note_step(&steps[0], Phase::Made, self.now());
            self.after(0, None);
        }
        findings
    }

    fn reasons(&mut self, seconds: i64, lifted: Option<&str>) -> Vec<&'static str> {
        self.after(seconds, lifted)
            .iter()
            .map(|finding| finding.reason.code())
            .collect()
    }

    fn has(&self, id: &str) -> bool {
        self.bucket.shows(Some(&parsed(&rule(id)).shape()))
    }
}

#[test]
fn a_wipe_is_restored_after_the_settle_time_with_the_gap_and_the_cure() {
    let mut world = World::replicating();
    world.wipe();
    assert_eq!(world.reasons(59, None), ["settling"]);
    let repair = world.after(1, None).remove(0);
    assert!(repair.next.as_ref().unwrap().text.contains("ignoreChanges"));
    let Verdict::Repair(steps) = repair.verdict else {
        unreachable!("{repair:?}")
    };
    let gap = "began at 1970-01-01T00:01:42Z and ended just after 1970-01-01T00:02:42Z";
    assert!(steps[0].describe().did.contains(gap));
    let memory = world.memory.clone();
    assert_eq!(world.reasons(100, None), ["in-order"]);
    assert!(world.has("a") && world.memory == memory);
}

#[test]
fn with_no_event_the_wait_starts_at_first_sight_and_a_stale_read_is_no_gap() {
    let mut world = World::replicating();
    let live = world.bucket.replication.take();
    assert_eq!(world.reasons(1000, None), ["settling"]);
    world.bucket.replication = live;
    assert_eq!(world.reasons(60, None), ["in-order"]);
    world.bucket.replication = None;
    assert_eq!(world.reasons(1000, None), ["settling"]);
    assert_eq!(world.reasons(60, None), ["replication-removed"]);
    world.after(0, Some("replication-removed"));
    world.bucket.replication = None;
    assert_eq!(world.reasons(1, None), ["reading-back"]);
}

#[test]
fn a_copy_older_than_the_last_put_needs_an_override() {
    let mut world = World::replicating();
    world.put("b");
    world.wipe();
    assert_eq!(world.reasons(60, None), ["stale-copy"]);
    world.after(0, Some("stale-copy"));
    assert!(world.has("a"));
}

#[test]
fn a_recreated_bucket_or_a_purged_copy_is_not_restored_even_by_override() {
    let changes: [fn(&mut World); 3] = [
        |world| world.note(Fact::Deleted),
        |world| world.bucket.created = world.now(),
        |world| world.bucket.copies.clear(),
    ];
    for change in changes {
        let mut world = World::replicating();
        world.bucket.replication = None;
        change(&mut world);
        assert_eq!(world.reasons(60, Some("stale-copy")), ["stale-copy"]);
        assert_eq!(world.reasons(0, Some("on-purpose")), ["in-order"]);
        assert_eq!(world.reasons(600, None), ["in-order"]);
        assert!(world.bucket.replication.is_none());
    }
}

#[test]
fn a_replacement_is_held_until_it_is_reverted_or_accepted() {
    for (choice, left) in [("replication-replaced", "a"), ("on-purpose", "b")] {
        let mut world = World::replicating();
        world.put("b");
        assert_eq!(world.reasons(60, None), ["replication-replaced"]);
        assert_eq!(world.reasons(600, None), ["replication-replaced"]);
        world.after(0, Some(choice));
        assert_eq!(world.reasons(60, None), ["in-order"]);
        assert!(world.has(left));
    }
}

#[test]
fn the_fourth_restore_in_a_day_waits_for_a_person() {
    let mut world = World::replicating();
    for _ in 0..3 {
        world.wipe();
        assert_eq!(world.reasons(60, None), ["replication-wiped"]);
        world.second += 1;
    }
    world.wipe();
    assert_eq!(world.reasons(60, None), ["restore-limit"]);
    assert_eq!(world.reasons(86_400, None), ["restore-limit"]);
    assert_eq!(
        world.reasons(0, Some("restore-limit")),
        ["replication-wiped"]
    );
}

#[test]
fn a_gap_that_closed_by_itself_is_reported_for_a_day() {
    let mut world = World::replicating();
    world.wipe();
    world.put("a");
    let gap = world.after(5, None).remove(1);
    assert!(
        gap.summary
            .contains("at 1970-01-01T00:01:42Z and was back at 1970-01-01T00:01:43Z")
    );
    assert_eq!(world.after(600, None)[1], gap);
    assert_eq!(world.reasons(86_400, None), ["in-order"]);
}

#[test]
fn only_a_listed_role_is_passed() {
    let mut world = World::replicating();
    world.wipe();
    world.roles = Some("");
    assert_eq!(world.reasons(60, None), ["role-not-passable"]);
    world.roles = Some("arn:aws:iam::1:role/x, arn:aws:iam::1:role/r");
    assert_eq!(world.reasons(0, None), ["replication-wiped"]);
}

#[test]
fn a_copy_that_was_read_just_after_a_put_counts_only_once_it_is_read_again() {
    for (second_look, reason) in [(None, "stale-copy"), (Some(9), "replication-wiped")] {
        let mut world = World::replicating();
        // S3 still shows the earlier configuration.
        world.note(Fact::Put);
        assert_eq!(world.reasons(1, None), ["settling"]);
        if let Some(seconds) = second_look {
            assert_eq!(world.reasons(seconds, None), ["in-order"]);
        }
        world.wipe();
        assert_eq!(world.reasons(60, None), [reason]);
    }
}

#[test]
fn a_copy_that_was_read_just_after_the_buckets_creation_may_be_its_predecessors() {
    let mut world = World::replicating();
    world.bucket.created = world.now();
    world.after(2, None);
    world.wipe();
    assert_eq!(world.reasons(60, Some("stale-copy")), ["stale-copy"]);
    assert!(world.bucket.replication.is_none());
}
