//! A digest of everything that a deployment takes in, since an API has no modification time.

use std::time::Duration;

use aftercare_core::Result;
use aftercare_core::aws::{RawAnswer, lacks};
use aftercare_core::policy::meaning;
use aftercare_core::text::short_digest;
use aws_sdk_apigateway::operation::get_rest_api::GetRestApiOutput;
use serde_json::{Value, json};

use super::{Gateway, PAGE_SIZE, next_page};
use crate::model::Routes;

/// Half of the five calls in two seconds that AWS allows.
const GET_RESOURCES_GAP: Duration = Duration::from_millis(800);

/// Reads every item of a listing as AWS sent it. The SDK's builders share no trait.
macro_rules! items {
    ($gateway:expr, $operation:literal, $request:expr) => {{
        let (mut items, mut position) = (Vec::new(), None);
        loop {
            let raw = RawAnswer::default();
            let request = $request.limit(PAGE_SIZE).set_position(position).customize();
            let page = $gateway
                .call($operation, request.interceptor(raw.clone()).send())
                .await?;
            items.extend(raw_items($operation, &raw)?);
            position = next_page(page.position);
            if position.is_none() {
                break items;
            }
        }
    }};
}

fn raw_items(operation: &'static str, raw: &RawAnswer) -> Result<Vec<Value>> {
    let page = serde_json::from_str::<Value>(raw.text(operation)?);
    match page
        .map_err(|_| lacks(operation, "JSON body"))?
        .get_mut("item")
        .map(Value::take)
    {
        Some(Value::Array(items)) => Ok(items),
        _ => Ok(Vec::new()),
    }
}

pub(super) fn route(
    verb: &str,
    path: &str,
    authorization: Option<&str>,
    needs_key: bool,
) -> (String, (String, bool)) {
    let authorization = authorization.unwrap_or("NONE").to_uppercase();
    (
        format!("{} {path}", verb.to_uppercase()),
        (authorization, needs_key),
    )
}

impl Gateway {
    /// The live routes, and the resources with their methods and integrations.
    pub(super) async fn resources(&self, id: &str) -> Result<(Routes, Vec<Value>)> {
        let resources: Vec<Value> = items!(self, "GetResources", {
            self.pacer.turn("GetResources", GET_RESOURCES_GAP).await;
            self.client.get_resources().rest_api_id(id).embed("methods")
        });
        let mut routes = Routes::new();
        for resource in &resources {
            let path = resource["path"].as_str().unwrap_or_default();
            routes.extend(
                resource["resourceMethods"]
                    .as_object()
                    .into_iter()
                    .flatten()
                    .map(|(verb, method)| {
                        route(
                            verb,
                            path,
                            method["authorizationType"].as_str(),
                            method["apiKeyRequired"] == true,
                        )
                    }),
            );
        }
        Ok((routes, resources))
    }

    pub(super) async fn definition(
        &self,
        id: &str,
        api: &GetRestApiOutput,
        resources: Vec<Value>,
    ) -> Result<String> {
        let client = &self.client;
        let settings = json!([
            api.policy().map(|policy| meaning(policy, None)),
            api.minimum_compression_size,
            api.api_key_source().map(|source| source.as_str()),
            api.disable_execute_api_endpoint,
        ]);
        let lists = [
            vec![settings],
            api.binary_media_types()
                .iter()
                .map(|media| json!(media))
                .collect(),
            resources,
            items!(
                self,
                "GetAuthorizers",
                client.get_authorizers().rest_api_id(id)
            ),
            items!(self, "GetModels", client.get_models().rest_api_id(id)),
            items!(
                self,
                "GetRequestValidators",
                client.get_request_validators().rest_api_id(id)
            ),
            items!(
                self,
                "GetGatewayResponses",
                client.get_gateway_responses().rest_api_id(id)
            ),
        ];
        // AWS promises no order.
        let sorted = lists.map(|items| {
            let mut items: Vec<_> = items.iter().map(Value::to_string).collect();
            items.sort();
            items
        });
        Ok(short_digest(&json!(sorted).to_string()))
    }
}
