//! The IoT calls.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Policy, Version};
use crate::request::{Request, epoch, page, short_id, tag_list};
use crate::service::{Answer, Error, Operation, read, write};
use crate::{ACCOUNT, State};

const MAX_VERSIONS: usize = 5;
/// In characters, white space not counted.
const MAX_DOCUMENT: usize = 2048;
const MAX_PAGE: u64 = 250;

#[rustfmt::skip]
pub(super) static ALL: &[Operation] = &[
    read("ListPolicies", "GET /policies", list_policies),
    read("GetPolicy", "GET /policies/{policyName}", get_policy),
    read("ListPolicyVersions", "GET /policies/{policyName}/version", list_versions),
    read("GetPolicyVersion", "GET /policies/{policyName}/version/{policyVersionId}", get_version),
    read("ListTagsForResource", "GET /tags", list_tags),
    write("CreatePolicy", "POST /policies/{policyName}", 200, create_policy),
    write("DeletePolicy", "DELETE /policies/{policyName}", 200, delete_policy),
    write("CreatePolicyVersion", "POST /policies/{policyName}/version", 200, create_version),
    write("DeletePolicyVersion", "DELETE /policies/{policyName}/version/{policyVersionId}", 200, delete_version),
    write("SetDefaultPolicyVersion", "PATCH /policies/{policyName}/version/{policyVersionId}", 200, set_default),
    write("TagResource", "POST /tags", 200, tag),
    write("UntagResource", "POST /untag", 200, untag),
];

pub(super) fn name(request: &Request) -> &str {
    let from_arn = || {
        request
            .text("resourceArn")
            .split_once(":policy/")
            .unwrap_or_default()
            .1
    };
    request.optional("policyName").unwrap_or_else(from_arn)
}

fn arn(request: &Request, name: &str) -> String {
    format!("arn:aws:iot:{}:{ACCOUNT}:policy/{name}", request.region)
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new(400, "InvalidRequestException", message)
}

fn not_found(what: &str) -> Error {
    Error::new(
        404,
        "ResourceNotFoundException",
        format!("{what} not found"),
    )
}

fn valid_name(request: &Request) -> Result<&str, Error> {
    let name = name(request);
    let allowed = |c: char| c.is_ascii_alphanumeric() || "_+=,.@-".contains(c);
    if !(1..=128).contains(&name.len()) || !name.chars().all(allowed) {
        return Err(invalid(
            r"Value at 'policyName' failed to satisfy constraint: [\w+=,.@-]{1,128}",
        ));
    }
    Ok(name)
}

fn find<'a>(state: &'a State, request: &Request) -> Result<&'a Policy, Error> {
    state
        .policies
        .get(valid_name(request)?)
        .map(Arc::as_ref)
        .ok_or_else(|| not_found("Policy"))
}

fn find_mut<'a>(state: &'a mut State, request: &Request) -> Result<&'a mut Policy, Error> {
    state
        .policies
        .get_mut(valid_name(request)?)
        .map(Arc::make_mut)
        .ok_or_else(|| not_found("Policy"))
}

fn find_version<'a>(policy: &'a Policy, request: &Request) -> Result<(u64, &'a Version), Error> {
    let number = request
        .text("policyVersionId")
        .parse()
        .map_err(|_| invalid("Value at 'policyVersionId' failed to satisfy constraint: [0-9]+"))?;
    Ok((
        number,
        policy
            .versions
            .get(&number)
            .ok_or_else(|| not_found("Policy version"))?,
    ))
}

fn new_version(request: &Request) -> Result<Version, Error> {
    let document = request.text("policyDocument");
    if !document.parse::<Value>().is_ok_and(|json| json.is_object()) {
        return Err(Error::new(
            400,
            "MalformedPolicyException",
            "Policy document is malformed",
        ));
    }
    if document.chars().filter(|c| !c.is_whitespace()).count() > MAX_DOCUMENT {
        return Err(invalid(format!(
            "Policy cannot be created - size exceeds hard limit ({MAX_DOCUMENT})"
        )));
    }
    Ok(Version {
        document: document.to_owned(),
        created: request.now,
    })
}

fn shown_date(policy: &Policy, created: Timestamp, request: &Request) -> f64 {
    epoch(if request.quirks.equal_iot_dates {
        policy.created
    } else {
        created
    })
}

fn create_policy(state: &mut State, request: &Request) -> Answer {
    let name = valid_name(request)?;
    let version = new_version(request)?;
    if state.policies.contains_key(name) {
        let message = format!("Policy cannot be created - name already exists (name={name})");
        return Err(Error::new(409, "ResourceAlreadyExistsException", message));
    }
    let answer = json!({"policyName": name, "policyArn": arn(request, name), "policyDocument": version.document, "policyVersionId": "1"});
    let policy = Policy {
        name: name.to_owned(),
        created: request.now,
        default_version: 1,
        versions: [(1, version)].into(),
        last_number: 1,
        tags: request.tag_list("tags"),
    };
    state.policies.insert(name.to_owned(), Arc::new(policy));
    Ok(answer)
}

fn get_policy(state: &State, request: &Request) -> Answer {
    let policy = find(state, request)?;
    let modified = policy
        .versions
        .get(&policy.default_version)
        .map(|version| version.created);
    Ok(json!({
        "policyName": policy.name,
        "policyArn": arn(request, &policy.name),
        "policyDocument": policy.default_document(),
        "defaultVersionId": policy.default_version.to_string(),
        "creationDate": epoch(policy.created),
        "lastModifiedDate": modified.map(|time| shown_date(policy, time, request)),
    }))
}

fn delete_policy(state: &mut State, request: &Request) -> Answer {
    if find(state, request)?.versions.len() > 1 {
        let message =
            "Cannot delete the policy because it has one or more policy versions attached to it";
        return Err(Error::new(409, "DeleteConflictException", message));
    }
    state.policies.remove(name(request));
    Ok(Value::Null)
}

fn list_policies(state: &State, request: &Request) -> Answer {
    let size = request.get("pageSize").as_u64().unwrap_or(MAX_PAGE);
    if !(1..=MAX_PAGE).contains(&size) {
        return Err(invalid(format!(
            "Value at 'pageSize' must be between 1 and {MAX_PAGE}"
        )));
    }
    let show = |name: &str, _| json!({"policyName": name, "policyArn": arn(request, name)});
    let (policies, next) = page(&state.policies, request.text("marker"), size, show);
    Ok(json!({"policies": policies, "nextMarker": next}))
}

fn create_version(state: &mut State, request: &Request) -> Answer {
    let policy = find_mut(state, request)?;
    let version = new_version(request)?;
    if policy.versions.len() >= MAX_VERSIONS {
        let message = format!(
            "The policy {} already has the maximum number of versions ({MAX_VERSIONS})",
            policy.name
        );
        return Err(Error::new(409, "VersionsLimitExceededException", message));
    }
    policy.last_number += 1;
    policy.versions.insert(policy.last_number, version);
    let is_default = request.get("setAsDefault") == true;
    if is_default {
        policy.default_version = policy.last_number;
    }
    Ok(json!({
        "policyArn": arn(request, &policy.name),
        "policyDocument": request.text("policyDocument"),
        "policyVersionId": policy.last_number.to_string(),
        "isDefaultVersion": is_default,
    }))
}

fn get_version(state: &State, request: &Request) -> Answer {
    let policy = find(state, request)?;
    let (number, version) = find_version(policy, request)?;
    let date = shown_date(policy, version.created, request);
    Ok(json!({
        "policyName": policy.name,
        "policyArn": arn(request, &policy.name),
        "policyDocument": version.document,
        "policyVersionId": number.to_string(),
        "isDefaultVersion": number == policy.default_version,
        "creationDate": date,
        "lastModifiedDate": date,
    }))
}

fn list_versions(state: &State, request: &Request) -> Answer {
    let policy = find(state, request)?;
    let mut versions: Vec<_> = policy.versions.iter().collect();
    // AWS promises no order, so give another each time.
    versions.sort_by_cached_key(|(number, _)| short_id(&format!("{} {number}", request.serial), 4));
    let show = |(number, version): (&u64, &Version)| {
        json!({
            "versionId": number.to_string(),
            "isDefaultVersion": *number == policy.default_version,
            "createDate": shown_date(policy, version.created, request),
        })
    };
    Ok(json!({"policyVersions": versions.into_iter().map(show).collect::<Value>()}))
}

fn delete_version(state: &mut State, request: &Request) -> Answer {
    let policy = find_mut(state, request)?;
    let (number, _) = find_version(policy, request)?;
    if number == policy.default_version {
        let message = "Cannot delete the default version of a policy";
        return Err(if request.quirks.iot_delete_conflict {
            Error::new(409, "DeleteConflictException", message)
        } else {
            invalid(message)
        });
    }
    policy.versions.remove(&number);
    Ok(Value::Null)
}

fn set_default(state: &mut State, request: &Request) -> Answer {
    let policy = find_mut(state, request)?;
    policy.default_version = find_version(policy, request)?.0;
    Ok(Value::Null)
}

fn list_tags(state: &State, request: &Request) -> Answer {
    Ok(json!({"tags": tag_list(&find(state, request)?.tags)}))
}

fn tag(state: &mut State, request: &Request) -> Answer {
    find_mut(state, request)?
        .tags
        .extend(request.tag_list("tags"));
    Ok(Value::Null)
}

fn untag(state: &mut State, request: &Request) -> Answer {
    find_mut(state, request)?
        .tags
        .retain(|key, _| !request.list("tagKeys").any(|gone| gone == key));
    Ok(Value::Null)
}
