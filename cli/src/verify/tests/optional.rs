//! Aliases and notifications, whose kinds are off until the stack has them or a person names them.

use aftercare_sandbox::Agent;
use aftercare_tests::{ALIAS, NOTIFICATION, User, World, wait};

use super::*;
use crate::commands::check::survey;

/// An alias that is behind, and a bucket that notifies `billing`.
async fn world() -> World {
    let world = World::default();
    let user = &world.user;
    user.create_function("orders", &["blue", "live"]).await;
    user.tag_function("orders", "aftercare:alias", "live").await;
    user.create_bucket("uploads").await;
    user.notify("uploads", &["billing"]).await;
    world.run_for(600).await;
    user.set_timeout("orders", 9).await;
    world.run_for(600).await;
    world
}

fn alias(version: &str) -> (&'static str, Value) {
    alias_named("live", version)
}

fn alias_named(name: &str, version: &str) -> (&'static str, Value) {
    let function = format!("arn:aws:lambda:{REGION}:{ACCOUNT}:function:orders");
    let attributes =
        json!({"id": "a", "name": name, "function_name": function, "function_version": version});
    ("aws_lambda_alias", attributes)
}

fn queue(name: &str) -> Value {
    json!([{
        "queue_arn": format!("arn:aws:sqs:{REGION}:{ACCOUNT}:{name}"), "id": "tf-s3-queue-1",
        "events": ["s3:ObjectCreated:*"], "filter_prefix": format!("{name}/"), "filter_suffix": "",
    }])
}

fn notification(name: &str) -> (&'static str, Value) {
    let attributes =
        json!({"id": "uploads", "queue": queue(name), "topic": [], "eventbridge": false});
    ("aws_s3_bucket_notification", attributes)
}

fn session(world: &World) -> Session {
    let (aws, place) = (world.aws.config("operator"), world.ledger.place());
    Session::open(aws, place.clone(), Home::Table(world.store()), |_| None).unwrap()
}

async fn check(world: &World, state: &Value, named: &[&str]) -> Checked {
    let named = Vec::from_iter(named.iter().map(|kind| AnyKind::named(kind).unwrap()));
    let claims = Claims::read(&state.to_string()).unwrap().with(&named);
    let options = Options::new("aftercare verify state".into(), Vec::new()).unwrap();
    claims
        .check(&options, async |_| Ok(session(world)))
        .await
        .unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_kind_that_is_off_is_not_even_read_until_it_is_named_or_the_stack_has_it() {
    let (world, state) = (
        world().await,
        terraform(&[alias("1"), notification("billing")]),
    );
    let session = session(&world);
    let off = check(&world, &state, &[]).await.report();
    assert_eq!((off.outcomes.len(), off.uncovered), (0, 2));
    survey(&session, &session.kinds(&[]).await.unwrap())
        .await
        .unwrap();
    let is_theirs = |it: &aftercare_sandbox::Call| {
        it.service == "lambda" || it.operation.contains("Notification")
    };
    assert!(
        !world
            .aws
            .calls()
            .iter()
            .any(|it| it.caller == "operator" && is_theirs(it))
    );

    let named = check(&world, &state, &[NOTIFICATION]).await.report();
    assert_eq!(
        (said(&named), named.uncovered),
        (vec!["healthy in-order".into()], 1)
    );
    world[ALIAS].set("AFTERCARE_KINDS", "iot-policy,lambda-alias");
    world[ALIAS].sweep().await;
    let on = check(&world, &state, &[]).await.report();
    assert_eq!(
        (
            said(&on).contains(&"would-repair alias-behind".into()),
            on.uncovered
        ),
        (true, 1)
    );
}

#[tokio::test(start_paused = true)]
async fn an_alias_that_is_behind_is_repaired_and_one_that_went_back_is_only_told() {
    let world = world().await;
    let mut checked = check(&world, &terraform(&[alias("1")]), &[ALIAS]).await;
    checked.repair(&|_| true).await.unwrap();
    assert_eq!(world.alias_version("orders", "live"), 2);
    for (version, answer) in [
        ("1", "healthy in-order"),
        ("2", "healthy in-order"),
        ("3", "attention alias-differs"),
    ] {
        let verified = check(&world, &terraform(&[alias(version)]), &[ALIAS]).await;
        assert_eq!(said(&verified.report())[0], answer);
    }
}

#[tokio::test(start_paused = true)]
async fn a_second_owners_entries_are_not_overwritten_and_two_owners_in_one_state_are_named() {
    let world = world().await;
    let two = terraform(&[notification("billing"), notification("audit")]);
    assert_eq!(
        said(&check(&world, &two, &[NOTIFICATION]).await.report()),
        ["attention two-owners"]
    );

    let other = User::with(&world.aws, "other", Agent::Boto3);
    for queues in [&["audit"][..], &[]] {
        other.notify("uploads", queues).await;
        world.run_for(600).await;
        let mut checked = check(
            &world,
            &terraform(&[notification("billing")]),
            &[NOTIFICATION],
        )
        .await;
        checked.repair(&|_| true).await.unwrap();
        assert_eq!(said(&checked.report()), ["attention newer-than-state"]);
        assert_eq!(world.notified("uploads"), queues);
    }
}

#[tokio::test(start_paused = true)]
async fn pulumis_lost_update_of_a_notification_is_delivered() {
    let world = world().await;
    let spelt = |name| {
        queue(name)
            .to_string()
            .replace("queue_arn", "queueArn")
            .replace("filter_p", "filterP")
    };
    let side = |name| json!({"queues": spelt(name).parse::<Value>().unwrap(), "eventbridge": name == "audit"});
    let resource = json!({
        "urn": "urn:pulumi:a::b::n", "type": "aws:s3/bucketNotification:BucketNotification", "custom": true,
        "id": "uploads", "inputs": side("audit"), "outputs": side("billing"),
    });
    let state = json!({"version": 3, "deployment": {"manifest": {}, "resources": [resource]}});
    wait(60).await;
    let mut checked = check(&world, &state, &[NOTIFICATION]).await;
    checked.repair(&|_| true).await.unwrap();
    assert_eq!(said(&checked.report()), ["repaired content-differs"]);
    assert_eq!(world.notified("uploads"), ["", "audit"]);
}

#[tokio::test(start_paused = true)]
async fn an_empty_configuration_is_put_back_unless_someone_may_have_meant_it() {
    for (is_heard, answer) in [
        (true, "repaired content-differs"),
        (false, "attention newer-than-state"),
    ] {
        let world = World::default();
        world.user.create_bucket("uploads").await;
        for (user, queues) in [
            (&world.user, &["billing"][..]),
            (&User::with(&world.aws, "other", Agent::CloudFormation), &[]),
        ] {
            wait(600).await;
            user.notify("uploads", queues).await;
            if !is_heard {
                world.lose_events();
            }
            world[NOTIFICATION].sweep().await;
            world.run_for(600).await;
        }
        let side = json!({"queues": queue("billing")});
        let resource = json!({
            "urn": "urn:pulumi:a::b::n", "type": "aws:s3/bucketNotification:BucketNotification", "custom": true,
            "id": "uploads", "inputs": side, "outputs": side, "modified": world.aws.now(),
        });
        let state = json!({"version": 3, "deployment": {"manifest": {}, "resources": [resource]}});
        let mut checked = check(&world, &state, &[NOTIFICATION]).await;
        checked.repair(&|_| true).await.unwrap();
        assert_eq!(said(&checked.report()), [answer]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_pinned_alias_does_not_make_a_roll_out_of_one_that_is_behind() {
    let state = terraform(&[alias_named("blue", "1"), alias("1")]);
    let verified = check(&world().await, &state, &[ALIAS]).await.report();
    assert_eq!(
        said(&verified)[1..],
        ["healthy pinned", "would-repair alias-behind"]
    );
}

#[tokio::test(start_paused = true)]
async fn each_alias_that_went_back_is_told_under_its_own_address() {
    let world = world().await;
    for (blue, expected) in [("1", &["r1"][..]), ("2", &["r0", "r1"])] {
        let state = terraform(&[alias_named("blue", blue), alias("3")]);
        let mut rows = check(&world, &state, &[ALIAS]).await.report().outcomes;
        rows.retain(|row| row.outcome.reason == "alias-differs");
        let addresses = Vec::from_iter(rows.iter().flat_map(|row| &row.addresses));
        let names = addresses
            .iter()
            .map(|it| it.trim_start_matches("aws_lambda_alias."));
        assert_eq!(Vec::from_iter(names), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn an_alias_on_the_stacks_list_does_not_pass_for_pinned_in_the_settle_time() {
    let world = World::default();
    world.user.create_function("orders", &["live"]).await;
    world[ALIAS].set("AFTERCARE_LAMBDA_ALIAS_REPAIR", "*/live");
    world[ALIAS].sweep().await;
    world.run_for(600).await;
    world.user.set_timeout("orders", 9).await;
    world.run_for(10).await;
    let verified = check(&world, &terraform(&[alias("1")]), &[ALIAS]).await;
    assert_eq!(said(&verified.report())[1..], ["waiting settling"]);
}
