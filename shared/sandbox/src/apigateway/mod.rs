//! API Gateway REST APIs.

mod apis;
mod components;
mod deployments;
mod export;
mod methods;
mod model;
mod openapi;
mod patch;
mod policy;
mod resources;
mod stages;
mod templates;

use std::sync::Arc;

use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use serde_json::{Map, Value, json};

pub use model::{Definition, Deployment, Method, RestApi, Stage};
pub(crate) use templates::MAPS as TEMPLATE_MAPS;

use crate::quota::Quota;
use crate::request::{Request, page};
use crate::service::{Answer, Error, Operation, Route, Service, read, route_by_path, write};
use crate::state::copy_entry;
use crate::trail::spell_dates;
use crate::{ACCOUNT, ImportPolicy, State};

const DEFAULT_PAGE: u64 = 25;
const MAX_PAGE: u64 = 500;

/// Only its query tells it from `CreateRestApi`.
static IMPORT: Operation = write("ImportRestApi", "POST /restapis", 201, apis::import);

#[rustfmt::skip]
static OPERATIONS: &[Operation] = &[
    read("GetRestApis", "GET /restapis", apis::list),
    read("GetRestApi", "GET /restapis/{restApiId}", apis::get),
    write("CreateRestApi", "POST /restapis", 201, apis::create),
    write("PutRestApi", "PUT /restapis/{restApiId}", 200, apis::put),
    write("UpdateRestApi", "PATCH /restapis/{restApiId}", 200, apis::update),
    write("DeleteRestApi", "DELETE /restapis/{restApiId}", 202, apis::delete),
    write("TagResource", "PUT /tags/{resourceArn}", 204, apis::tag),
    write("UntagResource", "DELETE /tags/{resourceArn}", 204, apis::untag),

    read("GetResources", "GET /restapis/{restApiId}/resources", resources::list),
    write("CreateResource", "POST /restapis/{restApiId}/resources/{parentId}", 201, resources::create),
    write("DeleteResource", "DELETE /restapis/{restApiId}/resources/{resourceId}", 202, resources::delete),

    write("PutMethod", "PUT /restapis/{restApiId}/resources/{resourceId}/methods/{httpMethod}", 201, methods::put),
    write("UpdateMethod", "PATCH /restapis/{restApiId}/resources/{resourceId}/methods/{httpMethod}", 200, methods::update),
    write("DeleteMethod", "DELETE /restapis/{restApiId}/resources/{resourceId}/methods/{httpMethod}", 204, methods::delete),
    write("PutMethodResponse", "PUT /restapis/{restApiId}/resources/{resourceId}/methods/{httpMethod}/responses/{statusCode}", 201, methods::put_response),
    write("PutIntegration", "PUT /restapis/{restApiId}/resources/{resourceId}/methods/{httpMethod}/integration", 201, methods::put_integration),
    write("UpdateIntegration", "PATCH /restapis/{restApiId}/resources/{resourceId}/methods/{httpMethod}/integration", 200, methods::update_integration),
    write("DeleteIntegration", "DELETE /restapis/{restApiId}/resources/{resourceId}/methods/{httpMethod}/integration", 204, methods::delete_integration),
    write("PutIntegrationResponse", "PUT /restapis/{restApiId}/resources/{resourceId}/methods/{httpMethod}/integration/responses/{statusCode}", 201, methods::put_integration_response),

    read("GetAuthorizers", "GET /restapis/{restApiId}/authorizers", components::list),
    write("CreateAuthorizer", "POST /restapis/{restApiId}/authorizers", 201, components::create),
    write("UpdateAuthorizer", "PATCH /restapis/{restApiId}/authorizers/{authorizerId}", 200, components::update),
    write("DeleteAuthorizer", "DELETE /restapis/{restApiId}/authorizers/{authorizerId}", 202, components::delete),
    read("GetModels", "GET /restapis/{restApiId}/models", components::list),
    write("CreateModel", "POST /restapis/{restApiId}/models", 201, components::create),
    write("UpdateModel", "PATCH /restapis/{restApiId}/models/{modelName}", 200, components::update),
    write("DeleteModel", "DELETE /restapis/{restApiId}/models/{modelName}", 202, components::delete),
    read("GetRequestValidators", "GET /restapis/{restApiId}/requestvalidators", components::list),
    write("CreateRequestValidator", "POST /restapis/{restApiId}/requestvalidators", 201, components::create),
    write("UpdateRequestValidator", "PATCH /restapis/{restApiId}/requestvalidators/{requestValidatorId}", 200, components::update),
    write("DeleteRequestValidator", "DELETE /restapis/{restApiId}/requestvalidators/{requestValidatorId}", 202, components::delete),
    read("GetGatewayResponses", "GET /restapis/{restApiId}/gatewayresponses", components::gateway_responses),
    write("PutGatewayResponse", "PUT /restapis/{restApiId}/gatewayresponses/{responseType}", 201, components::put_gateway_response),
    write("DeleteGatewayResponse", "DELETE /restapis/{restApiId}/gatewayresponses/{responseType}", 202, components::delete_gateway_response),

    read("GetDeployments", "GET /restapis/{restApiId}/deployments", deployments::list),
    read("GetDeployment", "GET /restapis/{restApiId}/deployments/{deploymentId}", deployments::get),
    write("CreateDeployment", "POST /restapis/{restApiId}/deployments", 201, deployments::create),
    write("DeleteDeployment", "DELETE /restapis/{restApiId}/deployments/{deploymentId}", 202, deployments::delete),

    read("GetStages", "GET /restapis/{restApiId}/stages", stages::list),
    read("GetStage", "GET /restapis/{restApiId}/stages/{stageName}", stages::get),
    read("GetExport", "GET /restapis/{restApiId}/stages/{stageName}/exports/{exportType}", export::get),
    write("CreateStage", "POST /restapis/{restApiId}/stages", 201, stages::create),
    write("UpdateStage", "PATCH /restapis/{restApiId}/stages/{stageName}", 200, stages::update),
    write("DeleteStage", "DELETE /restapis/{restApiId}/stages/{stageName}", 202, stages::delete),
];

pub(crate) struct ApiGateway;

impl Service for ApiGateway {
    fn name(&self) -> &'static str {
        "apigateway"
    }

    fn route(&self, http: &HttpRequest, path: &str) -> Option<Route> {
        if path == "/restapis" && http.uri().contains("mode=import") {
            return Some((&IMPORT, Map::new()));
        }
        route_by_path(OPERATIONS, http.method(), path)
    }

    fn resource(&self, request: &Request) -> String {
        api_id(request)
    }

    fn copy(&self, from: &State, to: &mut State, resource: &str) {
        copy_entry(&from.apis, &mut to.apis, resource);
    }

    fn quotas(&self, operation: &'static str) -> Vec<Quota> {
        let mut quotas = vec![Quota {
            bucket: "all",
            calls: 10,
            seconds: 1,
        }];
        match operation {
            "CreateDeployment" => quotas.push(Quota {
                bucket: operation,
                calls: 1,
                seconds: 5,
            }),
            "GetResources" => quotas.push(Quota {
                bucket: operation,
                calls: 5,
                seconds: 2,
            }),
            _ => {}
        }
        quotas
    }

    fn throttled(&self) -> Error {
        Error::new(429, "TooManyRequestsException", "Too Many Requests")
    }

    fn recorded_request(&self, request: &Request) -> Value {
        let mut parameters = request.url.clone();
        if request.body.is_object() && !request.has_document_body() {
            let (first, rest) = request.operation.split_at(1);
            parameters.insert(
                format!("{}{rest}Input", first.to_lowercase()),
                request.body.clone(),
            );
        }
        parameters.insert("template".into(), false.into());
        parameters.into()
    }

    fn recorded_response(&self, request: &Request, response: &Value) -> Value {
        let mut elements = response.clone();
        spell_dates(&mut elements);
        elements["self"] = json!({"restApiId": api_id(request), "template": false});
        if let Some(elements) = elements
            .as_object_mut()
            .filter(|_| request.has_document_body())
            && let Some(Value::String(escaped)) = elements.remove("policy")
        {
            let shown = match request.quirks.import_policy {
                ImportPolicy::Plain => policy::unescape(&escaped),
                ImportPolicy::Escaped => Some(escaped),
                ImportPolicy::Masked => Some("***".to_owned()),
                ImportPolicy::Absent => None,
            };
            elements.extend(shown.map(|policy| ("policy".to_owned(), policy.into())));
        }
        elements
    }
}

/// The API that a request names, or is about to create.
fn api_id(request: &Request) -> String {
    if matches!(request.operation, "CreateRestApi" | "ImportRestApi") {
        return request.new_id(10);
    }
    let from_arn = || {
        request
            .text("resourceArn")
            .split('/')
            .nth(2)
            .unwrap_or_default()
    };
    request
        .optional("restApiId")
        .unwrap_or_else(from_arn)
        .to_owned()
}

fn find<'a>(state: &'a State, request: &Request) -> Result<&'a RestApi, Error> {
    let id = api_id(request);
    state
        .apis
        .get(&id)
        .map(Arc::as_ref)
        .ok_or_else(|| no_such_api(&id))
}

fn find_mut<'a>(state: &'a mut State, request: &Request) -> Result<&'a mut RestApi, Error> {
    let id = api_id(request);
    state
        .apis
        .get_mut(&id)
        .map(Arc::make_mut)
        .ok_or_else(|| no_such_api(&id))
}

fn no_such_api(id: &str) -> Error {
    Error::new(
        404,
        "NotFoundException",
        format!("Invalid API identifier specified {ACCOUNT}:{id}"),
    )
}

pub(crate) fn not_found(what: &str) -> Error {
    Error::new(
        404,
        "NotFoundException",
        format!("Invalid {what} identifier specified"),
    )
}

pub(crate) fn bad_request(message: impl Into<String>) -> Error {
    Error::new(400, "BadRequestException", message)
}

fn conflict(message: impl Into<String>) -> Error {
    Error::new(409, "ConflictException", message)
}

fn paged<'a, T>(
    items: impl IntoIterator<Item = (&'a String, T)>,
    request: &Request,
    show: impl Fn(&str, T) -> Value,
) -> Answer {
    let size = request
        .get("limit")
        .as_u64()
        .unwrap_or(DEFAULT_PAGE)
        .clamp(1, MAX_PAGE);
    let (items, position) = page(items, request.text("position"), size, show);
    Ok(json!({"item": items, "position": position}))
}

pub(crate) fn busy() -> Error {
    conflict("Unable to complete operation due to concurrent modification. Please try again later.")
}
