//! The fixture's ledger in today's sandbox, with the account that it describes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use aftercare_engine::Outcome;
use aftercare_engine::ledger::{Item, Key, Store};
use aftercare_sqlite::Sqlite;
use aftercare_tests::{API, S3, SSM, User, World};
use aws_sdk_apigateway::types::PutMode;
use jiff::Timestamp;
use serde_json::Value;

/// How long the sandbox takes to receive a call.
const LATENCY: Duration = Duration::from_millis(10);

fn fixture(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/ledger-format-1");
    folder.join(name)
}

fn lines(name: &str) -> Vec<Value> {
    let text = std::fs::read_to_string(fixture(name)).unwrap();
    text.lines().map(|line| line.parse().unwrap()).collect()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

pub(super) fn dynamodb_items() -> Vec<Item> {
    let number = |attribute: &Value| attribute["N"].as_str().map(|n| n.parse::<i64>().unwrap());
    let item = |wire: &Value| Item {
        key: Key {
            pk: text(&wire["pk"]["S"]).into(),
            sk: text(&wire["sk"]["S"]).into(),
        },
        format: number(&wire["format"]).unwrap().try_into().unwrap(),
        revision: number(&wire["revision"]).unwrap(),
        body: text(&wire["body"]["S"]).into(),
        expires_at: number(&wire["expires_at"]),
    };
    lines("dynamodb.jsonl").iter().map(item).collect()
}

pub(super) async fn sqlite_items() -> Vec<Item> {
    let copy = std::env::temp_dir().join(format!("aftercare-format-1-{}", std::process::id()));
    std::fs::copy(fixture("ledger.sqlite"), &copy).unwrap();
    let (sqlite, mut items) = (Sqlite::open(&copy).unwrap(), Vec::new());
    for pk in BTreeSet::from_iter(dynamodb_items().into_iter().map(|item| item.key.pk)) {
        let sk = String::new();
        items.extend(sqlite.after(&Key { pk, sk }, 1000).await.unwrap());
    }
    drop(sqlite);
    std::fs::remove_file(copy).unwrap();
    items
}

pub(super) struct Account {
    pub(super) world: World,
    /// Today's id of each API and deployment, by the id that it had.
    ids: BTreeMap<String, String>,
}

impl Account {
    /// Makes every write again at its time, and ends when the last lease has run out.
    pub(super) async fn with(items: Vec<Item>) -> Self {
        let world = World::in_region("us-east-1");
        world[SSM].set("AFTERCARE_SSM_DOCUMENT_REPAIR", "*");
        world[S3].set("AFTERCARE_S3_REPLICATION_REPAIR", "*");
        world[API].set("AFTERCARE_REST_API_REPAIR", "*,*/prod");
        let user = User::new(&world.aws, "history");
        let ids = BTreeMap::new();
        let mut account = Self { world, ids };
        for write in lines("writes.jsonl")
            .iter()
            .filter(|w| w["error"].is_null())
        {
            let time: Timestamp = text(&write["time"]).parse().unwrap();
            let left = time.duration_since(account.world.aws.now() + LATENCY);
            tokio::time::sleep(left.try_into().unwrap_or_default()).await;
            if let Some(id) = replay(&user, &account.renamed_value(write)).await {
                let old = text(&write["event"]["detail"]["responseElements"]["id"]);
                account.ids.insert(old.into(), id);
            }
        }
        for mut item in items {
            item.key.sk = account.renamed(&item.key.sk);
            item.body = account.renamed(&item.body);
            account.world.put_ledger_item(&item).await;
        }
        account.world.lose_events();
        aftercare_tests::wait(120).await;
        account
    }

    pub(super) async fn new() -> Self {
        Self::with(dynamodb_items()).await
    }

    fn renamed(&self, text: &str) -> String {
        let ids = self.ids.iter();
        ids.fold(text.into(), |text, (old, new)| text.replace(old, new))
    }

    fn renamed_value(&self, value: &Value) -> Value {
        self.renamed(&value.to_string()).parse().unwrap()
    }

    /// The id of the API that the fixture's README calls `name`.
    pub(super) fn api(&self, name: &str) -> String {
        self.renamed(text(&lines("apis.json")[0][name]))
    }

    /// What had been published when the fixture was made.
    pub(super) fn published(&self) -> Vec<Outcome> {
        let outcome = |line| serde_json::from_value(self.renamed_value(line)).unwrap();
        lines("published.jsonl").iter().map(outcome).collect()
    }

    /// CloudTrail delivers a kind's old events once more.
    pub(super) fn repeat_events(&self, kind: &str) {
        let writes = lines("writes.jsonl");
        let events = writes
            .iter()
            .map(|write| self.renamed_value(&write["event"]));
        let source = self.world[kind].manifest.event_source;
        (self.world).send(events.filter(|event| event["detail"]["eventSource"] == source));
    }
}

/// Returns the id of what the write made, if the sandbox chooses that.
async fn replay(user: &User, write: &Value) -> Option<String> {
    let (name, params) = (text(&write["resource"]), &write["params"]);
    let param = |key: &str| text(&params[key]);
    let number = |key| param(key).parse::<u64>().unwrap();
    let body = || param("body").as_bytes().to_vec().into();
    let patch = |key: &str| text(&params["patchOperations"][0][key]);
    match text(&write["operation"]) {
        "ImportRestApi" => {
            let import = user.gateway.import_rest_api().body(body());
            return import.send().await.unwrap().id;
        }
        "CreateDeployment" if params["stageName"].is_null() => {
            let create = user.gateway.create_deployment().rest_api_id(name);
            return create
                .description(param("description"))
                .send()
                .await
                .unwrap()
                .id;
        }
        "CreateDeployment" => return Some(user.deploy(name, param("stageName")).await),
        "PutRestApi" => {
            let put = user.gateway.put_rest_api().rest_api_id(name);
            put.mode(PutMode::Overwrite)
                .body(body())
                .send()
                .await
                .unwrap();
        }
        "UpdateRestApi" => user.patch_api(name, patch("path"), patch("value")).await,
        "UpdateStage" => {
            user.patch_stage(name, param("stageName"), patch("path"), patch("value"))
                .await
        }
        "CreatePolicy" => user.create_policy(name, 1).await,
        "CreatePolicyVersion" => {
            let update = user.iot.create_policy_version().policy_name(name);
            let update = update.policy_document(param("policyDocument"));
            update.set_as_default(true).send().await.unwrap();
        }
        "DeletePolicyVersion" => {
            user.delete_policy_version(name, number("policyVersionId"))
                .await
        }
        "SetDefaultPolicyVersion" => {
            user.set_policy_default(name, number("policyVersionId"))
                .await
        }
        "CreateDocument" => user.create_document(name, param("DocumentType")).await,
        "UpdateDocument" => {
            let update = user
                .ssm
                .update_document()
                .name(name)
                .content(param("Content"));
            update.document_version("$LATEST").send().await.unwrap();
        }
        "UpdateDocumentDefaultVersion" => {
            user.set_document_default(name, number("DocumentVersion"))
                .await
        }
        "CreateBucket" => user.create_bucket(name).await,
        // `create_bucket` has made this call.
        "PutBucketVersioning" => {}
        "PutBucketReplication" => {
            let sent = &write["event"]["detail"]["requestParameters"];
            let id = text(&sent["ReplicationConfiguration"]["Rule"]["ID"]);
            user.replicate(name, &[id]).await;
        }
        "DeleteBucketReplication" => user.wipe_replication(name).await,
        other => panic!("{other} is not replayed"),
    }
    None
}
