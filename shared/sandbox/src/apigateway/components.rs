//! Calls on what an API's methods share: authorizers, models, validators and gateway responses.

use serde_json::{Value, json};

use super::model::Sort;
use super::patch::patches;
use super::{RestApi, bad_request, conflict, find, find_mut, not_found, paged, templates};
use crate::State;
use crate::request::Request;
use crate::service::{Answer, Error};

/// The sort of component that an operation is named for.
fn sort(request: &Request) -> Sort {
    match request.operation {
        name if name.contains("Authorizer") => Sort::Authorizer,
        name if name.contains("Model") => Sort::Model,
        _ => Sort::Validator,
    }
}

fn show(api: &RestApi, sort: Sort, name: &str, component: &Value) -> Value {
    let mut shown = component.clone();
    shown["id"] = api.id_of(sort, name).into();
    shown
}

/// The name of the component in the request's path.
fn named(api: &RestApi, request: &Request) -> Result<String, Error> {
    let sort = sort(request);
    let name = match request.optional("modelName") {
        Some(name) => (api.definition.models.contains_key(name)).then(|| name.to_owned()),
        None => (request.optional("authorizerId"))
            .or(request.optional("requestValidatorId"))
            .and_then(|id| api.name_of(sort, id)),
    };
    name.ok_or_else(|| not_found(&format!("{sort:?}")))
}

pub(super) fn list(state: &State, request: &Request) -> Answer {
    let (api, sort) = (find(state, request)?, sort(request));
    let components = match sort {
        Sort::Authorizer => &api.definition.authorizers,
        Sort::Model => &api.definition.models,
        Sort::Validator | Sort::Resource => &api.definition.validators,
    };
    paged(components, request, |name, one| show(api, sort, name, one))
}

pub(super) fn create(state: &mut State, request: &Request) -> Answer {
    let (api, sort) = (find_mut(state, request)?, sort(request));
    let name = request.optional("name");
    let name = name.ok_or_else(|| bad_request(format!("{sort:?} name is required")))?;
    let components = api.edit().components(sort);
    if components.contains_key(name) {
        return Err(match sort {
            Sort::Model => conflict("Model name already exists for this REST API"),
            Sort::Authorizer => bad_request(format!(
                "Authorizer name must be unique. Authorizer {name} already exists in this RestApi."
            )),
            _ => Error::not_implemented("two validators of one name"),
        });
    }
    components.insert(name.to_owned(), request.body.clone());
    api.assign_ids(request);
    Ok(show(api, sort, name, &request.body))
}

pub(super) fn update(state: &mut State, request: &Request) -> Answer {
    let (api, sort) = (find_mut(state, request)?, sort(request));
    let name = named(api, request)?;
    let component = api.edit().components(sort).entry(name.clone()).or_default();
    for patch in patches(request) {
        if patch.path == "/name" {
            return Err(patch.unsupported());
        }
        patch.apply(component)?;
    }
    let component = component.clone();
    Ok(show(api, sort, &name, &component))
}

pub(super) fn delete(state: &mut State, request: &Request) -> Answer {
    let (api, sort) = (find_mut(state, request)?, sort(request));
    let name = named(api, request)?;
    let routes = api.definition.routes();
    let in_use = routes.values().any(|method| match sort {
        Sort::Authorizer => method.authorizer.as_ref() == Some(&name),
        Sort::Validator => method.validator.as_ref() == Some(&name),
        _ => false,
    });
    if in_use {
        return Err(conflict(format!(
            "Cannot delete '{name}', is referenced in a method"
        )));
    }
    api.edit().components(sort).remove(&name);
    api.assign_ids(request);
    Ok(Value::Null)
}

/// This list has no pages. AWS adds its built-in responses, of which these two stand for all.
pub(super) fn gateway_responses(state: &State, request: &Request) -> Answer {
    let mut responses = find(state, request)?.definition.gateway_responses.clone();
    for kind in ["DEFAULT_4XX", "DEFAULT_5XX"] {
        responses
            .entry(kind.to_owned())
            .or_insert_with(|| json!({"responseType": kind, "defaultResponse": true}));
    }
    Ok(json!({"item": responses.into_values().collect::<Value>()}))
}

pub(super) fn put_gateway_response(state: &mut State, request: &Request) -> Answer {
    let kind = request.text("responseType");
    let mut response = templates::stored(request.body.clone());
    response["responseType"] = kind.into();
    response["defaultResponse"] = false.into();
    let responses = &mut find_mut(state, request)?.edit().gateway_responses;
    responses.insert(kind.to_owned(), response.clone());
    Ok(response)
}

pub(super) fn delete_gateway_response(state: &mut State, request: &Request) -> Answer {
    let responses = &mut find_mut(state, request)?.edit().gateway_responses;
    let gone = responses.remove(request.text("responseType"));
    gone.map(|_| Value::Null)
        .ok_or_else(|| not_found("Gateway response type"))
}
