//! The Lambda calls.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Alias, Function, Version, function_name, per_version};
use crate::request::{Request, members, page, short_id, string_map};
use crate::service::{Answer, Error, Operation, read, write};
use crate::{ACCOUNT, State};

const PAGE: usize = 50;
const NEWEST_RUNTIME: &str = "arn:aws:lambda:eu-west-1::runtime:newest";

#[rustfmt::skip]
pub(super) static ALL: &[Operation] = &[
    read("ListFunctions", "GET /2015-03-31/functions", list),
    write("CreateFunction", "POST /2015-03-31/functions", 201, create),
    write("DeleteFunction", "DELETE /2015-03-31/functions/{FunctionName}", 204, delete),
    read("GetFunctionConfiguration", "GET /2015-03-31/functions/{FunctionName}/configuration", get),
    write("UpdateFunctionConfiguration", "PUT /2015-03-31/functions/{FunctionName}/configuration", 200, update),
    write("UpdateFunctionCode", "PUT /2015-03-31/functions/{FunctionName}/code", 200, update),
    write("PublishVersion", "POST /2015-03-31/functions/{FunctionName}/versions", 201, publish_version),
    read("ListVersionsByFunction", "GET /2015-03-31/functions/{FunctionName}/versions", list_versions),
    read("ListAliases", "GET /2015-03-31/functions/{FunctionName}/aliases", list_aliases),
    write("CreateAlias", "POST /2015-03-31/functions/{FunctionName}/aliases", 201, set_alias),
    write("UpdateAlias", "PUT /2015-03-31/functions/{FunctionName}/aliases/{Name}", 200, set_alias),
    write("DeleteAlias", "DELETE /2015-03-31/functions/{FunctionName}/aliases/{Name}", 204, delete_alias),
    read("ListProvisionedConcurrencyConfigs", "GET /2019-09-30/functions/{FunctionName}/provisioned-concurrency", per_version::list_provisioned),
    write("PutProvisionedConcurrencyConfig", "PUT /2019-09-30/functions/{FunctionName}/provisioned-concurrency", 202, per_version::provision),
    read("GetRuntimeManagementConfig", "GET /2021-07-20/functions/{FunctionName}/runtime-management-config", per_version::runtime),
    write("PutRuntimeManagementConfig", "PUT /2021-07-20/functions/{FunctionName}/runtime-management-config", 200, per_version::pin_runtime),
    read("ListTags", "GET /2017-03-31/tags/{Resource}", list_tags),
    write("TagResource", "POST /2017-03-31/tags/{Resource}", 204, tag),
];

pub(super) fn not_found(what: &str) -> Error {
    Error::new(
        404,
        "ResourceNotFoundException",
        format!("{what} not found"),
    )
}

fn conflict(message: &str) -> Error {
    Error::new(409, "ResourceConflictException", message)
}

fn invalid(message: &str) -> Error {
    Error::new(400, "InvalidParameterValueException", message)
}

pub(super) fn find<'a>(state: &'a State, request: &Request) -> Result<&'a Function, Error> {
    let function = state.functions.get(function_name(request));
    function
        .map(AsRef::as_ref)
        .filter(|it| !it.is_deleted)
        .ok_or_else(|| not_found("Function"))
}

pub(super) fn edit<'a>(state: &'a mut State, request: &Request) -> Result<&'a mut Function, Error> {
    let function = state.functions.get_mut(function_name(request));
    function
        .filter(|it| !it.is_deleted)
        .map(Arc::make_mut)
        .ok_or_else(|| not_found("Function"))
}

fn check_revision(request: &Request, revision: &str) -> Result<(), Error> {
    if request
        .optional("RevisionId")
        .is_none_or(|given| given == revision)
    {
        return Ok(());
    }
    let message = "The Revision Id provided does not match the latest Revision Id.";
    Err(Error::new(412, "PreconditionFailedException", message))
}

/// `$LATEST`, if it can be changed or published now.
fn at_rest<'a>(state: &'a mut State, request: &Request) -> Result<&'a mut Function, Error> {
    let function = edit(state, request)?;
    if request.now < function.latest.ready {
        return Err(conflict(
            "The operation cannot be performed at this time. An update is in progress.",
        ));
    }
    check_revision(request, &function.latest.revision)?;
    Ok(function)
}

pub(super) fn arn(request: &Request, name: &str) -> String {
    format!(
        "arn:aws:lambda:{}:{ACCOUNT}:function:{name}",
        request.region
    )
}

fn shown(request: &Request, name: &str, qualifier: &str, version: &Version) -> Value {
    let is_busy = request.now < version.ready;
    let (state, status) = match qualifier {
        "$LATEST" if is_busy => ("Active", "InProgress"),
        "$LATEST" if version.has_failed => ("Active", "Failed"),
        _ if is_busy => ("Pending", "Successful"),
        _ if version.has_failed => ("Failed", "Successful"),
        _ if version.is_inactive => ("Inactive", "Successful"),
        _ => ("Active", "Successful"),
    };
    let mut shown = json!({
        "FunctionName": name, "FunctionArn": arn(request, name), "Version": qualifier,
        "Description": version.description, "RevisionId": version.revision,
        "LastModified": version.modified.strftime("%Y-%m-%dT%H:%M:%S.000+0000").to_string(),
        "State": state, "LastUpdateStatus": status,
    });
    let runtime = version.pinned_runtime.as_deref();
    shown["RuntimeVersionConfig"]["RuntimeVersionArn"] = runtime.unwrap_or(NEWEST_RUNTIME).into();
    for (field, value) in &version.settings {
        shown[field] = value.clone();
    }
    if request.quirks.hidden_variables && !shown["Environment"].is_null() {
        shown["Environment"] = json!({"Error": {"ErrorCode": "AccessDeniedException", "Message": "Lambda was unable to decrypt the variables"}});
    }
    shown
}

fn list(state: &State, request: &Request) -> Answer {
    let all = state.functions.iter().filter(|(_, it)| !it.is_deleted);
    let (functions, next) = page(all, request.text("Marker"), PAGE as u64, |name, it| {
        shown(request, name, "$LATEST", &it.latest)
    });
    Ok(json!({"Functions": functions, "NextMarker": next}))
}

/// Applies a request's code and settings to `$LATEST`, and publishes it if the request says so.
fn change(function: &mut Function, request: &Request) -> Answer {
    let mut settings = function.latest.settings.clone();
    for (field, value) in members(&request.body) {
        let (field, value) = match field.as_str() {
            "FunctionName" | "Description" | "Publish" | "RevisionId" | "Tags" => continue,
            "Code" | "ZipFile" => (
                "CodeSha256",
                short_id(
                    value
                        .as_str()
                        .or(value["ZipFile"].as_str())
                        .unwrap_or_default(),
                    32,
                )
                .into(),
            ),
            "Layers" => (
                "Layers",
                request
                    .list("Layers")
                    .map(|arn| json!({"Arn": arn, "CodeSize": 1}))
                    .collect(),
            ),
            "Timeout" if value.as_u64() > Some(900) => {
                return Err(invalid("Timeout must be 900 or less"));
            }
            field => (field, value.clone()),
        };
        settings.insert(field.into(), value);
    }
    let latest = &mut function.latest;
    latest.has_failed = request.quirks.function_updates_fail;
    // An update that fails later leaves the function as it was.
    if !latest.has_failed {
        function.published = function.published.filter(|_| settings == latest.settings);
        latest.settings = settings;
    }
    if let Some(description) = request.optional("Description") {
        latest.description = description.into();
    }
    (latest.modified, latest.revision) = (request.now, request.uuid(4));
    latest.ready = request.now + request.quirks.function_update_takes;
    match request.body["Publish"] == true {
        true => publish(function, request, None),
        false => Ok(shown(
            request,
            function_name(request),
            "$LATEST",
            &function.latest,
        )),
    }
}

fn create(state: &mut State, request: &Request) -> Answer {
    if find(state, request).is_ok() {
        return Err(conflict("Function already exist"));
    }
    let function = state
        .functions
        .entry(function_name(request).into())
        .or_default();
    *function = Arc::new(Function {
        last_number: function.last_number,
        tags: string_map(request.get("Tags")),
        ..Function::default()
    });
    change(Arc::make_mut(function), request)
}

fn update(state: &mut State, request: &Request) -> Answer {
    change(at_rest(state, request)?, request)
}

fn delete(state: &mut State, request: &Request) -> Answer {
    let function = edit(state, request)?;
    let Some(version) = request.optional("Qualifier") else {
        function.is_deleted = true;
        return Ok(Value::Null);
    };
    let has_it = |alias: &Alias| alias.version == version || alias.weights.contains_key(version);
    if function.aliases.values().any(has_it) {
        return Err(conflict(
            "Unable to delete version because aliases reference it",
        ));
    }
    function
        .versions
        .retain(|number, _| number.to_string() != version);
    Ok(Value::Null)
}

fn get(state: &State, request: &Request) -> Answer {
    let function = find(state, request)?;
    let asked = request.optional("Qualifier").unwrap_or("$LATEST");
    let qualifier = function
        .aliases
        .get(asked)
        .map_or(asked, |alias| &alias.version);
    let version = function
        .version(qualifier)
        .ok_or_else(|| not_found("Version"))?;
    Ok(shown(request, function_name(request), qualifier, version))
}

/// A function that has not changed since its last version gets no new one.
fn publish(function: &mut Function, request: &Request, description: Option<&str>) -> Answer {
    let number = function
        .published
        .filter(|it| function.versions.contains_key(it));
    let number = number.unwrap_or(function.last_number + 1);
    let latest = &mut function.latest;
    let version = function.versions.entry(number).or_insert_with(|| Version {
        settings: latest.settings.clone(),
        description: description.unwrap_or(&latest.description).into(),
        modified: if request.quirks.versions_dated_at_publish {
            request.now
        } else {
            latest.modified
        },
        revision: request.uuid(5),
        ready: request.now + request.quirks.version_takes,
        has_failed: request.quirks.function_updates_fail,
        ..Version::default()
    });
    (function.last_number, function.published) = (number, Some(number));
    latest.revision = request.uuid(6);
    Ok(shown(
        request,
        function_name(request),
        &number.to_string(),
        version,
    ))
}

fn publish_version(state: &mut State, request: &Request) -> Answer {
    let function = at_rest(state, request)?;
    if request.quirks.code_storage_is_full {
        return Err(Error::new(
            400,
            "CodeStorageExceededException",
            "Code storage limit exceeded.",
        ));
    }
    publish(function, request, request.optional("Description"))
}

fn list_versions(state: &State, request: &Request) -> Answer {
    let function = find(state, request)?;
    let from = request.text("Marker").parse().unwrap_or(0);
    let all = [(&0, &function.latest)]
        .into_iter()
        .chain(&function.versions);
    let mut rest = all.filter(|(number, _)| **number >= from);
    let versions = Vec::from_iter(rest.by_ref().take(PAGE).map(|(number, version)| {
        let qualifier = if *number == 0 {
            "$LATEST".into()
        } else {
            number.to_string()
        };
        shown(request, function_name(request), &qualifier, version)
    }));
    Ok(
        json!({"Versions": versions, "NextMarker": rest.next().map(|(number, _)| number.to_string())}),
    )
}

fn shown_alias(request: &Request, name: &str, alias: &Alias) -> Value {
    let routing =
        (!alias.weights.is_empty()).then(|| json!({"AdditionalVersionWeights": alias.weights}));
    json!({
        "AliasArn": format!("{}:{name}", arn(request, function_name(request))), "Name": name,
        "FunctionVersion": alias.version, "RoutingConfig": routing, "RevisionId": alias.revision,
    })
}

fn list_aliases(state: &State, request: &Request) -> Answer {
    let all = &find(state, request)?.aliases;
    let (aliases, next) = page(all, request.text("Marker"), PAGE as u64, |name, it| {
        shown_alias(request, name, it)
    });
    Ok(json!({"Aliases": aliases, "NextMarker": next}))
}

/// An update keeps what it does not name, the weights included.
fn set_alias(state: &mut State, request: &Request) -> Answer {
    let (function, name) = (edit(state, request)?, request.text("Name"));
    let old = match (request.operation, function.aliases.get(name)) {
        ("CreateAlias", Some(_)) => return Err(conflict("Alias already exists")),
        ("UpdateAlias", None) => return Err(not_found("Alias")),
        (_, old) => old,
    };
    check_revision(request, old.map_or("", |old| &old.revision))?;
    let version = request
        .optional("FunctionVersion")
        .or(old.map(|old| &*old.version));
    let weights = match request.get("RoutingConfig") {
        Value::Null => old.map(|old| old.weights.clone()),
        routing => routing["AdditionalVersionWeights"].as_object().cloned(),
    };
    let alias = Alias {
        version: version.unwrap_or_default().into(),
        weights: weights.unwrap_or_default(),
        revision: request.uuid(4),
    };
    if alias.weights.contains_key(&alias.version) {
        return Err(invalid(
            "Invalid function version. The routing configuration has the alias's own.",
        ));
    }
    for qualifier in alias.weights.keys().chain([&alias.version]) {
        function
            .version(qualifier)
            .ok_or_else(|| not_found("Version"))?;
    }
    let answer = shown_alias(request, name, &alias);
    function.aliases.insert(name.into(), alias);
    Ok(answer)
}

fn delete_alias(state: &mut State, request: &Request) -> Answer {
    edit(state, request)?.aliases.remove(request.text("Name"));
    Ok(Value::Null)
}

fn list_tags(state: &State, request: &Request) -> Answer {
    Ok(json!({"Tags": find(state, request)?.tags}))
}

fn tag(state: &mut State, request: &Request) -> Answer {
    edit(state, request)?
        .tags
        .extend(string_map(request.get("Tags")));
    Ok(Value::Null)
}
