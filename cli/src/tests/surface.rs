//! What each command line prints with `--json`, and its exit status, pinned as snapshots.
//!
//! To accept a deliberate change, run the tests with `INSTA_UPDATE=always` and review the diff.

use std::cell::RefCell;
use std::rc::Rc;

use aftercare_engine::ledger::{Expect, Store};
use aftercare_sqlite::Sqlite;
use aftercare_tests::{REPLICATION_ROLE, World, number_ids, policy_document, wait};
use clap::Parser;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::commands::Cli;
use crate::session::{Home, Session};

thread_local! {
    /// What a command gets in place of signing in to AWS.
    pub(crate) static SESSION: RefCell<Option<Session>> = const { RefCell::new(None) };
    /// What a command writes in place of standard output.
    pub(crate) static STDOUT: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// An account with one broken resource of each kind, and a transcript of the commands run on it.
struct Terminal {
    world: World,
    api: String,
    folder: TempDir,
    transcript: RefCell<String>,
}

impl Terminal {
    async fn new() -> Self {
        fastrand::seed(1);
        let (world, table) = (World::default(), Rc::new(Sqlite::in_memory().unwrap()));
        let user = &world.user;
        user.create_bucket("orders").await;
        user.scope_bucket("orders", "repair").await;
        user.replicate("orders", &["backup"]).await;
        world.run_for(600).await;
        for item in world.ledger_items().await {
            table.put(&item, Expect::Anything).await.unwrap();
        }
        user.wipe_replication("orders").await;
        user.create_policy("fleet", 5).await;
        user.create_document("runbook", "Command").await;
        assert!(user.update_document("runbook", 2).await);
        let api = user.import_api(Some(1)).await;
        user.deploy(&api, "prod").await;
        wait(600).await;
        user.add_route(&api, "/v2").await;
        wait(600).await;

        let (aws, place) = (world.aws.config("operator"), world.ledger.place().clone());
        let variables = |name: &str| {
            (name == "AFTERCARE_S3_REPLICATION_ROLES").then(|| REPLICATION_ROLE.into())
        };
        let mut session = Session::open(aws, place, Home::Table(table), variables).unwrap();
        session.actor = "arn:aws:iam::111122223333:user/operator".into();
        SESSION.set(Some(session));
        Self {
            world,
            api,
            folder: TempDir::new().unwrap(),
            transcript: RefCell::default(),
        }
    }

    /// Runs a command line, in which `TMP` is the folder of [`Self::save`].
    async fn run(&self, line: &str) -> Value {
        let folder = self.folder.path().to_str().unwrap();
        let line = format!("aftercare {line} --json");
        let words = line.split(' ').map(|word| word.replace("TMP", folder));
        let ending = match Cli::try_parse_from(words).unwrap().run().await {
            Ok(exit) => format!("exit {}", exit as u8),
            Err(error) => format!("error: {error:#}"),
        };
        let printed = String::from_utf8(STDOUT.take()).unwrap();
        *self.transcript.borrow_mut() +=
            &format!("$ {line}\n{printed}{ending}\n\n").replace(folder, "TMP");
        wait(120).await;
        serde_json::from_str(&printed).unwrap_or_default()
    }

    /// Runs a repair that must succeed, and returns its outcome's id.
    async fn repair(&self, what: &str) -> String {
        let outcome = &self.run(&format!("repair {what} --yes")).await["outcomes"][0];
        assert_eq!(outcome["status"], "repaired", "{outcome}");
        outcome["id"].as_str().unwrap().into()
    }

    fn save(&self, name: &str, content: impl ToString) {
        std::fs::write(self.folder.path().join(name), content.to_string()).unwrap();
    }

    fn pin(&self, name: &str) {
        insta::assert_snapshot!(name, number_ids(&self.transcript.take()), "transcript");
    }
}

/// Runs a test on a virtual clock, with a main thread's stack, which an unoptimised command needs.
fn play(test: impl AsyncFnOnce() + Send + 'static) {
    let thread = std::thread::Builder::new().stack_size(8 << 20).spawn(|| {
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        let runtime = runtime.enable_time().start_paused(true).build().unwrap();
        runtime.block_on(test());
    });
    thread.unwrap().join().unwrap();
}

#[test]
fn checking_repairing_and_undoing_each_kind_is_pinned() {
    play(async || {
        for (kind, name) in [
            ("iot-policy", "fleet"),
            ("ssm-document", "runbook"),
            ("rest-api", "shop/prod"),
            ("s3-replication", "orders"),
        ] {
            let terminal = Terminal::new().await;
            let what = format!("{kind} {name}");
            terminal.run(&format!("check {what}")).await;
            terminal.run(&format!("repair {what} --dry-run")).await;
            let id = terminal.repair(&what).await;
            terminal.run(&format!("show {id}")).await;
            terminal.run(&format!("versions {what}")).await;
            terminal.run(&format!("undo {id} --yes")).await;
            terminal.pin(kind);
        }
    });
}

#[test]
fn operating_is_pinned() {
    play(async || {
        let terminal = Terminal::new().await;
        terminal.run("check").await;
        let id = terminal.repair("iot-policy --all").await;
        terminal.save("policy.json", policy_document(9));
        for line in [
            "history iot-policy",
            &format!("history --show {id}"),
            &format!("history --purge {id} --yes"),
            "repair iot-policy fleet --from TMP/policy.json --yes",
            "pause iot-policy fleet",
            "rollback iot-policy fleet --to 4 --yes",
            "resume iot-policy fleet",
            "check iot-policy absent",
            "doctor",
        ] {
            terminal.run(line).await;
        }
        terminal.pin("operating");
    });
}

#[test]
fn replay_is_pinned() {
    play(async || {
        let terminal = Terminal::new().await;
        terminal.world.lose_events();
        assert!(!terminal.world.user.update_policy("fleet", 6).await);
        terminal.save("events.json", json!(terminal.world.aws.take_events()));
        terminal.run("replay TMP/events.json").await;
        terminal.pin("replay");
    });
}

#[test]
fn verifying_each_kind_is_pinned() {
    play(async || {
        let terminal = Terminal::new().await;
        let policy: Value = serde_json::from_str(&policy_document(2)).unwrap();
        let body = json!({"openapi": "3.0.1", "x-amazon-apigateway-policy": policy});
        let runbook = json!({"schemaVersion": "2.2", "description": "r2", "mainSteps": []});
        let rule = json!({"id": "backup", "status": "Enabled", "destination": {"bucket": "arn:aws:s3:::vault"}});
        let resources = [
            (
                "aws_iot_policy",
                json!({"id": "fleet", "policy": policy_document(6), "default_version_id": "5"}),
            ),
            (
                "aws_ssm_document",
                json!({"id": "runbook", "content": runbook.to_string(), "default_version": "1"}),
            ),
            (
                "aws_api_gateway_rest_api",
                json!({"id": terminal.api, "body": body.to_string(), "policy": policy_document(1)}),
            ),
            (
                "aws_s3_bucket_replication_configuration",
                json!({"id": "orders", "role": REPLICATION_ROLE, "rule": [rule]}),
            ),
        ];
        let resources = resources.map(|(sort, attributes)| {
        json!({"mode": "managed", "type": sort, "name": "it", "instances": [{"attributes": attributes}]})
    });
        terminal.save("state.json", json!({"version": 4, "resources": resources}));
        // The file's age counts, so it is dated by the sandbox's clock.
        let file = std::fs::File::open(terminal.folder.path().join("state.json")).unwrap();
        let now = terminal.world.aws.now().as_duration().unsigned_abs();
        file.set_modified(std::time::UNIX_EPOCH + now).unwrap();
        terminal.run("verify TMP/state.json").await;
        terminal.run("verify TMP/state.json --repair --yes").await;
        terminal.pin("verify");
    });
}

#[test]
fn explain_is_pinned() {
    play(async || {
        let terminal = Terminal::new().await;
        for line in [
            "explain tests/fixtures/explain/wipe.json",
            "explain tests/fixtures/explain/preview.json --saved-plan tests/fixtures/explain/saved.json",
        ] {
            terminal.run(line).await;
        }
        terminal.pin("explain");
    });
}
