//! The reads and writes.

mod definition;
mod names;
mod observe;

use std::time::Duration;

use aftercare_core::aws::{During, Signature};
use aftercare_core::{Pacer, Result};
use aws_sdk_apigateway::config::retry::RetryConfig;
use aws_sdk_apigateway::types::{Op, PatchOperation};
use aws_sdk_apigateway::{Client, Config};
use aws_types::SdkConfig;

use crate::step::{Move, Step};

/// Half of the ten calls a second that AWS allows for all operations together.
const GAP: Duration = Duration::from_millis(200);
const PAGE_SIZE: i32 = 500;
const NOT_FOUND: &str = "NotFound";

pub(crate) struct Gateway {
    client: Client,
    pacer: Pacer,
}

impl Gateway {
    pub(crate) fn new(config: &SdkConfig) -> Self {
        Self {
            client: Client::new(config),
            pacer: Pacer::new(config),
        }
    }

    async fn call<T>(
        &self,
        operation: &'static str,
        call: impl Future<Output: During<T>>,
    ) -> Result<T> {
        self.pacer.turn("any operation", GAP).await;
        call.await.during(operation)
    }

    /// Writes are not paced: a pause would age the observation that they were decided on.
    pub(crate) async fn apply(&self, id: &str, step: &Step, signature: Signature) -> Result<()> {
        match step {
            Step::SetPolicy(set) => {
                let request = self.client.update_rest_api().rest_api_id(id);
                let request = request
                    .patch_operations(replace("/policy", &set.policy))
                    .customize();
                request
                    .interceptor(signature)
                    .send()
                    .await
                    .during("UpdateRestApi")
                    .map(drop)
            }
            Step::Deploy { deployment, .. } => {
                let request = self.client.create_deployment().rest_api_id(id);
                let request = request.description(&deployment.description).customize();
                // A retry must first look for the description, and wait for its turn.
                let once = Config::builder().retry_config(RetryConfig::disabled());
                let answer = request
                    .config_override(once)
                    .interceptor(signature)
                    .send()
                    .await;
                answer.during("CreateDeployment").map(drop)
            }
            Step::Move(Move { stage, to, .. }) => {
                let request = self.client.update_stage().rest_api_id(id).stage_name(stage);
                let request = request
                    .patch_operations(replace("/deploymentId", to))
                    .customize();
                request
                    .interceptor(signature)
                    .send()
                    .await
                    .during("UpdateStage")
                    .map(drop)
            }
        }
    }
}

fn replace(path: &str, value: &str) -> PatchOperation {
    PatchOperation::builder()
        .op(Op::Replace)
        .path(path)
        .value(value)
        .build()
}

fn next_page(position: Option<String>) -> Option<String> {
    position.filter(|position| !position.is_empty())
}
