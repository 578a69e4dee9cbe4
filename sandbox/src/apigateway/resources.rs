//! Calls on the parts of an API's definition.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::model::split_path;
use super::{Method, RestApi, bad_request, conflict, find, find_mut, not_found, paged};
use crate::State;
use crate::request::Request;
use crate::service::{Answer, Error};

fn path_of(api: &RestApi, id: &str) -> Result<String, Error> {
    api.definition
        .paths
        .keys()
        .find(|path| api.resource_id(path) == id)
        .cloned()
        .ok_or_else(|| not_found("Resource"))
}

fn methods<'a>(
    state: &'a mut State,
    request: &Request,
) -> Result<&'a mut BTreeMap<String, Method>, Error> {
    let api = find_mut(state, request)?;
    let path = path_of(api, request.text("resourceId"))?;
    Ok(api.edit().add_path(&path))
}

fn show(api: &RestApi, path: &str) -> Value {
    let parent = split_path(path);
    json!({
        "id": api.resource_id(path),
        "path": path,
        "parentId": parent.map(|(parent, _)| api.resource_id(parent)),
        "pathPart": parent.map(|(_, part)| part),
    })
}

fn show_method(verb: &str, method: &Method, with_integration: bool) -> Value {
    let mut shown = Value::Object(method.details.clone());
    shown["httpMethod"] = verb.into();
    shown["authorizationType"] = method.authorization_type.as_str().into();
    shown["authorizerId"] = method.authorizer_id.as_deref().into();
    shown["apiKeyRequired"] = method.api_key_required.into();
    if with_integration {
        shown["methodIntegration"] = method.integration.clone().into();
    }
    shown
}

pub(super) fn list(state: &State, request: &Request) -> Answer {
    let api = find(state, request)?;
    let embed = request.list("embed").any(|what| what == "methods");
    let imported = request.now >= api.importing_until;
    paged(&api.definition.paths, request, |path, methods| {
        let mut shown = show(api, path);
        for (verb, method) in methods {
            shown["resourceMethods"][verb] = if embed {
                show_method(verb, method, imported)
            } else {
                json!({})
            };
        }
        shown
    })
}

pub(super) fn create(state: &mut State, request: &Request) -> Answer {
    let api = find_mut(state, request)?;
    let parent = path_of(api, request.text("parentId"))?;
    let part = request.text("pathPart");
    if part.is_empty() || part.contains('/') {
        return Err(bad_request(
            "Resource's path part only allow a-zA-Z0-9._-: or a valid greedy path variable",
        ));
    }
    let path = format!("{}/{part}", parent.trim_end_matches('/'));
    if api.definition.paths.contains_key(&path) {
        return Err(conflict(format!(
            "Another resource with the same parent already has this name: {part}"
        )));
    }
    api.edit().add_path(&path);
    Ok(show(api, &path))
}

pub(super) fn delete(state: &mut State, request: &Request) -> Answer {
    let api = find_mut(state, request)?;
    let gone = path_of(api, request.text("resourceId"))?;
    if gone == "/" {
        return Err(bad_request("The root resource cannot be deleted"));
    }
    let below = format!("{gone}/");
    api.edit()
        .paths
        .retain(|path, _| *path != gone && !path.starts_with(&below));
    Ok(Value::Null)
}

pub(super) fn put_method(state: &mut State, request: &Request) -> Answer {
    let methods = methods(state, request)?;
    let verb = request.text("httpMethod");
    if methods.contains_key(verb) {
        return Err(conflict("Method already exists for this resource"));
    }
    let mut details: Map<_, _> = request.body.as_object().cloned().unwrap_or_default();
    details.retain(|name, _| {
        !["authorizationType", "authorizerId", "apiKeyRequired"].contains(&name.as_str())
    });
    let method = Method {
        authorization_type: request.text("authorizationType").to_owned(),
        authorizer_id: request.optional("authorizerId").map(str::to_owned),
        api_key_required: request.get("apiKeyRequired") == true,
        details,
        integration: None,
    };
    let shown = show_method(verb, &method, false);
    methods.insert(verb.to_owned(), method);
    Ok(shown)
}

pub(super) fn delete_method(state: &mut State, request: &Request) -> Answer {
    methods(state, request)?
        .remove(request.text("httpMethod"))
        .ok_or_else(|| not_found("Method"))?;
    Ok(Value::Null)
}

pub(super) fn put_integration(state: &mut State, request: &Request) -> Answer {
    let method = methods(state, request)?
        .get_mut(request.text("httpMethod"))
        .ok_or_else(|| not_found("Method"))?;
    request
        .optional("type")
        .ok_or_else(|| bad_request("Invalid integration type specified"))?;
    method.integration = Some(request.body.clone());
    Ok(request.body.clone())
}

pub(super) fn create_authorizer(state: &mut State, request: &Request) -> Answer {
    let api = find_mut(state, request)?;
    let name = request
        .optional("name")
        .ok_or_else(|| bad_request("Authorizer name is required"))?;
    if api
        .definition
        .authorizers
        .values()
        .any(|known| known["name"] == name)
    {
        return Err(bad_request(format!(
            "Authorizer name must be unique. Authorizer {name} already exists in this RestApi."
        )));
    }
    let id = request.new_id(6);
    let mut authorizer = request.body.clone();
    authorizer["id"] = id.as_str().into();
    api.edit().authorizers.insert(id, authorizer.clone());
    Ok(authorizer)
}

pub(super) fn authorizers(state: &State, request: &Request) -> Answer {
    paged(
        &find(state, request)?.definition.authorizers,
        request,
        |_, item| item.clone(),
    )
}

pub(super) fn models(state: &State, request: &Request) -> Answer {
    paged(
        &find(state, request)?.definition.models,
        request,
        |_, item| item.clone(),
    )
}

pub(super) fn validators(state: &State, request: &Request) -> Answer {
    paged(
        &find(state, request)?.definition.validators,
        request,
        |_, item| item.clone(),
    )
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
