//! The template says what the code does: its roles, its rules and their page in the manual.

use std::collections::BTreeSet;

use aftercare_rules::Status;
use aftercare_sandbox::{ACCOUNT, Agent, Call, REGION};
use aftercare_tests::{
    AFTERCARE, ALIAS, API, IOT, NOTIFICATION, REPLICATION_ROLE, S3, SSM, User, World,
    policy_document, wait,
};
use glob::Pattern;
use serde_json::{Value, json};

use crate::broken::KINDS;

const TEMPLATE: &str = include_str!("../../../infra/template.yaml");
const MANUAL: &str = include_str!("../../../docs/permissions.md");

/// What every function uses. The sandbox has none of these; the end-to-end tests enforce them.
const PLUMBING: [&str; 5] = ["dynamodb", "events", "kms", "logs", "sqs"];

struct Template(Value);

/// One action on one resource pattern.
#[derive(Debug)]
struct Grant {
    sid: String,
    action: String,
    resource: String,
}

impl Template {
    fn load() -> Self {
        Self(serde_saphyr::from_str(TEMPLATE).unwrap())
    }

    fn kinds(&self) -> Vec<&str> {
        let resources = self.0["Resources"].as_object().unwrap().values();
        let names = resources.filter_map(|r| r["Properties"]["FunctionName"].as_str());
        let kinds = Vec::from_iter(names.filter_map(|name| name.strip_prefix("aftercare-")));
        assert!(kinds.len() >= KINDS.len(), "{kinds:?}");
        kinds
    }

    /// `properties("iot-policy", "Rule")` are those of `IotPolicyRule`.
    fn properties(&self, kind: &str, part: &str) -> &Value {
        &self.0["Resources"][prefix(kind) + part]["Properties"]
    }

    /// Everything that a kind's role allows, the optional policies included.
    fn grants(&self, kind: &str) -> Vec<Grant> {
        let role = self.properties(kind, "Role");
        assert!(role["ManagedPolicyArns"].is_null());
        let mut grants = Vec::new();
        for policy in each(&role["Policies"]) {
            let policy = policy.get("Fn::If").map_or(policy, |arms| &arms[1]);
            for statement in each(&policy["PolicyDocument"]["Statement"]) {
                assert_eq!(statement["Effect"], "Allow");
                for action in each(&statement["Action"]) {
                    grants.extend(each(&statement["Resource"]).iter().map(|resource| Grant {
                        sid: statement["Sid"].as_str().unwrap().into(),
                        action: action.as_str().unwrap().into(),
                        resource: spelt(resource).replace(&prefix(kind), ""),
                    }));
                }
            }
        }
        grants
    }
}

impl Grant {
    fn is_plumbing(&self) -> bool {
        PLUMBING.contains(&self.action.split(':').next().unwrap())
    }

    /// Actions must match exactly, so a wildcard action shows up as unused.
    fn allows(&self, action: &str, arn: &str) -> bool {
        let pattern = self
            .resource
            .replace("REGION", REGION)
            .replace("ReplicationRoles", REPLICATION_ROLE);
        let pattern = Pattern::new(&pattern.replace("ACCOUNT", ACCOUNT)).unwrap();
        self.action == action && pattern.matches(arn)
    }
}

fn prefix(kind: &str) -> String {
    let words = kind.split('-');
    words.map(|w| w[..1].to_uppercase() + &w[1..]).collect()
}

/// IAM takes one value or a list.
fn each(value: &Value) -> &[Value] {
    value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// A resource as the manual writes it.
fn spelt(resource: &Value) -> String {
    let forms = [
        resource,
        &resource["Fn::Sub"],
        &resource["Fn::GetAtt"][0],
        &resource["Ref"],
    ];
    let text = forms.into_iter().find_map(Value::as_str).unwrap();
    text.replace("${AWS::Partition}", "aws")
        .replace("${AWS::Region}", "REGION")
        .replace("${AWS::AccountId}", "ACCOUNT")
}

/// A call's own action, and the one that IAM checks besides for what the call carries.
fn needs(call: &Call) -> Vec<(String, String)> {
    let own = as_iam_sees(call);
    let patches = each(&call.params["patchOperations"]);
    let besides = match call.operation {
        "PutBucketReplication" => ("iam:PassRole".into(), REPLICATION_ROLE.into()),
        "UpdateRestApi" if patches.iter().any(|patch| patch["path"] == "/policy") => {
            ("apigateway:UpdateRestApiPolicy".into(), own.1.clone())
        }
        _ => return vec![own],
    };
    vec![own, besides]
}

fn as_iam_sees(call: &Call) -> (String, String) {
    let Call {
        service, resource, ..
    } = call;
    let resource_type = match *service {
        "apigateway" => {
            let arn = format!("arn:aws:apigateway:{REGION}::{}", call.path);
            return (format!("apigateway:{}", call.method), arn);
        }
        "s3" => {
            let action = match call.operation {
                "ListBuckets" => return ("s3:ListAllMyBuckets".into(), "*".into()),
                "GetBucketReplication" => "GetReplicationConfiguration",
                "PutBucketReplication" | "DeleteBucketReplication" => "PutReplicationConfiguration",
                other => other.trim_end_matches("Configuration"),
            };
            return (format!("s3:{action}"), format!("arn:aws:s3:::{resource}"));
        }
        "lambda" if !resource.is_empty() => {
            let arn = format!("arn:aws:lambda:{REGION}:{ACCOUNT}:function:{resource}");
            return (format!("lambda:{}", call.operation), arn);
        }
        "lambda" => "",
        "cloudformation" => "stack",
        "iot" => "policy",
        "ssm" => "document",
        other => panic!("say here how IAM names the resources of {other}"),
    };
    let arn = match resource.as_str() {
        "" => "*".into(),
        name => format!("arn:aws:{service}:{REGION}:{ACCOUNT}:{resource_type}/{name}"),
    };
    (format!("{service}:{}", call.operation), arn)
}

/// An opted-in bucket that only this kind has looked at.
async fn own_bucket(world: &World, kind: &str) {
    world.user.create_bucket("orders").await;
    world.user.scope_bucket("orders", "repair").await;
    world.lose_events();
    wait(600).await;
    world[kind].sweep().await;
}

/// The calls that a kind's function makes for an event, a sweep, a check, a manual repair and an undo.
async fn calls_of(kind: &str) -> Vec<Call> {
    let world = World::default();
    let user = &world.user;
    let resource = match kind {
        IOT => {
            user.create_policy("fleet", 5).await;
            assert!(!user.update_policy("fleet", 6).await);
            "fleet"
        }
        SSM => {
            world.aws.plant_aws_document("AWS-RunShellScript", &["{}"]);
            user.create_document("patch", "Command").await;
            user.scope_document("patch", "repair").await;
            assert!(user.update_document("patch", 2).await);
            "patch"
        }
        API => {
            world.show_imported_policies();
            let api = user.import_api(Some(1)).await;
            user.deploy(&api, "prod").await;
            user.scope_api(&api, "repair").await;
            user.scope_api(&format!("{api}/prod"), "repair").await;
            wait(600).await;
            world.settle().await;
            user.put_api(&api, "/v2", Some(2)).await;
            user.patch_api(&api, "/policy", &policy_document(1)).await;
            world.settle().await;

            // Only a change by CloudFormation has the stack read.
            let stack = User::with(&world.aws, "stack", Agent::CloudFormation);
            assert!(world.aws.put_api_in_stack(&api, "shop"));
            wait(600).await;
            world.aws.set_stack_status("shop", "UPDATE_IN_PROGRESS");
            stack.put_api(&api, "/v3", Some(2)).await;
            world.aws.set_stack_status("shop", "UPDATE_COMPLETE");
            "shop/prod"
        }
        S3 => {
            own_bucket(&world, kind).await;
            user.replicate("orders", &["backup"]).await;
            world.run_for(600).await;
            user.wipe_replication("orders").await;
            "orders"
        }
        ALIAS => {
            let stack = User::with(&world.aws, "stack", Agent::CloudFormation);
            stack.create_function("orders", &["live"]).await;
            let id = world.aws.stack_id("shop");
            stack
                .tag_function("orders", "aws:cloudformation:stack-id", &id)
                .await;
            world[kind].set("AFTERCARE_LAMBDA_ALIAS_REPAIR", "*/live");
            wait(600).await;
            // Only a version with another runtime than `$LATEST`'s is asked whether it is pinned.
            let pin = stack.lambda.put_runtime_management_config();
            let pin = pin
                .function_name("orders")
                .qualifier("1")
                .update_runtime_on("Manual".into());
            pin.clone()
                .runtime_version_arn("arn:earlier")
                .send()
                .await
                .unwrap();
            assert!(stack.update_code("orders", 1).await);
            world.settle().await;
            pin.update_runtime_on("Auto".into()).send().await.unwrap();
            "orders/live"
        }
        NOTIFICATION => {
            own_bucket(&world, kind).await;
            User::new(&world.aws, "script")
                .notify("orders", &["billing"])
                .await;
            world.run_for(600).await;
            user.notify("orders", &[]).await;
            "orders"
        }
        other => panic!("add a scenario here that reaches every call of {other}"),
    };
    world.settle().await;
    world[kind].sweep().await;
    world[kind].check(resource).await;
    world[kind].repair(resource, &[]).await;
    world.settle().await;
    let mut published = world[kind].take_published().into_iter();
    let repair = published.rfind(|outcome| outcome.status == Status::Repaired);
    let undo = json!({"action": "undo", "id": repair.unwrap().id});
    assert_eq!(world[kind].outcomes(undo).await[0].reason, "undo");
    let calls = world.aws.calls().into_iter();
    calls.filter(|call| call.caller == AFTERCARE).collect()
}

#[tokio::test(start_paused = true)]
async fn a_role_allows_every_call_of_its_function_and_no_other() {
    let template = Template::load();
    for kind in template.kinds() {
        let (calls, grants) = (calls_of(kind).await, template.grants(kind));
        for call in &calls {
            for (action, arn) in needs(call) {
                let allowed = grants.iter().any(|grant| grant.allows(&action, &arn));
                assert!(allowed, "{kind} may not {action} on {arn}");
            }
        }
        for grant in grants.iter().filter(|grant| !grant.is_plumbing()) {
            let used = calls
                .iter()
                .flat_map(needs)
                .any(|(action, arn)| grant.allows(&action, &arn));
            assert!(used, "{kind} never uses {grant:?}");
        }
    }
}

/// The whole pattern is compared: one more field could drop failed calls or oversized events.
#[test]
fn a_rule_matches_exactly_the_calls_that_its_function_handles() {
    let (template, world) = (Template::load(), World::default());
    for kind in template.kinds() {
        let about = world[kind].manifest;
        let mut pattern = template.properties(kind, "Rule")["EventPattern"].clone();
        assert!(pattern.to_string().len() < 2048, "{kind}'s is too long");
        let names = pattern["detail"]["eventName"].as_array_mut().unwrap();
        names.sort_by_key(Value::to_string);
        let service = about.event_source.split('.').next().unwrap();
        let expected = json!({
            "account": [{"Ref": "AWS::AccountId"}],
            "source": [format!("aws.{service}")],
            "detail-type": ["AWS API Call via CloudTrail"],
            "detail": {
                "eventSource": [about.event_source],
                "eventName": BTreeSet::from_iter(about.calls),
            },
        });
        assert_eq!(pattern, expected);
    }
}

#[test]
fn a_kinds_switch_covers_its_whole_block_and_its_default_scope_is_the_codes() {
    let (template, world) = (Template::load(), World::default());
    for kind in template.kinds() {
        let prefix = prefix(kind);
        let resources = template.0["Resources"].as_object().unwrap().iter();
        for (name, resource) in resources.filter(|(name, _)| name.starts_with(&prefix)) {
            let (own, switch) = (
                resource["Condition"].as_str().unwrap(),
                format!("Has{prefix}"),
            );
            let among = &template.0["Conditions"][own]["Fn::And"][0]["Condition"];
            assert!(own == switch || *among == switch, "{name}");
        }
        let switch = &template.0["Parameters"][format!("{prefix}Enabled")];
        let is_new = [ALIAS, NOTIFICATION].contains(&kind);
        assert_eq!(
            switch["Default"],
            (!is_new).to_string(),
            "an upgrade must grant nothing new"
        );
        let repair = &template.0["Parameters"][prefix + "Repair"];
        assert_eq!(repair["Default"], world[kind].manifest.default_repair);
    }
}

/// The text under a heading of the manual.
fn section(heading: &str) -> &str {
    let mut sections = MANUAL.split("\n## ");
    sections
        .find_map(|section| section.strip_prefix(heading))
        .unwrap_or_default()
}

#[test]
fn the_manual_lists_exactly_what_each_role_allows() {
    let template = Template::load();
    for kind in template.kinds() {
        let grants = template.grants(kind).into_iter();
        let (shared, own): (Vec<_>, Vec<_>) = grants.partition(Grant::is_plumbing);
        for (heading, grants) in [("Every function", shared), (kind, own)] {
            let row = |g: &Grant| format!("| {} | `{}` | `{}` |", g.sid, g.action, g.resource);
            let wanted = Vec::from_iter(grants.iter().map(row)).join("\n");
            let rows = section(heading)
                .lines()
                .filter(|line| line.starts_with('|'));
            let listed = Vec::from_iter(rows.skip(2)).join("\n");
            assert!(
                listed == wanted,
                "under {heading:?}, docs/permissions.md should list:\n{wanted}"
            );
        }
    }
}

#[test]
fn the_manuals_policy_lets_a_person_do_all_that_the_functions_do() {
    let policy = section("A person").split("```json").nth(1).unwrap();
    let policy: Value = serde_json::from_str(policy.split("```").next().unwrap()).unwrap();
    let template = Template::load();
    let grants = template
        .kinds()
        .into_iter()
        .flat_map(|kind| template.grants(kind));
    for grant in grants.filter(|grant| !grant.is_plumbing()) {
        let covers = |statement: &Value| {
            each(&statement["Action"]).contains(&json!(grant.action))
                && each(&statement["Resource"]).contains(&json!(grant.resource))
        };
        assert!(each(&policy["Statement"]).iter().any(covers), "{grant:?}");
    }
}
