//! A deployment's summary, made comparable with the live routes.

use std::collections::BTreeSet;

use crate::looks::Looks;
use crate::parts::{Part, Routes};

const ANY: &str = "ANY";
const VERBS: [&str; 7] = ["DELETE", "GET", "HEAD", "OPTIONS", "PATCH", "POST", "PUT"];

/// A summary may list `ANY` as seven methods. Those that the API does not have as such become one.
pub(super) fn comparable(summary: &Routes, live: &Routes, looks: &Looks) -> Routes {
    let mut routes = summary.clone();
    let paths = summary.keys().filter_map(|route| Some(route.as_route()?.1));
    for path in paths.collect::<BTreeSet<_>>() {
        let (any, seven) = (
            Part::route(ANY, path),
            VERBS.map(|verb| Part::route(verb, path)),
        );
        if looks.id(&any).is_none()
            || summary.contains_key(&any)
            || !seven.iter().all(|route| summary.contains_key(route))
        {
            continue;
        }
        let stood_for = seven.iter().filter(|route| !live.contains_key(route));
        let accesses: Vec<_> = stood_for.filter_map(|route| routes.remove(route)).collect();
        let wanted = live.get(&any);
        let other = accesses.iter().find(|access| Some(*access) != wanted);
        routes.extend(other.or(wanted).map(|access| (any, access.clone())));
    }
    routes
}
