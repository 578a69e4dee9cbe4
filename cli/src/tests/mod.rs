//! The commands' work, against the sandbox and a ledger file.

mod on_call;
mod stack;
mod status;
pub(crate) mod surface;

use std::path::PathBuf;
use std::time::Duration;

use aftercare_engine::{Outcome, RepairOptions};
use aftercare_rules::{AccountRegion, Call, Status};
use aftercare_sandbox::{ACCOUNT, Fault, REGION, Sandbox};
use jiff::Timestamp;
use tempfile::TempDir;

use crate::approval::{Consent, Target, carry_out};
use crate::commands::history::copies;
use crate::commands::pause::Reach;
use crate::commands::{check, history};
use crate::kinds::{AnyKind, KINDS};
use crate::session::{Home, Session};

const YES: Consent<'_> = &|_| true;
const NO: Consent<'_> = &|_| false;
const UNASKED: Consent<'_> = &|question| panic!("asked: {question}");

fn document(number: u64) -> String {
    format!("{{\"Statement\":\t[{{\"Resource\": \"é{number}\"}}]}}\r\n")
}

fn iot() -> AnyKind {
    AnyKind::named("iot-policy").unwrap()
}

fn statuses(outcomes: &[Outcome]) -> Vec<Status> {
    outcomes.iter().map(|outcome| outcome.status).collect()
}

/// An account whose policy `fleet` is full.
struct Account {
    sandbox: Sandbox,
    folder: TempDir,
}

impl Account {
    async fn new() -> Self {
        let sandbox = Sandbox::new();
        let iot = aws_sdk_iot::Client::new(&sandbox.config("pipeline"));
        iot.create_policy()
            .policy_name("fleet")
            .policy_document(document(1))
            .send()
            .await
            .unwrap();
        for number in 2..=5 {
            let update = iot
                .create_policy_version()
                .policy_name("fleet")
                .set_as_default(true);
            update
                .policy_document(document(number))
                .send()
                .await
                .unwrap();
        }
        Self {
            sandbox,
            folder: TempDir::new().unwrap(),
        }
    }

    fn file(&self) -> PathBuf {
        self.folder.path().join("ledger.sqlite")
    }

    fn session_with(&self, lasting: bool) -> Session {
        let place = AccountRegion::new(ACCOUNT, REGION);
        let home = Home::File {
            path: self.file(),
            lasting,
        };
        Session::open(self.sandbox.config("operator"), place, home, |_| None).unwrap()
    }

    fn session(&self) -> Session {
        self.session_with(true)
    }

    async fn run(
        &self,
        target: Target,
        options: RepairOptions,
        consent: Consent<'_>,
    ) -> Vec<Outcome> {
        carry_out(&self.session(), iot(), &[target], &options, consent)
            .await
            .unwrap()
    }

    async fn repair(&self, consent: Consent<'_>) -> Vec<Outcome> {
        self.run(fleet(), RepairOptions::default(), consent).await
    }

    fn versions(&self) -> Vec<u64> {
        self.sandbox.state().policies["fleet"]
            .versions
            .keys()
            .copied()
            .collect()
    }

    fn is_untouched(&self) -> bool {
        self.sandbox.writes_by("operator").is_empty() && !self.file().exists()
    }
}

fn fleet() -> Target {
    Target::Repair("fleet".into())
}

#[tokio::test(start_paused = true)]
async fn looking_previewing_and_declining_leave_no_trace() {
    let account = Account::new().await;
    let checked = check::survey(&account.session(), KINDS).await.unwrap();
    assert_eq!(statuses(&checked.outcomes), [Status::WouldRepair]);
    let preview = RepairOptions {
        preview: true,
        ..RepairOptions::default()
    };
    assert_eq!(
        statuses(&account.run(fleet(), preview, UNASKED).await),
        [Status::WouldRepair]
    );
    assert_eq!(statuses(&account.repair(NO).await), [Status::WouldRepair]);
    history::Filter::default()
        .list(&account.session(), Timestamp::default())
        .await
        .unwrap();
    assert!(account.is_untouched());
}

#[tokio::test(start_paused = true)]
async fn an_unattended_write_to_the_local_ledger_needs_local() {
    let account = Account::new().await;
    let refused = carry_out(
        &account.session_with(false),
        iot(),
        &[fleet()],
        &RepairOptions::default(),
        YES,
    )
    .await;
    assert!(refused.unwrap_err().to_string().contains("--local"));
    assert!(account.is_untouched());
}

#[tokio::test(start_paused = true)]
async fn a_repair_keeps_an_exact_copy_that_undo_brings_back() {
    let account = Account::new().await;
    let id = account.repair(YES).await.remove(0).id;
    assert_eq!(account.versions(), [2, 3, 4, 5]);
    assert_eq!(statuses(&account.repair(UNASKED).await), [Status::Healthy]);
    assert_eq!(
        copies::load(&account.session(), &id, false)
            .await
            .unwrap()
            .exact(),
        document(1)
    );

    account
        .run(Target::Undo(id), RepairOptions::default(), YES)
        .await;
    assert_eq!(
        account.sandbox.state().policies["fleet"].versions[&6].document,
        document(1)
    );
}

#[tokio::test(start_paused = true)]
async fn a_copy_is_purged_only_with_consent() {
    let account = Account::new().await;
    let id = account.repair(YES).await.remove(0).id;
    for (consent, kept) in [(NO, true), (YES, false)] {
        copies::purge(&account.session(), &id, consent)
            .await
            .unwrap();
        assert_eq!(
            copies::load(&account.session(), &id, false).await.is_ok(),
            kept
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_step_that_was_not_in_the_plan_is_held() {
    let account = Account::new().await;
    let config = account.sandbox.config("pipeline");
    // While the question is open, someone makes the version to be deleted the default.
    let meddle = |_: &str| {
        let request = aws_sdk_iot::Client::new(&config).set_default_policy_version();
        let request = request.policy_name("fleet").policy_version_id("1");
        let runtime = || {
            tokio::runtime::Builder::new_current_thread()
                .enable_time()
                .build()
                .unwrap()
        };
        std::thread::spawn(move || runtime().block_on(request.send()).is_ok())
            .join()
            .unwrap()
    };
    assert_eq!(account.repair(&meddle).await[0].reason, "plan-changed");
    assert_eq!(account.versions(), [1, 2, 3, 4, 5]);
}

#[tokio::test(start_paused = true)]
async fn an_override_is_asked_about_even_with_no_step() {
    let account = Account::new().await;
    account.repair(YES).await;
    let asked = std::cell::RefCell::new(String::new());
    let options = RepairOptions {
        overrides: vec!["lost-update".into()],
        ..RepairOptions::default()
    };
    account
        .run(fleet(), options, &|question| {
            asked.replace(question.into()).is_empty()
        })
        .await;
    assert!(
        asked
            .borrow()
            .starts_with("Override lost-update in account")
    );
}

#[tokio::test(start_paused = true)]
async fn a_short_wait_is_sat_out_and_a_long_one_is_finished_by_the_next_run() {
    for (lag, first) in [(15, Status::Repaired), (50, Status::Waiting)] {
        let account = Account::new().await;
        tokio::time::sleep(Duration::from_secs(600)).await;
        let stale = Fault::StaleRead(Duration::from_secs(lag));
        account.sandbox.set_faults(move |_| Some(stale));
        assert_eq!(statuses(&account.repair(YES).await), [first]);
        account.sandbox.clear_faults();
        account.repair(UNASKED).await;
        let history = history::Filter::default()
            .list(&account.session(), Timestamp::default())
            .await
            .unwrap();
        assert_eq!(statuses(&history.outcomes), [Status::Repaired]);
        assert_eq!(account.sandbox.writes_by("operator").len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn all_is_no_opt_in_but_a_name_is() {
    let account = Account::new().await;
    let ssm = aws_sdk_ssm::Client::new(&account.sandbox.config("pipeline"));
    let content = |text| format!(r#"{{"schemaVersion": "2.2", "description": "{text}"}}"#);
    ssm.create_document()
        .name("runbook")
        .content(content("old"))
        .send()
        .await
        .unwrap();
    ssm.update_document()
        .name("runbook")
        .document_version("$LATEST")
        .content(content("new"))
        .send()
        .await
        .unwrap();
    let kind = AnyKind::named("ssm-document").unwrap();
    for (unnamed, default) in [(true, 1), (false, 2)] {
        let options = RepairOptions {
            unnamed,
            ..RepairOptions::default()
        };
        carry_out(
            &account.session(),
            kind,
            &[Target::Repair("runbook".into())],
            &options,
            YES,
        )
        .await
        .unwrap();
        assert_eq!(
            account.sandbox.state().documents["runbook"].default_version,
            default
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_denied_service_does_not_hide_the_others() {
    let account = Account::new().await;
    account
        .sandbox
        .set_faults(|call| (call.service == "ssm").then_some(Fault::Deny));
    let checked = check::survey(&account.session(), KINDS).await.unwrap();
    assert_eq!(
        statuses(&checked.outcomes),
        [Status::WouldRepair, Status::Failed]
    );
}

#[tokio::test(start_paused = true)]
async fn the_history_of_a_deleted_api_includes_its_stages_and_nothing_else() {
    let account = Account::new().await;
    let outcome = account.repair(YES).await.remove(0);
    let session = account.session();
    for (number, resource) in ["a1b2c3d4e5", "a1b2c3d4e5/prod", "a1b2c3d4e5x"]
        .into_iter()
        .enumerate()
    {
        let mut outcome = outcome.clone();
        outcome.id += &number.to_string();
        (outcome.kind, outcome.resource) = ("rest-api".into(), Some(resource.into()));
        session.ledger.journal(&outcome.into()).await.unwrap();
    }
    let kind = AnyKind::named("rest-api").ok();
    let history = history::Filter {
        kind,
        name: Some("a1b2c3d4e5".into()),
        ..Default::default()
    }
    .list(&session, Timestamp::default())
    .await
    .unwrap();
    let resources: Vec<_> = history
        .outcomes
        .into_iter()
        .filter_map(|outcome| outcome.resource)
        .collect();
    assert_eq!(resources, ["a1b2c3d4e5", "a1b2c3d4e5/prod"]);
}

#[tokio::test(start_paused = true)]
async fn a_pause_stops_even_a_manual_repair_until_that_very_pause_is_lifted() {
    let account = Account::new().await;
    let session = account.session().for_writing().unwrap();
    let reach = |kind, name: Option<&str>| Reach {
        kind,
        name: name.map(Into::into),
    };
    let misspelt = reach(Some(iot()), Some("flete"))
        .pause(&session, &Default::default())
        .await;
    assert_eq!(statuses(&misspelt.unwrap()), [Status::Failed]);

    reach(Some(iot()), Some("fleet"))
        .pause(&session, &Default::default())
        .await
        .unwrap();
    let wider = reach(None, None).resume(&session).await.unwrap();
    assert_eq!(statuses(&wider), [Status::Skipped, Status::Attention]);
    assert_eq!(
        statuses(&account.repair(UNASKED).await),
        [Status::WouldRepair]
    );

    reach(Some(iot()), Some("fleet"))
        .resume(&session)
        .await
        .unwrap();
    assert_eq!(statuses(&account.repair(YES).await), [Status::Repaired]);
}

#[tokio::test(start_paused = true)]
async fn a_replay_gives_the_settled_verdict_and_writes_nothing() {
    let account = Account::new().await;
    let iot_client = aws_sdk_iot::Client::new(&account.sandbox.config("pipeline"));
    let sixth = iot_client.create_policy_version().policy_name("fleet");
    sixth.policy_document(document(6)).send().await.unwrap_err();
    let events = account.sandbox.take_events().into_iter();
    let calls: Vec<_> = events.map(|event| Call::parse(event).unwrap()).collect();

    let session = account.session().for_writing().unwrap();
    let engine = session.engine(iot()).await.unwrap();
    let mut replay = session.engine(iot()).await.unwrap().replay();
    for call in &calls {
        replay.add(call).await;
    }
    let outcomes = replay.finish().await;
    assert_eq!(
        statuses(&outcomes),
        [Status::WouldRepair, Status::Attention]
    );
    assert_eq!(
        statuses(&engine.check("fleet").await),
        [Status::WouldRepair]
    );
    assert!(account.sandbox.writes_by("operator").is_empty());
}
