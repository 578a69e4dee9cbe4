//! A stage's deployed routes as OpenAPI, respelt and without defaults as on AWS.

use serde_json::{Value, json};

use super::{bad_request, find, not_found};
use crate::State;
use crate::request::{Request, members, string};
use crate::service::Answer;

pub(super) fn get(state: &State, request: &Request) -> Answer {
    let (api, stage) = (find(state, request)?, request.text("stageName"));
    let served = api.served(stage).ok_or_else(|| not_found("stage"))?;
    let is_json = |model: &Value| string(&model["schema"]).parse::<Value>().is_ok();
    if !served.models.values().all(is_json) {
        return Err(bad_request("Only JSON schema models can be exported"));
    }
    let mut export =
        json!({"swagger": "2.0", "info": {"title": api.name}, "basePath": format!("/{stage}")});
    for (path, methods) in &served.paths {
        for (verb, method) in methods {
            let key = match verb.as_str() {
                "ANY" => "x-amazon-apigateway-any-method".into(),
                verb => verb.to_lowercase(),
            };
            let shown = method
                .integration
                .as_ref()
                .filter(|_| request.text("extensions").contains("integrations"));
            export["paths"][path][key] =
                json!({"responses": {}, "x-amazon-apigateway-integration": shown.map(integration)});
        }
    }
    Ok(export)
}

fn integration(stored: &Value) -> Value {
    let respelt = members(stored).filter_map(|(key, value)| match (key.as_str(), value) {
        ("type" | "passthroughBehavior", word) => {
            Some((key.clone(), string(word).to_lowercase().into()))
        }
        ("httpMethod" | "uri" | "requestParameters" | "requestTemplates", _) => {
            Some((key.clone(), value.clone()))
        }
        _ => None,
    });
    respelt.collect()
}
