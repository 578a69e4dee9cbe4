//! Calls on an API's tree of paths.

use serde_json::{Value, json};

use super::model::{Sort, split_path};
use super::{RestApi, bad_request, conflict, find, find_mut, methods, not_found, paged};
use crate::State;
use crate::request::Request;
use crate::service::{Answer, Error};

pub(super) fn path_of(api: &RestApi, id: &str) -> Result<String, Error> {
    let path = api.name_of(Sort::Resource, id);
    path.ok_or_else(|| not_found("Resource"))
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

pub(super) fn list(state: &State, request: &Request) -> Answer {
    let api = find(state, request)?;
    let embed = request.list("embed").any(|what| what == "methods");
    let imported = request.now >= api.importing_until;
    paged(&api.definition.paths, request, |path, methods| {
        let mut shown = show(api, path);
        for (verb, method) in methods {
            let shown = &mut shown["resourceMethods"][verb];
            if !embed {
                *shown = json!({});
                continue;
            }
            *shown = methods::show(api, verb, method);
            if let Some(mut integration) = method.integration.clone().filter(|_| imported) {
                if integration["cacheNamespace"].is_null() {
                    integration["cacheNamespace"] = api.resource_id(path).into();
                }
                shown["methodIntegration"] = integration;
            }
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
    api.assign_ids(request);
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
    api.assign_ids(request);
    Ok(Value::Null)
}
