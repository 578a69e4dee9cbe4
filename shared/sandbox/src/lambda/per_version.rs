//! What is set on one version of a function, and is no part of the next.

use std::sync::Arc;

use serde_json::json;

use super::function_name;
use super::operations::{arn, edit, find, not_found};
use crate::request::Request;
use crate::service::Answer;
use crate::{Sandbox, State};

pub(super) fn provision(state: &mut State, request: &Request) -> Answer {
    let qualifier = request.text("Qualifier").into();
    edit(state, request)?.provisioned.insert(qualifier);
    Ok(json!({"Status": "IN_PROGRESS"}))
}

pub(super) fn list_provisioned(state: &State, request: &Request) -> Answer {
    let function = arn(request, function_name(request));
    let all = find(state, request)?.provisioned.iter();
    let all = all.map(|it| json!({"FunctionArn": format!("{function}:{it}"), "Status": "READY"}));
    Ok(json!({"ProvisionedConcurrencyConfigs": Vec::from_iter(all)}))
}

/// Only a published version can be pinned here.
pub(super) fn pin_runtime(state: &mut State, request: &Request) -> Answer {
    let number = request.text("Qualifier").parse().unwrap_or_default();
    let version = edit(state, request)?.versions.get_mut(&number);
    let version = version.ok_or_else(|| not_found("Version"))?;
    version.pinned_runtime = request.optional("RuntimeVersionArn").map(Into::into);
    runtime(state, request)
}

pub(super) fn runtime(state: &State, request: &Request) -> Answer {
    let version = find(state, request)?.version(request.optional("Qualifier").unwrap_or("$LATEST"));
    let pinned = &version.ok_or_else(|| not_found("Version"))?.pinned_runtime;
    let mode = if pinned.is_some() { "Manual" } else { "Auto" };
    let function = arn(request, function_name(request));
    Ok(json!({"FunctionArn": function, "UpdateRuntimeOn": mode, "RuntimeVersionArn": pinned}))
}

impl Sandbox {
    /// Lambda lets a version go inactive when nobody calls it for weeks. False if there is none such.
    pub fn set_inactive(&self, function: &str, version: u64, is_inactive: bool) -> bool {
        let mut world = self.world();
        let function = world.state.functions.get_mut(function).map(Arc::make_mut);
        let version = function.and_then(|it| it.versions.get_mut(&version));
        version.map(|it| it.is_inactive = is_inactive).is_some()
    }
}
