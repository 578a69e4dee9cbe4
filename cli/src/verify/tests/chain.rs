//! From a declared body, through the live API, to what its stages serve.

use aftercare_rules::Severity;
use aftercare_tests::{API, World, wait};

use super::*;
use crate::output::{Exit, Reviewed};

/// The API `shop`, deployed with `GET /v1` and watched by the functions.
struct Shop {
    world: World,
    id: String,
    stages: &'static [&'static str],
    has_stack: bool,
    local: Rc<Sqlite>,
}

impl Shop {
    async fn new(stages: &'static [&'static str], has_stack: bool) -> Self {
        let world = World::default();
        let id = world.user.import_api(None).await;
        wait(5).await;
        for stage in stages {
            world.user.deploy(&id, stage).await;
        }
        world.run_for(600).await;
        world[API].sweep().await;
        wait(600).await;
        Self {
            world,
            id,
            stages,
            has_stack,
            local: Rc::new(Sqlite::in_memory().unwrap()),
        }
    }

    /// The functions have had their say.
    async fn change(&self) {
        self.world.user.add_route(&self.id, "/v2").await;
        self.world.run_for(600).await;
    }

    fn state(&self, paths: &[&str], mode: &str, more: &[(&str, Value)]) -> Value {
        let paths = Value::from_iter(paths.iter().map(|path| (*path, json!({"get": {}}))));
        let api = json!({"id": self.id, "put_rest_api_mode": mode, "body": json!({"paths": paths}).to_string()});
        let stage = |name| {
            (
                "aws_api_gateway_stage",
                json!({"id": "s", "rest_api_id": self.id, "stage_name": name}),
            )
        };
        let all = [("aws_api_gateway_rest_api", api)]
            .into_iter()
            .chain(self.stages.iter().map(stage));
        terraform(&Vec::from_iter(all.chain(more.iter().cloned())))
    }

    fn changed(&self) -> Value {
        self.state(&["/v1", "/v2"], "overwrite", &[])
    }

    async fn check(&self, claims: Claims, choose: fn(&mut Options)) -> Checked {
        let home = match self.has_stack {
            true => Home::Table(self.world.store()),
            false => Home::Memory(self.local.clone()),
        };
        let (aws, place) = (self.world.aws.config("operator"), self.world.ledger.place());
        let session = Session::open(aws, place.clone(), home, |_| None).unwrap();
        let mut options = Options::new("aftercare verify state".into(), Vec::new()).unwrap();
        choose(&mut options);
        claims
            .check(&options, async |_| Ok(session.clone()))
            .await
            .unwrap()
    }

    async fn verify(&self, state: &Value) -> Verified {
        self.check(claims(state), |_| {}).await.report()
    }

    async fn repair(&self, claims: Claims) -> Verified {
        let mut checked = self.check(claims, |_| {}).await;
        checked.repair(&|_| true).await.unwrap();
        checked.report()
    }

    fn serves(&self, stage: &str) -> usize {
        self.world.served(&self.id, stage).len()
    }
}

fn claims(state: &Value) -> Claims {
    Claims::read(&state.to_string()).unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_change_that_no_stage_serves_fails_and_a_roll_out_passes_with_a_ledger_or_none() {
    for has_stack in [false, true] {
        let shop = Shop::new(&["dev", "prod"], has_stack).await;
        let before = shop.verify(&shop.state(&["/v1"], "overwrite", &[])).await;
        assert_eq!(said(&before), ["healthy in-order"; 3]);

        shop.change().await;
        let stale = shop.verify(&shop.changed()).await;
        assert_eq!(stale.exit(), Exit::WorkLeft);
        assert_eq!(stale.review().items.len(), 2, "{}", text(&stale));

        shop.world.user.deploy(&shop.id, "dev").await;
        shop.world.run_for(600).await;
        let rolling = shop.verify(&shop.changed()).await;
        assert_eq!(
            said(&rolling)[1..],
            ["healthy in-order", "skipped roll-out"]
        );
        assert_eq!(rolling.exit(), Exit::Done);
        let prod = claims(&shop.changed()).only(&["aws_api_gateway_stage.r2".into()]);
        assert_eq!(
            shop.check(prod.unwrap(), |_| {}).await.report().exit(),
            Exit::WorkLeft
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_route_that_is_missing_or_that_a_merge_kept_fails() {
    let shop = Shop::new(&[], false).await;
    let about = async |paths, mode, more| said(&shop.verify(&shop.state(paths, mode, more)).await);
    assert_eq!(
        about(&["/v1", "/v2"], "overwrite", &[]).await,
        ["attention route-missing"]
    );

    shop.change().await;
    assert_eq!(
        about(&["/v2"], "merge", &[]).await,
        ["attention route-undeclared"]
    );
    assert_eq!(
        about(&["/v2"], "overwrite", &[]).await,
        ["healthy in-order"]
    );
    let separate = |verb| {
        [
            (
                "aws_api_gateway_resource",
                json!({"id": "r1", "rest_api_id": shop.id, "path": "/v1"}),
            ),
            (
                "aws_api_gateway_method",
                json!({"id": "m", "rest_api_id": shop.id, "resource_id": "r1", "http_method": verb}),
            ),
        ]
    };
    let (get, put) = (separate("GET"), separate("PUT"));
    assert_eq!(about(&["/v2"], "merge", &get).await, ["healthy in-order"]);
    assert_eq!(
        about(&["/v2"], "overwrite", &put).await,
        ["attention route-missing"]
    );

    shop.world.user.scope_api(&shop.id, "off").await;
    assert_eq!(about(&["/v3"], "merge", &[]).await, ["skipped off"]);
}

#[tokio::test(start_paused = true)]
async fn fail_on_passes_over_what_is_less_grave() {
    let shop = Shop::new(&["prod"], false).await;
    shop.change().await;
    let grave = shop
        .check(claims(&shop.changed()), |it| {
            it.fails_on = Severity::Critical
        })
        .await;
    assert_eq!(grave.report().exit(), Exit::Done);
    let usual = shop
        .check(claims(&shop.changed()), |it| {
            it.fails_on = Severity::Warning
        })
        .await;
    assert_eq!(usual.report().exit(), Exit::WorkLeft);

    let unprotected = terraform(&[(
        "aws_api_gateway_rest_api",
        json!({"id": shop.id, "body": body("wanted")}),
    )]);
    let grave = shop
        .check(claims(&unprotected), |it| it.fails_on = Severity::Critical)
        .await;
    assert_eq!(grave.report().exit(), Exit::WorkLeft);
}

#[tokio::test(start_paused = true)]
async fn repair_deploys_only_with_the_stacks_ledger_and_otherwise_gives_the_command() {
    for has_stack in [false, true] {
        let shop = Shop::new(&["prod"], has_stack).await;
        shop.change().await;
        let done = shop.repair(claims(&shop.changed())).await;
        assert_eq!(
            shop.serves("prod"),
            1 + usize::from(has_stack),
            "{}",
            text(&done)
        );
        let command = format!("aftercare repair rest-api {}/prod", shop.id);
        assert_eq!(text(&done).contains(&command), !has_stack);
        assert_eq!(done.exit() == Exit::Done, has_stack);
    }
}

#[tokio::test(start_paused = true)]
async fn repair_deploys_no_change_without_an_event_and_none_that_was_rolled_back() {
    let shop = Shop::new(&["prod"], true).await;
    shop.world.user.add_route(&shop.id, "/v2").await;
    shop.world.lose_events();
    shop.world.run_for(600).await;
    assert_eq!(
        shop.repair(claims(&shop.changed())).await.exit(),
        Exit::WorkLeft
    );
    assert_eq!(shop.serves("prod"), 1);

    let shop = Shop::new(&["prod"], true).await;
    let good = shop.world.aws.state().apis[&shop.id].stages["prod"]
        .deployment_id
        .clone();
    shop.change().await;
    shop.world.user.deploy(&shop.id, "prod").await;
    shop.world.run_for(600).await;
    let person = aftercare_tests::User::new(&shop.world.aws, "on-call");
    person
        .patch_stage(&shop.id, "prod", "/deploymentId", &good)
        .await;
    shop.world.run_for(600).await;
    let held = shop.repair(claims(&shop.changed())).await;
    assert_eq!(
        (&*said(&held)[1], shop.serves("prod")),
        ("attention rolled-back", 1)
    );
}

#[tokio::test(start_paused = true)]
async fn of_several_stages_repair_deploys_only_one_that_is_picked_since_another_may_be_frozen() {
    let shop = Shop::new(&["prod", "v1"], true).await;
    shop.change().await;
    assert_eq!(
        shop.repair(claims(&shop.changed())).await.exit(),
        Exit::WorkLeft
    );
    assert_eq!([shop.serves("prod"), shop.serves("v1")], [1, 1]);
    let picked = claims(&shop.changed()).only(&["aws_api_gateway_stage.r1".into()]);
    assert_eq!(
        said(&shop.repair(picked.unwrap()).await),
        ["repaired stage-behind"]
    );
    assert_eq!([shop.serves("prod"), shop.serves("v1")], [2, 1]);
}

#[tokio::test(start_paused = true)]
async fn a_delivered_policy_is_deployed_only_with_the_stacks_ledger_and_the_stage_says_so() {
    for has_stack in [false, true] {
        let shop = Shop::new(&["prod"], has_stack).await;
        shop.world
            .user
            .scope_api(&format!("{}/prod", shop.id), "repair")
            .await;
        shop.world.run_for(600).await;
        let owner = (
            "aws_api_gateway_rest_api_policy",
            json!({"id": shop.id, "policy": policy("wanted")}),
        );
        let state = shop.state(&["/v1"], "overwrite", &[owner]);
        let done = shop.repair(claims(&state)).await;
        // By now a local ledger knows why the stage is behind.
        wait(600).await;
        shop.repair(claims(&state)).await;
        let writes = shop.world.aws.writes_by("operator");
        assert_eq!(
            writes.len(),
            if has_stack { 3 } else { 1 },
            "{}",
            text(&done)
        );
        assert_eq!(done.exit() == Exit::Done, has_stack, "{}", text(&done));
    }
}

#[tokio::test(start_paused = true)]
async fn wait_lasts_until_the_functions_have_had_their_say() {
    for (scope, exit) in [("repair", Exit::Done), ("report", Exit::WorkLeft)] {
        let shop = Shop::new(&["prod"], true).await;
        shop.world
            .user
            .scope_api(&format!("{}/prod", shop.id), scope)
            .await;
        shop.world.user.add_route(&shop.id, "/v2").await;
        let began = shop.world.aws.now();
        let verify = async {
            let patient = |it: &mut Options| it.wait = Some(Duration::from_secs(900));
            let mut checked = shop.check(claims(&shop.changed()), patient).await;
            assert_eq!(checked.report().exit(), Exit::WorkLeft);
            checked.wait().await;
            (
                checked.report().exit(),
                shop.world.aws.now().duration_since(began).as_secs(),
            )
        };
        let ((ended, seconds), ()) = tokio::join!(verify, shop.world.run_for(1000));
        assert!(
            ended == exit && (60..120).contains(&seconds),
            "{ended:?} after {seconds} s"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_stage_that_its_tool_has_deployed_passes_within_the_settle_time() {
    let shop = Shop::new(&["prod"], true).await;
    shop.world.user.add_route(&shop.id, "/v2").await;
    shop.world.run_for(10).await;
    assert_eq!(
        said(&shop.verify(&shop.changed()).await)[1],
        "waiting settling"
    );
    shop.world.user.deploy(&shop.id, "prod").await;
    shop.world.run_for(10).await;
    assert_eq!(shop.verify(&shop.changed()).await.exit(), Exit::Done);
}

#[tokio::test(start_paused = true)]
async fn pulumis_native_types_are_read_and_a_secret_bodys_routes_are_not_shown() {
    let account = Account::new();
    account.policy(1).await;
    account.runbook("v1", &[]).await;
    account.bucket(Some("backup")).await;
    let id = account.api("p").await;
    let object = |text: String| text.parse::<Value>().unwrap();
    let path = json!({"restApiId": id, "resourceId": "r1", "parentId": "r0", "pathPart": "native"});
    let method = json!({"restApiId": id, "resourceId": "r1", "httpMethod": "GET"});
    let state = |body: Value| {
        account.pulumi(&[
            (
                "aws-native:iot:Policy",
                "fleet",
                json!({"policyDocument": object(policy("v1"))}),
                json!({}),
            ),
            (
                "aws-native:ssm:Document",
                "runbook",
                json!({"content": object(runbook("v2"))}),
                json!({}),
            ),
            (
                "aws-native:s3:Bucket",
                "orders",
                json!({"replicationConfiguration": {"role": ROLE, "rules": rules("backup")}}),
                json!({}),
            ),
            (
                "aws-native:apigateway:RestApi",
                &id,
                json!({"policy": object(policy("p")), "body": body}),
                json!({"rootResourceId": "r0"}),
            ),
            (
                "aws-native:apigateway:Resource",
                "x",
                json!({}),
                path.clone(),
            ),
            (
                "aws-native:apigateway:Method",
                "y",
                json!({}),
                method.clone(),
            ),
            (
                "aws-native:apigateway:Stage",
                "z",
                json!({"restApiId": id, "stageName": "prod"}),
                json!({}),
            ),
        ])
    };
    let verified = account.verify(&state(Value::Null)).await;
    let expected = [
        "healthy in-order",
        "healthy in-order",
        "attention route-missing",
        "attention resource-gone",
        "healthy in-order",
        "attention newer-than-state",
    ];
    assert_eq!(said(&verified), expected, "{}", text(&verified));
    assert!(text(&verified).contains("GET /native"));

    let hidden = account
        .verify(&state(secret(json!({"paths": {"/hunter2": {"get": {}}}}))))
        .await;
    assert_eq!(said(&hidden), expected);
    assert!(!text(&hidden).contains("hunter2"));
}

#[tokio::test(start_paused = true)]
async fn a_stage_of_a_secret_body_names_no_route() {
    for has_stack in [false, true] {
        let shop = Shop::new(&["prod"], has_stack).await;
        shop.change().await;
        let mut state = shop.changed();
        assert!(text(&shop.verify(&state).await).contains("/v2"));
        let marks = json!([[{"type": "get_attr", "value": "body"}]]);
        state["resources"][0]["instances"][0]["sensitive_attributes"] = marks;
        let stale = shop.verify(&state).await;
        assert!(stale.exit() == Exit::WorkLeft && !text(&stale).contains("/v2"));
        assert!(!text(&shop.repair(claims(&state)).await).contains("/v2"));
    }
}

#[tokio::test(start_paused = true)]
async fn repair_deploys_no_api_that_differs_from_the_state() {
    let shop = Shop::new(&["prod"], true).await;
    shop.change().await;
    let held = shop
        .repair(claims(&shop.state(&["/v1"], "merge", &[])))
        .await;
    assert_eq!(
        said(&held),
        ["attention route-undeclared", "would-repair stage-behind"]
    );
    assert_eq!(shop.serves("prod"), 1);
}
