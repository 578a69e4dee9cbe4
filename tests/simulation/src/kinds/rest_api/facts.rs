//! Plain facts about the API and the calls on it, for both sets of checks.

use aftercare_sandbox::apigateway::RestApi;
use aftercare_sandbox::{Call, ImportPolicy, State};

use super::OWNERS;
use crate::history::{History, Write};
use crate::kinds::scope;

pub(super) fn api(state: &State) -> &RestApi {
    state.apis.values().next().unwrap()
}

pub(super) fn stage_of(call: &Call) -> Option<&str> {
    call.params["stageName"].as_str()
}

pub(super) fn stage_scope(api: &RestApi, stage: &str) -> Option<&'static str> {
    let own = scope(&api.stages.get(stage)?.tags, false);
    Some(if api_scope(api) == "off" { "off" } else { own })
}

pub(super) fn api_scope(api: &RestApi) -> &'static str {
    scope(&api.tags, false)
}

/// The revision of the live policy.
pub(super) fn policy(state: &State) -> Option<u64> {
    let policy = api(state).definition.policy.as_ref()?;
    policy["Statement"][0]["Sid"].as_str()?[1..].parse().ok()
}

pub(super) fn is_change(call: &Call) -> bool {
    matches!(call.operation, "PutRestApi" | "UpdateRestApi")
}

pub(super) fn patches(call: &Call, path: &str) -> bool {
    call.params["patchOperations"][0]["path"] == path
}

pub(super) fn moves(call: &Call, stage: &str) -> bool {
    stage_of(call) == Some(stage)
        && (call.operation == "CreateDeployment" || patches(call, "/deploymentId"))
}

/// A patch whose import we never heard of looks like the owner's own choice.
pub(super) fn is_plainly_reverted(
    history: &History,
    writes: &[Write],
    is_known: impl Fn(&Call) -> bool,
) -> bool {
    let mut imports = writes.iter().filter(|w| w.call.operation == "PutRestApi");
    matches!(
        history.quirks.import_policy,
        ImportPolicy::Plain | ImportPolicy::Escaped
    ) && imports.all(|import| is_known(&import.call))
        && reverted_import(writes).is_some()
}

/// The import whose policy the provider replaced by an older body's, if that was the last word.
fn reverted_import(writes: &[Write]) -> Option<&Write> {
    let sets_policy = |w: &&Write| w.call.operation == "PutRestApi" || patches(&w.call, "/policy");
    let mut calls = writes.iter().filter(sets_policy).rev();
    let (patch, import) = (calls.next()?, calls.next()?);
    // A call just before the import may seem to follow it.
    let is_apart = calls
        .next()
        .is_none_or(|earlier| import.call.time.duration_since(earlier.call.time).as_secs() >= 3);
    let (imported, patched) = (policy(&import.after)?, policy(&patch.after)?);
    let is_revert = (&*patch.call.caller, patch.call.operation) == ("pipeline", "UpdateRestApi")
        && import.call.operation == "PutRestApi"
        && patched != imported
        && patched < OWNERS;
    (is_revert && is_apart).then_some(import)
}
