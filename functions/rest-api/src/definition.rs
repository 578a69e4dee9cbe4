//! Reads everything that a deployment takes in.

use std::time::Duration;

use aftercare_engine::aws::{RawAnswer, lacks};
use aftercare_rest_api_rules::Listings;
use aftercare_rules::Result;
use serde_json::Value;

use super::{PAGE_SIZE, RestApi};

/// Half of the five calls in two seconds that AWS allows.
const GET_RESOURCES_GAP: Duration = Duration::from_millis(800);

/// Reads every item of a listing as AWS sent it. The SDK's builders share no trait.
macro_rules! items {
    ($gateway:expr, $operation:literal, $request:expr) => {{
        let (mut items, mut position) = (Vec::new(), None);
        loop {
            let raw = RawAnswer::default();
            let request = $request.limit(PAGE_SIZE).set_position(position).customize();
            let answer = $gateway.call($operation, request.interceptor(raw.clone()).send());
            let mut page = body($operation, answer.await, &raw)?;
            if let Some(Value::Array(more)) = page.get_mut("item") {
                items.append(more);
            }
            position = page["position"]
                .as_str()
                .filter(|it| !it.is_empty())
                .map(Into::into);
            if position.is_none() {
                break items;
            }
        }
    }};
}

/// An answer as it came. AWS gives an empty mapping template as `null`, over which the SDK fails
/// a whole page, so its own reading of a successful answer does not count.
pub(crate) fn body<T>(
    operation: &'static str,
    answer: Result<T>,
    raw: &RawAnswer,
) -> Result<Value> {
    match answer {
        Err(error) if !error.is("HTTP 200") => Err(error),
        _ => serde_json::from_str(raw.text(operation)?)
            .ok()
            .filter(Value::is_object)
            .ok_or_else(|| lacks(operation, "JSON body")),
    }
}

impl RestApi {
    pub(crate) async fn resources(&self, id: &str) -> Result<Vec<Value>> {
        Ok(items!(self, "GetResources", {
            self.pacer.turn("GetResources", GET_RESOURCES_GAP).await;
            self.client.get_resources().rest_api_id(id).embed("methods")
        }))
    }

    pub(crate) async fn listings(&self, id: &str) -> Result<Listings> {
        let client = &self.client;
        Ok(Listings {
            resources: self.resources(id).await?,
            authorizers: items!(
                self,
                "GetAuthorizers",
                client.get_authorizers().rest_api_id(id)
            ),
            models: items!(self, "GetModels", client.get_models().rest_api_id(id)),
            validators: items!(
                self,
                "GetRequestValidators",
                client.get_request_validators().rest_api_id(id)
            ),
            gateway_responses: items!(
                self,
                "GetGatewayResponses",
                client.get_gateway_responses().rest_api_id(id)
            ),
        })
    }
}
