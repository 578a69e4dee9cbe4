//! Imports an OpenAPI 2 or 3 document.

use serde_json::{Map, Value, json};

use super::{Definition, Method, RestApi, bad_request, policy};
use crate::request::{Request, members, short_id, string};
use crate::service::Error;

const VERBS: [&str; 7] = ["get", "put", "post", "delete", "options", "head", "patch"];

pub(super) fn parse(request: &Request) -> Result<Value, Error> {
    let document = match &request.body {
        Value::Null => serde_saphyr::from_str(&request.raw_body).unwrap_or_default(),
        json => json.clone(),
    };
    if document["openapi"].is_null() && document["swagger"].is_null() {
        return Err(bad_request("Invalid OpenAPI input."));
    }
    Ok(document)
}

/// Adds what the document has to the API, replacing what has the same name.
pub(super) fn merge(api: &mut RestApi, document: &Value) -> Result<(), Error> {
    match &document["x-amazon-apigateway-policy"] {
        Value::Null => {}
        Value::String(text) => api.edit().policy = policy::parse(text, &api.id)?,
        object => api.edit().policy = Some(policy::accept(object.clone(), &api.id)?),
    }
    let definition = api.edit();
    merge_settings(definition, document);
    merge_components(definition, document);
    for (path, item) in members(&document["paths"]) {
        let methods = definition.add_path(&format!("/{}", path.trim_matches('/')));
        for (key, operation) in members(item) {
            if key == "x-amazon-apigateway-any-method" {
                methods.insert("ANY".to_owned(), method(operation, document));
            } else if VERBS.contains(&key.as_str()) {
                methods.insert(key.to_uppercase(), method(operation, document));
            }
        }
    }
    Ok(())
}

fn merge_settings(definition: &mut Definition, document: &Value) {
    for (name, pointer) in [
        ("apiKeySource", "/x-amazon-apigateway-api-key-source"),
        (
            "binaryMediaTypes",
            "/x-amazon-apigateway-binary-media-types",
        ),
        (
            "minimumCompressionSize",
            "/x-amazon-apigateway-minimum-compression-size",
        ),
        (
            "disableExecuteApiEndpoint",
            "/x-amazon-apigateway-endpoint-configuration/disableExecuteApiEndpoint",
        ),
    ] {
        if let Some(value) = document.pointer(pointer) {
            definition.settings.insert(name.into(), value.clone());
        }
    }
}

fn merge_components(definition: &mut Definition, document: &Value) {
    for (name, schema) in members(
        document
            .get("definitions")
            .unwrap_or(&document["components"]["schemas"]),
    ) {
        let model = json!({"id": short_id(name, 6), "name": name, "contentType": "application/json", "schema": schema.to_string()});
        definition.models.insert(name.clone(), model);
    }
    for (name, scheme) in members(security_schemes(document)) {
        if let Some(authorizer) = scheme.get("x-amazon-apigateway-authorizer") {
            let id = short_id(name, 6);
            let authorizer = with(
                authorizer,
                json!({"id": id, "name": name, "type": string(&authorizer["type"]).to_uppercase()}),
            );
            definition.authorizers.insert(id, authorizer);
        }
    }
    for (name, validator) in members(&document["x-amazon-apigateway-request-validators"]) {
        let id = short_id(name, 6);
        definition
            .validators
            .insert(id.clone(), with(validator, json!({"id": id, "name": name})));
    }
    for (kind, response) in members(&document["x-amazon-apigateway-gateway-responses"]) {
        let added = json!({"responseType": kind, "defaultResponse": false, "statusCode": response.get("statusCode").map(status_code)});
        definition
            .gateway_responses
            .insert(kind.clone(), with(response, added));
    }
}

fn security_schemes(document: &Value) -> &Value {
    document
        .get("securityDefinitions")
        .unwrap_or(&document["components"]["securitySchemes"])
}

fn method(operation: &Value, document: &Value) -> Method {
    let mut method = Method {
        authorization_type: "NONE".to_owned(),
        authorizer_id: None,
        api_key_required: false,
        details: details(operation, document),
        integration: operation
            .get("x-amazon-apigateway-integration")
            .map(integration),
    };
    for (name, _) in operation["security"]
        .as_array()
        .into_iter()
        .flatten()
        .flat_map(members)
    {
        let scheme = &security_schemes(document)[name];
        if let Some(authorizer) = scheme.get("x-amazon-apigateway-authorizer") {
            let cognito = string(&authorizer["type"]).eq_ignore_ascii_case("cognito_user_pools");
            method.authorization_type = if cognito {
                "COGNITO_USER_POOLS"
            } else {
                "CUSTOM"
            }
            .to_owned();
            method.authorizer_id = Some(short_id(name, 6));
        } else if scheme["x-amazon-apigateway-authtype"] == "awsSigv4" {
            method.authorization_type = "AWS_IAM".to_owned();
        } else if scheme["type"] == "apiKey" {
            method.api_key_required = true;
        }
    }
    if operation["x-amazon-apigateway-auth"]["type"] == "AWS_IAM" {
        method.authorization_type = "AWS_IAM".to_owned();
    }
    method
}

fn details(operation: &Value, document: &Value) -> Map<String, Value> {
    const VALIDATOR: &str = "x-amazon-apigateway-request-validator";
    let mut details = Map::new();
    if let Some(name) = operation["operationId"].as_str() {
        details.insert("operationName".into(), name.into());
    }
    if let Some(name) = operation
        .get(VALIDATOR)
        .unwrap_or(&document[VALIDATOR])
        .as_str()
    {
        details.insert("requestValidatorId".into(), short_id(name, 6).into());
    }
    for parameter in operation["parameters"].as_array().into_iter().flatten() {
        let place = match parameter["in"].as_str() {
            Some("query") => "querystring",
            Some(place @ ("path" | "header")) => place,
            _ => continue,
        };
        let name = format!("method.request.{place}.{}", string(&parameter["name"]));
        details.entry("requestParameters").or_insert(json!({}))[name] =
            (parameter["required"] == true).into();
    }
    for (status, _) in members(&operation["responses"]) {
        details.entry("methodResponses").or_insert(json!({}))[status] =
            json!({"statusCode": status});
    }
    details
}

fn integration(extension: &Value) -> Value {
    let mut integration: Map<_, _> = members(extension)
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect();
    for name in ["type", "passthroughBehavior", "connectionType"] {
        if let Some(Value::String(word)) = integration.get_mut(name) {
            word.make_ascii_uppercase();
        }
    }
    if let Some(responses) = integration.remove("responses") {
        let by_status = members(&responses).map(|(pattern, response)| {
            let status = status_code(&response["statusCode"]);
            let added = json!({"statusCode": status, "selectionPattern": (pattern != "default").then_some(pattern)});
            (status, with(response, added))
        });
        integration.insert("integrationResponses".into(), by_status.collect());
    }
    integration.into()
}

/// Documents give it as a number or as text. The API gives text.
fn status_code(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

fn with(object: &Value, added: Value) -> Value {
    members(object)
        .chain(members(&added))
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect()
}
