//! What someone on call needs of the commands themselves.

use std::rc::Rc;

use aftercare_rules::Content;
use aftercare_sqlite::Sqlite;
use aftercare_tests::{API, SSM, User, policy_document, said};

use super::*;
use crate::commands::show::show;
use crate::names;
use crate::output::{self, Exit, Outcomes, Report};

pub(super) fn text(report: &impl Report) -> String {
    anstream::adapter::strip_str(&report.text(100)).to_string()
}

#[tokio::test(start_paused = true)]
async fn a_local_repair_obeys_the_stacks_pause_and_cannot_lift_it() {
    let (account, table) = (Account::new().await, Rc::new(Sqlite::in_memory().unwrap()));
    let (aws, place) = (
        account.sandbox.config("other"),
        AccountRegion::new(ACCOUNT, REGION),
    );
    let stack = Session::open(aws, place, Home::Table(table.clone()), |_| None).unwrap();
    stack
        .switch(None, None)
        .pause(&Default::default())
        .await
        .unwrap();

    let local = account.session().beside(Some(table)).for_writing().unwrap();
    let resumed = local.switch(None, None).resume().await.unwrap();
    assert_eq!(said(&resumed), ["skipped not-paused", "attention paused"]);
    let engine = local.engine(iot()).await.unwrap();
    let outcomes = engine.repair("fleet", &RepairOptions::default()).await;
    assert_eq!(said(&outcomes), ["would-repair no-free-slot"]);
    assert!(text(&Outcomes::named(outcomes)).contains("without --local"));
}

#[tokio::test(start_paused = true)]
async fn a_local_repair_obeys_the_stacks_lists_holds_and_secrets() {
    let (account, table) = (Account::new().await, Rc::new(Sqlite::in_memory().unwrap()));
    let stack = |variables| {
        let (aws, place) = (
            account.sandbox.config("other"),
            AccountRegion::new(ACCOUNT, REGION),
        );
        Session::open(aws, place, Home::Table(table.clone()), variables).unwrap()
    };
    let local = account
        .session()
        .beside(Some(table.clone()))
        .for_writing()
        .unwrap();
    let plain = RepairOptions::default();

    let (user, ssm) = (
        User::new(&account.sandbox, "pipeline"),
        AnyKind::named(SSM).unwrap(),
    );
    user.create_document("patch", "Command").await;
    assert!(user.update_document("patch", 2).await);
    let engine = stack(|_| None).engine(ssm).await.unwrap();
    assert_eq!(
        said(&engine.rollback("patch", "1", &plain).await),
        ["repaired rollback"]
    );
    let held = local
        .engine(ssm)
        .await
        .unwrap()
        .repair("patch", &plain)
        .await;
    assert_eq!(said(&held), ["attention rolled-back"]);

    let preview = RepairOptions {
        preview: true,
        ..plain.clone()
    };
    for is_secret in [false, true] {
        let plan = local
            .engine(iot())
            .await
            .unwrap()
            .rollback("fleet", "2", &preview)
            .await;
        assert_eq!(text(&Outcomes::plan(plan)).contains("é2"), !is_secret);
        let engine = stack(|_| None).engine(iot()).await.unwrap();
        engine.mark_secret("fleet").await.unwrap();
    }

    let ignoring = stack(|name| name.ends_with("_IGNORE").then(|| "fleet".into()));
    ignoring.engine(iot()).await.unwrap().sweep(None).await;
    let ignored = local
        .engine(iot())
        .await
        .unwrap()
        .repair("fleet", &plain)
        .await;
    assert_eq!(said(&ignored), ["skipped off"]);
    assert!(account.sandbox.writes_by("operator").is_empty());
}

#[tokio::test(start_paused = true)]
async fn check_shows_a_pause_of_what_is_healthy_and_still_exits_0() {
    let account = Account::new().await;
    account.repair(YES).await;
    let session = account.session().for_writing().unwrap();
    for resource in ["fleet", "other"] {
        let switch = session.switch(Some("iot-policy"), Some(resource));
        switch.pause(&Default::default()).await.unwrap();
    }
    let named = check::named(&session, iot(), &["fl*".into()])
        .await
        .unwrap();
    assert_eq!(
        said(&named.outcomes),
        ["healthy in-order", "skipped paused"]
    );
    let all = check::survey(&session, KINDS).await.unwrap();
    assert_eq!((all.outcomes.len(), all.exit()), (3, Exit::Done));
}

#[tokio::test(start_paused = true)]
async fn purged_content_is_nowhere_in_the_ledgers_file() {
    let account = Account::new().await;
    let id = account.repair(YES).await.remove(0).id;
    let has_it = || String::from_utf8_lossy(&std::fs::read(account.file()).unwrap()).contains("é1");
    assert!(has_it());
    let purged = copies::purge(&account.session(), &id, YES).await.unwrap();
    assert!(!has_it() && purged.exit() == Exit::Done);
}

#[tokio::test(start_paused = true)]
async fn secret_content_is_printed_only_on_request() {
    let account = Account::new().await;
    let options = RepairOptions {
        content: Some(Content {
            text: document(4242),
            secret: true,
        }),
        ..RepairOptions::default()
    };
    let id = account.run(fleet(), options, YES).await.remove(0).id;
    for show_secrets in [false, true] {
        let options = RepairOptions {
            preview: true,
            show_secrets,
            ..RepairOptions::default()
        };
        let plan = account
            .run(Target::Undo(id.clone()), options, UNASKED)
            .await;
        assert_eq!(text(&Outcomes::plan(plan)).contains("4242"), show_secrets);
        let copies = copies::load(&account.session(), &id, show_secrets).await;
        assert_eq!(copies.is_ok(), show_secrets);
    }
}

#[tokio::test(start_paused = true)]
async fn the_next_command_sits_out_the_lease_of_one_that_was_killed() {
    let account = Account::new().await;
    (account.sandbox).set_faults(|call| call.write.then_some(Fault::HangAfter));
    let killed = tokio::time::timeout(Duration::from_secs(5), account.repair(YES));
    assert!(killed.await.is_err());
    account.sandbox.clear_faults();
    assert_eq!(statuses(&account.repair(UNASKED).await), [Status::Repaired]);
}

#[tokio::test(start_paused = true)]
async fn history_has_a_line_for_each_with_the_apis_name_and_show_has_the_rest() {
    let account = Account::new().await;
    account.repair(YES).await;
    let (user, session) = (User::new(&account.sandbox, "pipeline"), account.session());
    let api = user.import_api(Some(1)).await;
    for stage in ["prod", "beta"] {
        user.deploy(&api, stage).await;
    }
    user.patch_api(&api, "/policy", &policy_document(2)).await;
    let kind = AnyKind::named(API).unwrap();
    let stages = names::matching(&*session.engine(kind).await.unwrap(), "sh*/*").await;
    let stages = stages.unwrap().unwrap();
    assert_eq!(stages, [format!("{api}/beta"), format!("{api}/prod")]);
    let targets = Vec::from_iter(stages.into_iter().map(Target::Repair));
    let repaired = carry_out(&session, kind, &targets, &RepairOptions::default(), YES).await;
    let id = repaired.unwrap().remove(1).id;

    let list = async |filter: history::Filter| {
        text(&filter.list(&session, Timestamp::default()).await.unwrap())
    };
    let named = |name: &str| history::Filter {
        kind: Some(kind),
        name: Some(name.into()),
        ..Default::default()
    };
    let rows = |listed: String| {
        listed
            .lines()
            .filter(|row| row.starts_with("repaired"))
            .count()
    };
    assert_eq!(rows(list(Default::default()).await), 3);
    for (filter, count) in [
        (named("sh*"), 2),
        (named("*/prod"), 1),
        (
            history::Filter {
                status: vec![Status::Failed],
                ..named("shop")
            },
            0,
        ),
        (
            history::Filter {
                reason: vec!["no-free-slot".into()],
                ..Default::default()
            },
            1,
        ),
    ] {
        assert_eq!(rows(list(filter).await), count);
    }
    let newest = list(history::Filter {
        limit: Some(1),
        ..Default::default()
    })
    .await;
    assert!(newest.contains(&format!("{id}  rest-api  shop/prod")) && rows(newest) == 1);

    output::keep_in_suggestions(Some("prod"), true);
    let shown = text(&show(&session, &id).await.unwrap());
    assert!(shown.contains(&format!(
        "undo {id} --region {REGION} --profile prod --local"
    )));
}
