//! From what a person typed to resources: all of a kind, or those that a glob matches.

use aftercare_engine::{Page, Reconciler};
use aftercare_rules::Globs;
use aftercare_rules::reason::AWS_ERROR;
use aftercare_rules::text::quoted;
use anyhow::{Result, ensure};

use crate::output::Progress;

pub(crate) async fn list(engine: &dyn Reconciler) -> Result<Page> {
    let _spinner = Progress::new(&format!("Listing {}", engine.manifest().name), 0);
    let mut all = engine.list(None).await?;
    while let Some(token) = all.next.take() {
        let page = engine.list(Some(token)).await?;
        all.names.extend(page.names);
        all.aliases.extend(page.aliases);
        all.next = page.next;
    }
    Ok(all)
}

/// `None` for a plain name. The stars in an ARN are AWS's own.
pub(crate) fn glob(name: &str) -> Result<Option<Globs>> {
    let is_glob = name.contains(['*', '?', '[']) && !name.starts_with("arn:");
    Ok(is_glob.then(|| Globs::parse("NAME", name)).transpose()?)
}

/// The resources that a glob matches, or `None` for a plain name.
pub(crate) async fn matching(engine: &dyn Reconciler, name: &str) -> Result<Option<Vec<String>>> {
    let Some(pattern) = glob(name)? else {
        return Ok(None);
    };
    let Page { names, aliases, .. } = list(engine).await?;
    // An API's own name may look like a glob.
    let whole = name.rsplit_once('/').map(|(whole, _)| whole);
    if aliases.values().any(|alias| {
        alias == name || Some(&**alias) == whole && !name[alias.len()..].contains(['*', '?', '['])
    }) {
        return Ok(None);
    }
    let of_whole = Globs::parse("NAME", whole.unwrap_or(name))?;
    let mut matched = Vec::new();
    for id in names {
        let alias = aliases.get(&id).unwrap_or(&id);
        if !of_whole.matches(&id) && !of_whole.matches(alias) {
            continue;
        }
        if whole.is_none() {
            matched.push(id);
            continue;
        }
        // Only a look at a resource shows its parts.
        for outcome in engine.check(&id).await {
            ensure!(outcome.reason != AWS_ERROR, outcome.summary);
            let resource = outcome.resource.unwrap_or_default();
            if pattern.matches(&resource) || pattern.matches(&resource.replacen(&id, alias, 1)) {
                matched.push(resource);
            }
        }
    }
    matched.dedup();
    ensure!(
        !matched.is_empty(),
        "no {} matches {name}; `*` does not cross the `/` of API/STAGE",
        engine.manifest().name,
        name = quoted(name)
    );
    Ok(Some(matched))
}

/// Each glob replaced by its matches.
pub(crate) async fn expand(engine: &dyn Reconciler, names: &[String]) -> Result<Vec<String>> {
    let mut all = Vec::new();
    for name in names {
        all.extend(matching(engine, name).await?.unwrap_or(vec![name.clone()]));
    }
    Ok(all)
}
