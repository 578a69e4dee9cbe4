//! Which changes to an API's definition a call asks for.

use aftercare_rules::text::short_digest;
use aftercare_rules::{Call, Second};
use serde_json::Value;

use crate::change::{Change, DOUBTFUL_OVERWRITE, HIDDEN, MERGE, OVERWRITE, REMOVE, SET};
use crate::fact::Failure;
use crate::parts::{Part, setting};

pub(super) fn changes(call: &Call) -> Vec<Change> {
    let name = call.name.as_str();
    match name {
        "CreateRestApi" | "DeleteRestApi" | "TagResource" | "UntagResource" => Vec::new(),
        "CreateDeployment" | "CreateStage" | "UpdateStage" | "DeleteStage" => Vec::new(),
        "ImportRestApi" if call.error().is_some() => Vec::new(),
        "ImportRestApi" => vec![Change::new(name, OVERWRITE, "")],
        "PutRestApi" => vec![Change::new(name, import_mode(call), "")],
        "UpdateRestApi" => match patches(call) {
            None => vec![Change::new(name, "", HIDDEN)],
            Some(patches) => {
                // The last word on a setting counts.
                let asked = patches.iter().flat_map(patched_settings);
                let asked: std::collections::BTreeMap<_, _> = asked.collect();
                let change = |(part, detail): (Part, _)| Change::new(name, detail, part.name());
                asked.into_iter().map(change).collect()
            }
        },
        _ => {
            let subject = subject(call).unwrap_or_else(|| HIDDEN.into());
            vec![Change::new(name, &detail(call), &subject)]
        }
    }
}

pub(super) fn import_mode(call: &Call) -> &'static str {
    let merges = match call.text("/requestParameters/mode") {
        Some(mode) => mode.eq_ignore_ascii_case("merge"),
        None => {
            call.field("/requestParameters").is_some() && !call.masks("/requestParameters/mode")
        }
    };
    let is_clean = call.field("/responseElements/id").is_some()
        && call.field("/responseElements/warnings/0").is_none()
        && !call.masks("/responseElements/warnings")
        && !call.masks("/responseElements/warnings/0");
    match (merges, is_clean) {
        (true, _) => MERGE,
        (false, true) => OVERWRITE,
        (false, false) => DOUBTFUL_OVERWRITE,
    }
}

pub(super) fn failure(call: &Call, code: &str) -> Failure {
    let was_so = if call.name.starts_with("Delete") {
        code == "NotFound"
    } else {
        // A conflict can also mean that another change is under way.
        let message = call.text("/errorMessage");
        !call.name.starts_with("Update")
            && !call.name.ends_with("RestApi")
            && message.map_or(code == "Conflict", |message| {
                message.contains("already exists") || message.contains("already has")
            })
    };
    Failure {
        second: Second::of(call.time),
        was_so,
        code: code.chars().take(40).collect(),
    }
}

/// The call's body, which CloudTrail puts under a key named after the call.
pub(super) fn input(call: &Call) -> Option<&Value> {
    let (first, rest) = call.name.split_at_checked(1)?;
    let pointer = format!("/requestParameters/{}{rest}Input", first.to_lowercase());
    call.field(&pointer).filter(|input| input.is_object())
}

/// `None` if the event hides them.
pub(super) fn patches(call: &Call) -> Option<&[Value]> {
    match &input(call)?["patchOperations"] {
        Value::Null => Some(&[]),
        patches => patches.as_array().map(Vec::as_slice),
    }
}

fn subject(call: &Call) -> Option<String> {
    let parameter = |key| call.text(&format!("/requestParameters/{key}"));
    let given = |key| input(call)?[key].as_str().filter(|v| !Call::is_mask(v));
    match call.name.as_str() {
        "CreateResource" => Some(format!("{}/{}", parameter("parentId")?, given("pathPart")?)),
        "UpdateResource" | "DeleteResource" => parameter("resourceId").map(Into::into),
        name if name.contains("Method") || name.contains("Integration") => {
            let verb = parameter("httpMethod")?.to_uppercase();
            Some(format!("{} {verb}", parameter("resourceId")?))
        }
        _ => [
            "modelName",
            "authorizerId",
            "requestValidatorId",
            "responseType",
        ]
        .into_iter()
        .find_map(parameter)
        .or_else(|| given("name"))
        .or_else(|| call.text("/responseElements/id"))
        .map(Into::into),
    }
}

/// Tells apart calls of one name and subject that do not repeat each other.
fn detail(call: &Call) -> String {
    let paths = patches(call).into_iter().flatten();
    let mut words: Vec<_> = paths.filter_map(|patch| patch["path"].as_str()).collect();
    words.extend(call.text("/requestParameters/statusCode"));
    words.sort_unstable();
    if words.is_empty() {
        return String::new();
    }
    short_digest(&words.join(" "))[..6].into()
}

/// The settings that need a deployment which a patch sets or removes.
fn patched_settings(patch: &Value) -> Vec<(Part, &'static str)> {
    let text = |key: &str| patch[key].as_str().unwrap_or_default();
    let (op, value) = (text("op"), text("value"));
    let asks = |is_default: bool| match op == "remove" || is_default {
        true => REMOVE,
        false => SET,
    };
    let single = |name, default: &str| {
        let is_default = value.eq_ignore_ascii_case(default);
        vec![(Part::setting(name), asks(is_default))]
    };
    let media_type = |name: &str| Part::member(setting::MEDIA_TYPES, &name.replace("~1", "/"));
    match text("path").split('/').skip(1).collect::<Vec<_>>()[..] {
        ["policy"] => single(setting::POLICY, ""),
        ["minimumCompressionSize"] => single(setting::COMPRESSION, ""),
        ["apiKeySource"] => single(setting::KEY_SOURCE, "HEADER"),
        ["disableExecuteApiEndpoint"] => single(setting::NO_DEFAULT_ENDPOINT, "false"),
        ["securityPolicy"] => single(setting::SECURITY_POLICY, ""),
        ["endpointAccessMode"] => single(setting::ACCESS_MODE, ""),
        ["endpointConfiguration", "vpcEndpointIds", ..] => {
            vec![(Part::member(setting::VPC_ENDPOINTS, value), asks(false))]
        }
        ["endpointConfiguration", ..] => single(setting::ENDPOINT_TYPE, ""),
        ["binaryMediaTypes"] => vec![(media_type(value), asks(false))],
        ["binaryMediaTypes", old] if op == "replace" && !value.is_empty() => {
            vec![(media_type(old), REMOVE), (media_type(value), SET)]
        }
        ["binaryMediaTypes", name] => vec![(media_type(name), asks(false))],
        _ => Vec::new(),
    }
}
