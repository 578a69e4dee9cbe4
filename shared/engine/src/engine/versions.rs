//! What a resource can go back to: what AWS has, and what only the ledger still has.

use aftercare_rules::text::quoted;
use aftercare_rules::{DesiredContent, Error, Result, Rules, Step};

use super::Engine;
use crate::{Outcome, Version, Versions};

/// A version that only the ledger has, with its copy's hash.
type Archived = (Version, String);

impl<K: Rules> Engine<K> {
    pub(super) async fn all_versions(&self, resource: &str) -> Result<Vec<Version>> {
        let live = self.live_versions(resource).await?;
        let archived = self.archived(resource, &live).await?.into_iter();
        let mut all = Vec::from_iter(archived.map(|(version, _)| version).chain(live.all));
        if all.iter().any(|version| version.archived_by.is_some()) {
            all.sort_by_key(|version| version.version.parse::<u64>().ok());
        }
        Ok(all)
    }

    pub(super) async fn rollback_to(
        &self,
        resource: &str,
        to: &str,
    ) -> Result<DesiredContent<K::Step>> {
        let (live, to) = (self.live_versions(resource).await?, to.to_owned());
        if live.all.iter().any(|live| live.version == to) {
            return Ok(DesiredContent::Rollback { to, copy: None });
        }
        let archived = self.archived(resource, &live).await?;
        let Some((_, hash)) = archived.iter().find(|(old, _)| old.version == to) else {
            return Err(Error::Input(format!(
                "neither AWS nor the ledger has a version {to} of {resource}; `aftercare versions` lists those that they have",
                to = quoted(to),
                resource = quoted(resource)
            )));
        };
        let copy = Some(self.ledger.load_copy(hash).await?);
        Ok(DesiredContent::Rollback { to, copy })
    }

    async fn live_versions(&self, resource: &str) -> Result<Versions> {
        let live = self.driver.versions(resource).await?;
        live.ok_or_else(|| self.not_found(resource))
    }

    async fn archived(&self, resource: &str, live: &Versions) -> Result<Vec<Archived>> {
        let mut archived: Vec<Archived> = Vec::new();
        let Some(since) = live.since else {
            return Ok(archived);
        };
        let is_its =
            |o: &Outcome| o.kind == K::MANIFEST.name && o.resource.as_deref() == Some(resource);
        for entry in self.ledger.history(since, is_its).await? {
            for taken in entry.steps {
                let step = serde_json::from_value::<K::Step>(taken.step).ok();
                let Some((version, hash)) = step.and_then(|step| step.archives()).zip(taken.copy)
                else {
                    continue;
                };
                let mut known = live.all.iter().chain(archived.iter().map(|(old, _)| old));
                if known.all(|known| known.version != version) {
                    let version = Version {
                        version,
                        archived_by: Some(entry.outcome.id.clone()),
                        ..Version::default()
                    };
                    archived.push((version, hash));
                }
            }
        }
        Ok(archived)
    }
}
