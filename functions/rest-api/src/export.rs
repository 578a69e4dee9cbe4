//! Reads what stages have deployed. This can fail on a sound API, and must never hold up a write.

use std::collections::BTreeMap;
use std::time::Duration;

use aftercare_rest_api_rules::{Backends, Stage};
use aftercare_rules::later;
use aws_sdk_apigateway::Config;
use aws_sdk_apigateway::config::retry::RetryConfig;
use aws_sdk_apigateway::config::timeout::TimeoutConfig;

use super::RestApi;

/// No export is begun after this long, and none takes longer. The next sweep does the rest.
const PATIENCE: Duration = Duration::from_secs(5);

impl RestApi {
    /// By deployment. One that is missing is unknown.
    pub(crate) async fn exports(&self, id: &str, stages: &[&Stage]) -> BTreeMap<String, Backends> {
        let (mut exports, enough) = (Vec::new(), later(self.clock.now(), PATIENCE));
        for stage in stages.iter().take_while(|_| self.clock.now() < enough) {
            exports.extend(
                self.export(id, &stage.name)
                    .await
                    .map(|export| (*stage, export)),
            );
        }
        if exports.is_empty() {
            return BTreeMap::new();
        }
        // An export is of a stage, which may have moved meanwhile.
        let after = self.stages(id).await.unwrap_or_default();
        let kept = exports
            .into_iter()
            .filter(|(stage, _)| after.contains(stage));
        kept.map(|(stage, export)| (stage.deployment_id.clone(), export))
            .collect()
    }

    pub(crate) async fn export(&self, id: &str, stage: &str) -> Option<Backends> {
        let request = self.client.get_export().rest_api_id(id).stage_name(stage);
        let request = request.export_type("swagger").accepts("application/json");
        let request = request.parameters("extensions", "integrations").customize();
        let timeout = TimeoutConfig::builder().operation_timeout(PATIENCE).build();
        let once = Config::builder()
            .retry_config(RetryConfig::disabled())
            .timeout_config(timeout);
        let answer = self.call("GetExport", request.config_override(once).send());
        let export = serde_json::from_slice(answer.await.ok()?.body?.as_ref()).ok()?;
        Some(Backends::exported(&export))
    }
}
