//! What the manual promises of a REST API's findings once all is quiet.

use anyhow::{Result, ensure};

use super::facts::{api, api_scope, is_change, is_tied, live, served, stage_of, stage_scope};
use crate::history::History;

/// These tell of harm that a stage can have although it serves the live API.
const LASTING: [&str; 5] = [
    "overtaken",
    "policy-removed",
    "policy-reverted",
    "setting-removed",
    "setting-reverted",
];

pub(super) fn check(history: &History) -> Result<()> {
    let api = api(&history.end);
    let on_api = history.open_findings(&api.id);
    ensure!(
        api_scope(api) != "off" || on_api.is_empty(),
        "{on_api:?} on an API that is off"
    );
    let heard_all = (history.writes.iter())
        .filter(|write| write.call.time >= history.installed && write.turn.is_none())
        .all(|write| !is_change(write) || history.heard_of(&write.call));
    for name in api.stages.keys() {
        let open = history.open_findings(&format!("{}/{name}", api.id));
        let (scope, is_current) = (
            stage_scope(api, name),
            served(api, name) == live(&history.end),
        );
        // Once the policy is restored, every stage will lack it.
        let is_in_order = is_current && !on_api.contains(&"policy-reverted");
        // The deployment that an undo went back to may be one whose parts we never saw.
        let is_undone =
            (history.acts()).any(|act| act.is_undo() && stage_of(&act.write.call) == Some(name));
        // A tool that erases a route may also reset the stage to before it, which is a loss.
        let has_lost_route = history.writes.iter().any(|write| {
            let then = write
                .after
                .apis
                .get(&api.id)
                .and_then(|api| api.served(name));
            let mut routes = then.into_iter().flat_map(|then| then.routes().into_keys());
            routes.any(|route| !api.definition.routes().contains_key(&route))
        });
        for reason in &open {
            let may_last = LASTING.contains(reason)
                || *reason == "rolled-back" && is_undone
                || *reason == "route-removed" && has_lost_route;
            ensure!(
                scope != Some("off") && (!is_in_order || may_last),
                "{reason} on {name} is a false alarm"
            );
        }
        let routes_differ =
            (api.served(name).unwrap().routes().keys()).ne(api.definition.routes().keys());
        let is_plainly_behind =
            !is_current && (heard_all || routes_differ) && !is_tied(history, &history.end, name);
        ensure!(
            !(scope == Some("repair") && is_plainly_behind && open.is_empty() && on_api.is_empty()),
            "{name} is behind, and no finding"
        );
    }
    Ok(())
}
