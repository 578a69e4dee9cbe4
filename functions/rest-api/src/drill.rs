//! For `aftercare selftest`: an API that denies every caller, and whose new route is not deployed.

use std::collections::HashMap;
use std::time::Duration;

use aftercare_engine::aws::{lacks, optional};
use aftercare_engine::drill::{Drill, Point, Selftest, Sighting, Throwaway};
use aftercare_rest_api_rules::{Definition, Listings};
use aftercare_rules::{AccountRegion, Call, Result, Settings, Tags, whole};
use async_trait::async_trait;
use aws_sdk_apigateway::operation::RequestId;
use aws_sdk_apigateway::operation::get_stage::GetStageOutput;
use aws_sdk_apigateway::operation::put_rest_api::PutRestApiOutput;
use aws_sdk_apigateway::types::{MethodSnapshot, PutMode};
use serde_json::{Value, json};

use crate::{NOT_FOUND, RestApi, replace};

const STAGE: &str = "live";
const FIRST_ROUTE: &str = "/first";
const NEW_ROUTE: &str = "/new";
const INTEGRATION: &str = "x-amazon-apigateway-integration";
const POLICY: &str = "/responseElements/policy";

const IMPORT_POLICY: Point = Point::new("import-policy", "PutRestApi's event shows the policy");
const FIRST_POLICY: Point = Point::new(
    "first-import-policy",
    "ImportRestApi's event has the policy, or a mask for it",
);
const WARNINGS: Point = Point::new(
    "import-warnings",
    "An import's event has its warnings and settings",
);
const ANY: Point = Point::new(
    "any-method",
    "A deployment's summary lists ANY as one method",
);
const IDS: Point = Point::new(
    "overwrite-ids",
    "An overwrite keeps the ids of its resources",
);
const EXPORT: Point = Point::new(
    "export",
    "A stage's export compares as equal to an unchanged API",
);
const CLOUD_CONTROL: Point = Point::new(
    "cloud-control",
    "Cloud Control's calls look like CloudFormation's",
);
const TAGGING: Point = Point::new("stage-tagging", "Tagging a stage leaves its date alone");

fn method(verb: &str) -> Value {
    let backend = json!({"type": "http_proxy", "httpMethod": verb, "uri": "https://example.com/"});
    json!({"responses": {"200": {"description": "Never given"}}, INTEGRATION: backend})
}

fn first_body(test: &Selftest) -> Value {
    let (partition, region) = (test.place.partition(), &test.place.region);
    // The commonest sort of backend. There is no such function.
    let function = test.place.arn("lambda", &format!("function:{}", test.name));
    let uri = format!(
        "arn:{partition}:apigateway:{region}:lambda:path/2015-03-31/functions/{function}/invocations"
    );
    let mut any = method("POST");
    any[INTEGRATION] = json!({"type": "aws_proxy", "httpMethod": "POST", "uri": uri});
    json!({
        "openapi": "3.0.1",
        "info": {"title": test.name, "version": "1"},
        "x-amazon-apigateway-policy": {"Version": "2012-10-17", "Statement": [
            {"Effect": "Deny", "Principal": "*", "Action": "execute-api:Invoke", "Resource": "execute-api:/*"}]},
        "paths": {FIRST_ROUTE: {"get": method("GET")}, "/any": {"x-amazon-apigateway-any-method": any}},
    })
}

#[async_trait(?Send)]
impl Throwaway for RestApi {
    fn noun(&self) -> &'static str {
        "REST API"
    }

    fn made_with(&self) -> &'static str {
        "ImportRestApi"
    }

    async fn made_by(&self, test: &Selftest) -> Result<Vec<String>> {
        let apis = self.ids_and_names().await?.into_iter();
        let own = apis.filter(|(_, name)| *name == test.name);
        Ok(own.map(|(id, _)| id).collect())
    }

    async fn tags_of(&self, id: &str, _: &AccountRegion) -> Result<Tags> {
        let call = self.client.get_rest_api().rest_api_id(id).send();
        let tags = self.call("GetRestApi", call).await?.tags;
        Ok(tags.into_iter().flatten().collect())
    }

    async fn remove(&self, id: &str, _: &AccountRegion) -> Result<()> {
        let call = self.client.delete_rest_api().rest_api_id(id).send();
        optional(self.call("DeleteRestApi", call).await, NOT_FOUND).map(drop)
    }
}

#[async_trait(?Send)]
impl Drill for RestApi {
    fn plan(&self, _: &Selftest, _: &Settings) -> String {
        "A REST API with one stage, whose policy denies every caller".into()
    }

    #[rustfmt::skip]
    fn points(&self) -> &'static [Point] {
        &[IMPORT_POLICY, FIRST_POLICY, WARNINGS, ANY, IDS, EXPORT, CLOUD_CONTROL, TAGGING]
    }

    async fn set_up(&self, test: &Selftest, _: &Settings) -> Result<String> {
        let body = first_body(test).to_string().into_bytes();
        let request = self.client.import_rest_api().body(body.into());
        let request = request.parameters("endpointConfigurationTypes", "REGIONAL");
        let api = self.call("ImportRestApi", request.send()).await?;
        let id = api.id().ok_or_else(|| lacks("ImportRestApi", "id"))?;
        self.tag(test, id, &test.tags()).await?;
        // Without it, a stage would be open to the public.
        let call = self.client.get_rest_api().rest_api_id(id).send();
        let policy = self.call("GetRestApi", call).await?.policy;
        policy.ok_or_else(|| lacks("GetRestApi", "policy"))?;

        let request = self.client.create_deployment().rest_api_id(id);
        let call = request.description("The first").send();
        let deployment = self.call("CreateDeployment", call).await?.id;
        let mut request = self.client.create_stage().rest_api_id(id).stage_name(STAGE);
        for (key, value) in test.tags() {
            request = request.tags(key, value);
        }
        let call = request.set_deployment_id(deployment).send();
        self.call("CreateStage", call).await?;
        Ok(format!("{id}/{STAGE}"))
    }

    fn needs_a_first_look(&self) -> bool {
        true
    }

    async fn spoil(&self, test: &Selftest, resource: &str) -> Result<()> {
        let mut body = first_body(test);
        body["paths"][NEW_ROUTE] = json!({"get": method("GET")});
        self.overwrite(whole(resource), &body).await.map(drop)
    }

    async fn is_sound(&self, _: &Selftest, resource: &str) -> Result<bool> {
        Ok(self.served(whole(resource)).await?.contains_key(NEW_ROUTE))
    }

    async fn probe(&self, test: &Selftest, resource: &str, seen: &mut Vec<Sighting>) -> Result<()> {
        let id = whole(resource);
        seen.push(IMPORT_POLICY.shown_by("PutRestApi", |call| call.field(POLICY).is_some()));
        let has_or_masks = |call: &Call| call.field(POLICY).is_some() || call.masks(POLICY);
        seen.push(FIRST_POLICY.shown_by("ImportRestApi", has_or_masks));
        let any = self.served(id).await?.remove("/any");
        seen.extend(any.map(|methods| ANY.holds(methods.len() == 1)));

        // The routes of the first body are unchanged, whichever deployment the stage has.
        let before = self.resources(id).await?;
        let listings = Listings {
            resources: before.clone(),
            ..Listings::default()
        };
        let live = Definition::of(&Value::Null, None, listings);
        let export = self.export(id, STAGE).await;
        seen.extend(
            export
                .and_then(|it| it.agrees_with(&live))
                .map(|it| EXPORT.holds(it)),
        );

        // What follows is not for the function to repair.
        let (date, off) = (
            self.stage(id).await?.last_updated_date,
            [("aftercare", "off")],
        );
        self.clock.sleep(Duration::from_secs(2)).await;
        self.tag(test, &format!("{id}/stages/{STAGE}"), &off)
            .await?;
        seen.push(TAGGING.holds(date == self.stage(id).await?.last_updated_date));
        self.tag(test, id, &off).await?;

        self.patch_for_events(id).await?;
        self.import_with_a_warning(test, id, seen).await?;
        let id_of = |resources: &[Value]| {
            let first = resources.iter().find(|it| it["path"] == FIRST_ROUTE);
            first.map(|it| it["id"].clone())
        };
        seen.push(IDS.holds(id_of(&before) == id_of(&self.resources(id).await?)));
        Ok(())
    }
}

impl RestApi {
    async fn tag(&self, test: &Selftest, path: &str, tags: &[(&str, &str)]) -> Result<()> {
        let (partition, region) = (test.place.partition(), &test.place.region);
        let arn = format!("arn:{partition}:apigateway:{region}::/restapis/{path}");
        let mut request = self.client.tag_resource().resource_arn(arn);
        for &(key, value) in tags {
            request = request.tags(key, value);
        }
        self.call("TagResource", request.send()).await.map(drop)
    }

    async fn overwrite(&self, id: &str, body: &Value) -> Result<PutRestApiOutput> {
        let request = self.client.put_rest_api().rest_api_id(id);
        let request = request.body(body.to_string().into_bytes().into());
        let call = request.mode(PutMode::Overwrite).send();
        self.call("PutRestApi", call).await
    }

    async fn stage(&self, id: &str) -> Result<GetStageOutput> {
        let request = self.client.get_stage().rest_api_id(id).stage_name(STAGE);
        self.call("GetStage", request.send()).await
    }

    /// The methods of each path that the stage serves.
    async fn served(&self, id: &str) -> Result<HashMap<String, HashMap<String, MethodSnapshot>>> {
        let request = self.client.get_deployment().rest_api_id(id);
        let request = request.set_deployment_id(self.stage(id).await?.deployment_id);
        let call = request.embed("apisummary").send();
        let paths = self.call("GetDeployment", call).await?.api_summary;
        Ok(paths.unwrap_or_default())
    }

    async fn patch_for_events(&self, id: &str) -> Result<()> {
        let patch = replace("/description", "Patched");
        let request = self.client.update_rest_api().rest_api_id(id);
        let call = request.patch_operations(patch.clone()).send();
        self.call("UpdateRestApi", call).await?;
        let request = self.client.update_stage().rest_api_id(id).stage_name(STAGE);
        let call = request.patch_operations(patch).send();
        self.call("UpdateStage", call).await.map(drop)
    }

    async fn import_with_a_warning(
        &self,
        test: &Selftest,
        id: &str,
        seen: &mut Vec<Sighting>,
    ) -> Result<()> {
        let (mut body, mut mistyped) = (first_body(test), method("POST"));
        let schema = json!({"schema": {"$ref": "#/components/schemas/Missing"}});
        mistyped["requestBody"] = json!({"content": {"application/json": schema}});
        body["paths"][FIRST_ROUTE]["post"] = mistyped;
        body["x-amazon-apigateway-binary-media-types"] = json!(["image/png"]);
        let answer = self.overwrite(id, &body).await?;
        let expect = |test| Sighting::Event {
            point: WARNINGS,
            call: "PutRestApi",
            request: answer.request_id().map(Into::into),
            test,
        };
        if !answer.warnings().is_empty() {
            seen.push(expect(|call| {
                call.field("/responseElements/warnings").is_some()
            }));
            let has_types =
                |call: &Call| call.field("/responseElements/binaryMediaTypes").is_some();
            seen.extend((!answer.binary_media_types().is_empty()).then(|| expect(has_types)));
        }
        Ok(())
    }
}
