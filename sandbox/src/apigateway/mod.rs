//! API Gateway REST APIs.

mod apis;
mod deployments;
mod model;
mod openapi;
mod policy;
mod resources;
mod stages;

use std::sync::Arc;

use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use serde_json::{Map, Value, json};

pub use model::{Definition, Deployment, Method, RestApi, Stage};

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
    read("GetAuthorizers", "GET /restapis/{restApiId}/authorizers", resources::authorizers),
    read("GetModels", "GET /restapis/{restApiId}/models", resources::models),
    read("GetRequestValidators", "GET /restapis/{restApiId}/requestvalidators", resources::validators),
    read("GetGatewayResponses", "GET /restapis/{restApiId}/gatewayresponses", resources::gateway_responses),
    write("CreateResource", "POST /restapis/{restApiId}/resources/{parentId}", 201, resources::create),
    write("DeleteResource", "DELETE /restapis/{restApiId}/resources/{resourceId}", 202, resources::delete),
    write("PutMethod", "PUT /restapis/{restApiId}/resources/{resourceId}/methods/{httpMethod}", 201, resources::put_method),
    write("DeleteMethod", "DELETE /restapis/{restApiId}/resources/{resourceId}/methods/{httpMethod}", 204, resources::delete_method),
    write("PutIntegration", "PUT /restapis/{restApiId}/resources/{resourceId}/methods/{httpMethod}/integration", 201, resources::put_integration),
    write("CreateAuthorizer", "POST /restapis/{restApiId}/authorizers", 201, resources::create_authorizer),

    read("GetDeployments", "GET /restapis/{restApiId}/deployments", deployments::list),
    read("GetDeployment", "GET /restapis/{restApiId}/deployments/{deploymentId}", deployments::get),
    write("CreateDeployment", "POST /restapis/{restApiId}/deployments", 201, deployments::create),
    write("DeleteDeployment", "DELETE /restapis/{restApiId}/deployments/{deploymentId}", 202, deployments::delete),

    read("GetStages", "GET /restapis/{restApiId}/stages", stages::list),
    read("GetStage", "GET /restapis/{restApiId}/stages/{stageName}", stages::get),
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

fn not_found(what: &str) -> Error {
    Error::new(
        404,
        "NotFoundException",
        format!("Invalid {what} identifier specified"),
    )
}

fn bad_request(message: impl Into<String>) -> Error {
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

/// One entry of `patchOperations`.
struct Patch<'a> {
    op: &'a str,
    path: &'a str,
    value: &'a str,
    from: &'a str,
}

impl Patch<'_> {
    fn unsupported(&self) -> Error {
        Error::not_implemented(&format!("the patch '{} {}'", self.op, self.path))
    }
}

fn patches(request: &Request) -> impl Iterator<Item = Patch<'_>> {
    request.list("patchOperations").map(|patch| {
        let text = |name: &str| patch[name].as_str().unwrap_or_default();
        Patch {
            op: text("op"),
            path: text("path"),
            value: text("value"),
            from: text("from"),
        }
    })
}
