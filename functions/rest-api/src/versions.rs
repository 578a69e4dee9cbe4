//! The deployments that a stage can be put on.

use aftercare_engine::aws::optional;
use aftercare_engine::{Version, Versions};
use aftercare_rest_api_rules::Deployment;
use aftercare_rules::text::quoted;
use aftercare_rules::{Error, Result};

use super::{NOT_FOUND, RestApi};

impl RestApi {
    pub(crate) async fn deployments_for(&self, resource: &str) -> Result<Option<Versions>> {
        let (api, name) = resource.split_once('/').unwrap_or((resource, ""));
        let Some(stages) = optional(self.stages(api).await, NOT_FOUND)? else {
            return Ok(None);
        };
        let Some(stage) = stages.iter().find(|stage| stage.name == name) else {
            let names = Vec::from_iter(stages.iter().map(|stage| stage.name.as_str()));
            return Err(Error::Input(format!(
                "{resource} is no stage; give API/STAGE, with one of its stages: {}",
                Some(names.join(", "))
                    .filter(|names| !names.is_empty())
                    .unwrap_or("it has none".into()),
                resource = quoted(resource)
            )));
        };
        let version = |deployment: Deployment| {
            let others = stages.iter().filter(|other| other.name != name);
            let others = others.filter(|other| other.deployment_id == deployment.id);
            let mut notes =
                Vec::from_iter(others.map(|other| format!("stage {} has it", other.name)));
            match deployment.own_definition() {
                Some(_) => notes.push("made by Aftercare".into()),
                None => notes.extend(Some(deployment.description).filter(|text| !text.is_empty())),
            }
            Version {
                created: deployment.created.start(),
                in_force: deployment.id == stage.deployment_id,
                version: deployment.id,
                archived_by: None,
                note: Some(notes.join("; ")).filter(|note| !note.is_empty()),
            }
        };
        let mut all = Vec::from_iter(self.deployments(api).await?.into_iter().map(version));
        all.sort_by_key(|version| version.created);
        Ok(Some(Versions { since: None, all }))
    }
}
