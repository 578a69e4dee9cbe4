//! Imports an OpenAPI 2 or 3 document.

use serde_json::{Map, Value, json};

use super::{Definition, Method, RestApi, bad_request, policy, templates};
use crate::request::{Request, members, string};
use crate::service::Error;

const VERBS: [&str; 7] = ["get", "put", "post", "delete", "options", "head", "patch"];
const INTEGRATION: &str = "x-amazon-apigateway-integration";
const INTEGRATION_TYPES: [&str; 5] = ["aws", "aws_proxy", "http", "http_proxy", "mock"];

/// The document without what AWS cannot make sense of, and its warnings about that, or null.
pub(super) fn parse(request: &Request) -> Result<(Value, Value), Error> {
    let mut document = match &request.body {
        Value::Null => serde_saphyr::from_str(&request.raw_body).unwrap_or_default(),
        json => json.clone(),
    };
    if document["openapi"].is_null() && document["swagger"].is_null() {
        return Err(bad_request("Invalid OpenAPI input."));
    }
    let warnings = drop_unknown_integrations(&mut document);
    if !warnings.is_empty() && request.get("failonwarnings") == true {
        let warnings = warnings.join("\n\t");
        return Err(bad_request(format!(
            "Warnings found during import:\n\t{warnings}"
        )));
    }
    Ok((document, (!warnings.is_empty()).then_some(warnings).into()))
}

fn drop_unknown_integrations(document: &mut Value) -> Vec<String> {
    let mut warnings = Vec::new();
    for (path, item) in document["paths"].as_object_mut().into_iter().flatten() {
        let Some(operations) = item.as_object_mut() else {
            continue;
        };
        operations.retain(|verb, operation| {
            let known = operation.get(INTEGRATION).is_none_or(|integration| {
                INTEGRATION_TYPES.contains(&string(&integration["type"]).to_lowercase().as_str())
            });
            if !known {
                let verb = verb.to_uppercase();
                warnings.push(format!("Unable to put integration on '{verb}' for resource at path '{path}': Invalid integration type specified. Ignoring."));
            }
            known
        });
    }
    warnings
}

/// Adds what the document has to the API, replacing what has the same name.
pub(super) fn merge(api: &mut RestApi, document: &Value, request: &Request) -> Result<(), Error> {
    match &document["x-amazon-apigateway-policy"] {
        Value::Null => {}
        Value::String(text) => api.edit().policy = policy::parse(text, request)?,
        object => api.edit().policy = Some(policy::accept(object.clone(), request)?),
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
            "endpointAccessMode",
            "/x-amazon-apigateway-endpoint-access-mode",
        ),
        ("securityPolicy", "/x-amazon-apigateway-security-policy"),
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
    let endpoint = &document["x-amazon-apigateway-endpoint-configuration"];
    for id in endpoint["vpcEndpointIds"].as_array().into_iter().flatten() {
        include(
            &mut definition.endpoint_configuration()["vpcEndpointIds"],
            id,
        );
    }
    let media_types = document["x-amazon-apigateway-binary-media-types"].as_array();
    for media_type in media_types.into_iter().flatten() {
        let known = definition.settings.entry("binaryMediaTypes");
        include(known.or_insert(Value::Null), media_type);
    }
}

fn include(list: &mut Value, item: &Value) {
    match list {
        Value::Array(items) if items.contains(item) => {}
        Value::Array(items) => items.push(item.clone()),
        _ => *list = json!([item]),
    }
}

fn merge_components(definition: &mut Definition, document: &Value) {
    for (name, schema) in members(
        document
            .get("definitions")
            .unwrap_or(&document["components"]["schemas"]),
    ) {
        let model =
            json!({"name": name, "contentType": "application/json", "schema": schema.to_string()});
        definition.models.insert(name.clone(), model);
    }
    for (name, scheme) in members(security_schemes(document)) {
        if let Some(authorizer) = scheme.get("x-amazon-apigateway-authorizer") {
            let authorizer = with(
                authorizer,
                json!({"name": name, "type": string(&authorizer["type"]).to_uppercase()}),
            );
            definition.authorizers.insert(name.clone(), authorizer);
        }
    }
    for (name, validator) in members(&document["x-amazon-apigateway-request-validators"]) {
        definition
            .validators
            .insert(name.clone(), with(validator, json!({"name": name})));
    }
    for (kind, response) in members(&document["x-amazon-apigateway-gateway-responses"]) {
        let added = json!({"responseType": kind, "defaultResponse": false, "statusCode": response.get("statusCode").map(status_code)});
        definition
            .gateway_responses
            .insert(kind.clone(), templates::stored(with(response, added)));
    }
}

fn security_schemes(document: &Value) -> &Value {
    document
        .get("securityDefinitions")
        .unwrap_or(&document["components"]["securitySchemes"])
}

fn method(operation: &Value, document: &Value) -> Method {
    const VALIDATOR: &str = "x-amazon-apigateway-request-validator";
    let validator = operation.get(VALIDATOR).unwrap_or(&document[VALIDATOR]);
    let mut method = Method {
        authorization_type: "NONE".to_owned(),
        authorizer: None,
        validator: validator.as_str().map(str::to_owned),
        api_key_required: false,
        details: details(operation),
        integration: operation.get(INTEGRATION).map(integration),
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
            method.authorizer = Some(name.clone());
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

fn details(operation: &Value) -> Map<String, Value> {
    let mut details = Map::new();
    if let Some(name) = operation["operationId"].as_str() {
        details.insert("operationName".into(), name.into());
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
            let mut response = templates::stored(with(response, added));
            templates::add_default(&mut response);
            (status, response)
        });
        integration.insert("integrationResponses".into(), by_status.collect());
    }
    templates::stored(integration.into())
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
