//! Calls on a REST API as a whole.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::patch::{Patch, is_unset, patches};
use super::{
    Definition, RestApi, api_id, bad_request, find, find_mut, not_found, openapi, paged, policy,
};
use crate::request::{Request, string_map};
use crate::service::{Answer, Error};
use crate::{State, Tags};

const SETTINGS: [&str; 7] = [
    "apiKeySource",
    "binaryMediaTypes",
    "disableExecuteApiEndpoint",
    "endpointAccessMode",
    "endpointConfiguration",
    "minimumCompressionSize",
    "securityPolicy",
];

fn show(api: &RestApi) -> Value {
    let mut shown = json!({
        "id": api.id,
        "name": api.name,
        "description": api.description,
        "createdDate": api.created.as_second(),
        "rootResourceId": api.resource_id("/"),
        "policy": api.definition.policy.as_ref().map(policy::escape),
        "tags": (!api.tags.is_empty()).then_some(&api.tags),
    });
    for (name, value) in &api.definition.settings {
        shown[name] = value.clone();
    }
    shown
}

fn empty_definition(endpoint_types: &Value) -> Definition {
    let mut definition = Definition::default();
    definition.add_path("/");
    definition.endpoint_configuration()["types"] = endpoint_types.clone();
    definition
        .settings
        .insert("apiKeySource".into(), "HEADER".into());
    definition
        .settings
        .insert("disableExecuteApiEndpoint".into(), false.into());
    definition
}

fn empty_api(request: &Request, endpoint_type: Option<&str>) -> RestApi {
    RestApi {
        id: api_id(request),
        name: String::new(),
        description: None,
        created: request.now,
        tags: Tags::new(),
        definition: Arc::new(empty_definition(&json!([endpoint_type.unwrap_or("EDGE")]))),
        importing_until: request.now,
        deployments: BTreeMap::new(),
        stages: BTreeMap::new(),
        ids: BTreeMap::new(),
    }
}

fn add(state: &mut State, mut api: RestApi, request: &Request) -> Value {
    api.assign_ids(request);
    let shown = show(&api);
    state.apis.insert(api.id.clone(), Arc::new(api));
    shown
}

pub(super) fn create(state: &mut State, request: &Request) -> Answer {
    let mut api = empty_api(request, None);
    api.name = request
        .optional("name")
        .ok_or_else(|| bad_request("Name is required"))?
        .to_owned();
    api.description = request.optional("description").map(str::to_owned);
    api.tags = string_map(request.get("tags"));
    api.edit().policy = policy::parse(request.text("policy"), request)?;
    for name in SETTINGS {
        if let Some(value) = request.body.get(name) {
            api.edit().settings.insert(name.into(), value.clone());
        }
    }
    Ok(add(state, api, request))
}

pub(super) fn import(state: &mut State, request: &Request) -> Answer {
    let mut api = empty_api(
        request,
        request
            .url
            .get("endpointConfigurationTypes")
            .and_then(Value::as_str),
    );
    let (document, warnings) = openapi::parse(request)?;
    overwrite(&mut api, &document, request)?;
    let mut shown = add(state, api, request);
    shown["warnings"] = warnings;
    Ok(shown)
}

pub(super) fn put(state: &mut State, request: &Request) -> Answer {
    let api = find_mut(state, request)?;
    let (document, warnings) = openapi::parse(request)?;
    if request.text("mode") == "overwrite" {
        overwrite(api, &document, request)?;
    } else {
        openapi::merge(api, &document, request)?;
    }
    api.assign_ids(request);
    api.importing_until = request
        .now
        .checked_add(request.quirks.import_takes)
        .unwrap_or(Timestamp::MAX);
    let mut shown = show(api);
    shown["warnings"] = warnings;
    Ok(shown)
}

/// Whatever the document lacks is lost, the policy and the VPC endpoints included. The endpoint's
/// type, security policy and access mode stay.
fn overwrite(api: &mut RestApi, document: &Value, request: &Request) -> Result<(), Error> {
    let mut definition = empty_definition(&api.edit().endpoint_configuration()["types"]);
    for name in ["endpointAccessMode", "securityPolicy"] {
        definition
            .settings
            .extend(api.edit().settings.remove_entry(name));
    }
    api.definition = Arc::new(definition);
    if request.quirks.import_renews_ids {
        api.ids.retain(|(_, name), _| name == "/");
    }
    if let Some(title) = document["info"]["title"].as_str() {
        title.clone_into(&mut api.name);
    }
    api.description = document["info"]["description"].as_str().map(str::to_owned);
    openapi::merge(api, document, request)
}

pub(super) fn update(state: &mut State, request: &Request) -> Answer {
    let api = find_mut(state, request)?;
    for patch in patches(request) {
        apply(api, &patch, request)?;
    }
    let definition = api.edit();
    if let Some(endpoint) = definition.endpoint_configuration().as_object_mut() {
        endpoint.retain(|_, member| !is_unset(member));
    }
    definition.settings.retain(|_, value| !is_unset(value));
    Ok(show(api))
}

fn apply(api: &mut RestApi, patch: &Patch, request: &Request) -> Result<(), Error> {
    let mut set = |value: Option<Value>| {
        let name = patch.path.trim_start_matches('/');
        match value {
            Some(value) => api.edit().settings.insert(name.into(), value),
            None => api.edit().settings.remove(name),
        };
    };
    match (patch.op, patch.path) {
        ("replace", "/apiKeySource" | "/endpointAccessMode" | "/securityPolicy") => {
            set(Some(patch.value.into()))
        }
        ("replace", "/disableExecuteApiEndpoint") => {
            set(Some(patch.value.eq_ignore_ascii_case("true").into()))
        }
        ("replace", "/minimumCompressionSize") => {
            set(patch.value.parse::<u32>().ok().map(Value::from))
        }
        ("replace", "/name") => api.name = patch.value.to_owned(),
        ("replace", "/description") => api.description = Some(patch.value.to_owned()),
        ("replace", "/policy") => api.edit().policy = policy::parse(patch.value, request)?,
        ("replace", path) if path.starts_with("/endpointConfiguration/types/") => {
            api.edit().endpoint_configuration()["types"] = json!([patch.value])
        }
        ("add" | "remove", "/endpointConfiguration/vpcEndpointIds") => {
            let endpoint = api.edit().endpoint_configuration();
            patch.edit_list(&mut endpoint["vpcEndpointIds"], patch.value);
        }
        ("add" | "remove", path) => {
            let media_type = path
                .strip_prefix("/binaryMediaTypes/")
                .ok_or_else(|| patch.unsupported())?
                .replace("~1", "/");
            let types = api.edit().settings.entry("binaryMediaTypes");
            patch.edit_list(types.or_insert(Value::Null), &media_type);
        }
        _ => return Err(patch.unsupported()),
    }
    Ok(())
}

pub(super) fn delete(state: &mut State, request: &Request) -> Answer {
    find(state, request)?;
    state.apis.remove(&api_id(request));
    Ok(Value::Null)
}

pub(super) fn get(state: &State, request: &Request) -> Answer {
    find(state, request).map(show)
}

pub(super) fn list(state: &State, request: &Request) -> Answer {
    paged(&state.apis, request, |_, api| show(api))
}

/// The tags of the API or the stage that the ARN names.
fn tags<'a>(state: &'a mut State, request: &Request) -> Result<&'a mut Tags, Error> {
    let api = find_mut(state, request)?;
    let Some((_, name)) = request.text("resourceArn").split_once("/stages/") else {
        return Ok(&mut api.tags);
    };
    let stage = api.stages.get_mut(name).ok_or_else(|| not_found("stage"))?;
    if request.quirks.tagging_updates_stage {
        stage.last_updated = request.now;
    }
    Ok(&mut stage.tags)
}

pub(super) fn tag(state: &mut State, request: &Request) -> Answer {
    tags(state, request)?.extend(string_map(request.get("tags")));
    Ok(Value::Null)
}

pub(super) fn untag(state: &mut State, request: &Request) -> Answer {
    tags(state, request)?.retain(|key, _| !request.list("tagKeys").any(|gone| gone == key));
    Ok(Value::Null)
}
