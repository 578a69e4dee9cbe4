//! Calls on a method, its integration and their responses.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::model::Sort;
use super::patch::patches;
use super::resources::path_of;
use super::{Method, RestApi, bad_request, conflict, find_mut, not_found, templates};
use crate::request::{Request, members, string};
use crate::service::{Answer, Error};
use crate::{Agent, State};

const VALIDATOR: &str = "requestValidatorId";

/// A method without its integration, as on the wire.
pub(super) fn show(api: &RestApi, verb: &str, method: &Method) -> Value {
    let mut shown = Value::Object(method.details.clone());
    let id = |sort, name: Option<&str>| Value::from(name.and_then(|name| api.id_of(sort, name)));
    shown[VALIDATOR] = id(Sort::Validator, method.validator.as_deref());
    shown["authorizerId"] = id(Sort::Authorizer, method.authorizer.as_deref());
    shown["httpMethod"] = verb.into();
    shown["authorizationType"] = method.authorization_type.as_str().into();
    shown["apiKeyRequired"] = method.api_key_required.into();
    shown
}

/// The reverse of [`show`].
fn parse(api: &RestApi, wire: &Value) -> Result<Method, Error> {
    let mut details = wire.as_object().cloned().unwrap_or_default();
    details.remove("httpMethod");
    let mut take = |name: &str| details.remove(name).unwrap_or_default();
    let name = |sort, id: Value| {
        let unknown = || bad_request(format!("Invalid {sort:?} ID specified"));
        let name = id.as_str().map(|id| api.name_of(sort, id));
        name.map(|name| name.ok_or_else(unknown)).transpose()
    };
    Ok(Method {
        authorization_type: string(&take("authorizationType")),
        authorizer: name(Sort::Authorizer, take("authorizerId"))?,
        validator: name(Sort::Validator, take(VALIDATOR))?,
        api_key_required: take("apiKeyRequired") == true,
        details,
        integration: None,
    })
}

fn siblings<'a>(
    api: &'a mut RestApi,
    request: &Request,
) -> Result<&'a mut BTreeMap<String, Method>, Error> {
    let path = path_of(api, request.text("resourceId"))?;
    Ok(api.edit().add_path(&path))
}

fn method<'a>(api: &'a mut RestApi, request: &Request) -> Result<&'a mut Method, Error> {
    let method = siblings(api, request)?.get_mut(request.text("httpMethod"));
    method.ok_or_else(|| not_found("Method"))
}

fn integration<'a>(state: &'a mut State, request: &Request) -> Result<&'a mut Value, Error> {
    let method = method(find_mut(state, request)?, request)?;
    (method.integration.as_mut()).ok_or_else(|| not_found("Integration"))
}

pub(super) fn put(state: &mut State, request: &Request) -> Answer {
    let (api, verb) = (find_mut(state, request)?, request.text("httpMethod"));
    let method = parse(api, &request.body)?;
    let shown = show(api, verb, &method);
    match siblings(api, request)?.insert(verb.to_owned(), method) {
        Some(_) => Err(conflict("Method already exists for this resource")),
        None => Ok(shown),
    }
}

pub(super) fn update(state: &mut State, request: &Request) -> Answer {
    let api = find_mut(state, request)?;
    let old = method(api, request)?.clone();
    let mut shown = show(api, request.text("httpMethod"), &old);
    patches(request).try_for_each(|patch| patch.apply(&mut shown))?;
    let mut new = parse(api, &shown)?;
    new.integration = old.integration;
    *method(api, request)? = new;
    Ok(shown)
}

pub(super) fn delete(state: &mut State, request: &Request) -> Answer {
    let gone = siblings(find_mut(state, request)?, request)?.remove(request.text("httpMethod"));
    gone.map(|_| Value::Null).ok_or_else(|| not_found("Method"))
}

/// The body, with the status code from the path.
fn response(request: &Request) -> Value {
    let members = members(&request.body).map(|(name, value)| (name.clone(), value.clone()));
    let mut response = templates::stored(members.collect());
    response["statusCode"] = request.get("statusCode").clone();
    response
}

pub(super) fn put_response(state: &mut State, request: &Request) -> Answer {
    let details = &mut method(find_mut(state, request)?, request)?.details;
    let responses = details.entry("methodResponses").or_insert(json!({}));
    let slot = &mut responses[request.text("statusCode")];
    if !slot.is_null() {
        return Err(conflict("Response already exists for this resource"));
    }
    *slot = response(request);
    Ok(slot.clone())
}

pub(super) fn put_integration(state: &mut State, request: &Request) -> Answer {
    let method = method(find_mut(state, request)?, request)?;
    if request.optional("type").is_none() {
        return Err(bad_request("Invalid integration type specified"));
    }
    method.integration = Some(templates::stored(request.body.clone()));
    Ok(request.body.clone())
}

pub(super) fn update_integration(state: &mut State, request: &Request) -> Answer {
    let integration = integration(state, request)?;
    patches(request).try_for_each(|patch| patch.apply(integration))?;
    *integration = templates::stored(integration.take());
    Ok(integration.clone())
}

pub(super) fn delete_integration(state: &mut State, request: &Request) -> Answer {
    let method = method(find_mut(state, request)?, request)?;
    let gone = method.integration.take().map(|_| Value::Null);
    gone.ok_or_else(|| not_found("Integration"))
}

pub(super) fn put_integration_response(state: &mut State, request: &Request) -> Answer {
    let mut response = response(request);
    if request.agent == Some(Agent::Console) {
        templates::add_default(&mut response);
    }
    let responses = &mut integration(state, request)?["integrationResponses"];
    responses[request.text("statusCode")] = response.clone();
    Ok(response)
}
