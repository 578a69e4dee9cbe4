//! The routes that a state declares for an API, in its body or one by one.

use std::collections::HashMap;

use aftercare_rules::state::{Outline, Problem, Resource, unusable};
use aftercare_rules::text::listed;

use super::{API, METHOD, PATH};
use crate::reason::{ROUTE_MISSING, ROUTE_UNDECLARED};
use crate::routes::{Declared, route};

/// Far deeper than any API's paths, so only a state whose parents form a ring gets there.
const DEEPEST: usize = 64;

pub(super) fn of(group: &[&Resource]) -> Result<Option<Outline>, Problem> {
    let api = group.iter().find(|one| *one.of == API);
    let (mut declared, mut merges) = (Declared::default(), false);
    if let Some(api) = api.map(|api| api.declared())
        && let Some(body) = api.get("body").text()?
    {
        declared = Declared::in_body(&body, &api.get("parameters").open()?).map_err(unusable)?;
        merges = api
            .word(&["put_rest_api_mode", "mode"])
            .is_some_and(|mode| mode == "merge");
    }
    let paths = Paths {
        root: api.and_then(|api| api.seen.word(&["root_resource_id"])),
        by_id: (group.iter().filter(|one| *one.of == PATH))
            .map(|one| {
                (
                    one.seen.word(&["resource_id"]).unwrap_or(one.id.clone()),
                    *one,
                )
            })
            .collect(),
    };
    for method in group.iter().filter(|one| *one.of == METHOD) {
        let path = method
            .seen
            .word(&["resource_id"])
            .and_then(|id| paths.of(&id, 0));
        match method.seen.word(&["http_method"]).zip(path) {
            Some((verb, path)) => declared.separate.extend([route(&verb, &path)]),
            None => declared.is_partial = true,
        }
    }
    let is_empty = declared.is_empty();
    let outline: Outline = Box::new(move |live| problems(&declared, merges, live));
    Ok(Some(outline).filter(|_| merges || !is_empty))
}

struct Paths<'a> {
    root: Option<String>,
    by_id: HashMap<String, &'a Resource>,
}

impl Paths<'_> {
    /// Pulumi's native provider records only a path's last part.
    fn of(&self, id: &str, depth: usize) -> Option<String> {
        if self.root.as_deref() == Some(id) {
            return Some("/".into());
        }
        let seen = &self.by_id.get(id).filter(|_| depth < DEEPEST)?.seen;
        seen.word(&["path"]).or_else(|| {
            let parent = self.of(&seen.word(&["parent_id"])?, depth + 1)?;
            Some(format!("{parent}/{}", seen.word(&["path_part"])?))
        })
    }
}

fn problems(declared: &Declared, merges: bool, live: &[String]) -> Vec<Problem> {
    let missing = list(&declared.missing(live)).map(|routes| {
        Problem::new(
            ROUTE_MISSING,
            format!("The state declares routes that the API lacks ({routes})."),
            "An import failed, dropped them with a warning, or erased them. Deploy with a refresh. \
             A body is imported again only when it changes, so edit it, and set `fail_on_warnings`.",
        )
    });
    let kept = list(&declared.undeclared(live)).filter(|_| merges).map(|routes| {
        Problem::new(
            ROUTE_UNDECLARED,
            format!("The body is merged, which removes nothing, and the API has routes that the state does not declare ({routes})."),
            "Delete them, or import with `overwrite`. If another team declares them, pass --fail-on critical.",
        )
    });
    missing.into_iter().chain(kept).collect()
}

fn list(routes: &[&String]) -> Option<String> {
    (!routes.is_empty()).then(|| listed(routes, "; "))
}
