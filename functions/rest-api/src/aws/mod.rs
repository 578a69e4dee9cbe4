//! The reads and writes.

mod definition;
mod names;
mod observe;
mod stack;
mod versions;

use std::time::Duration;

use aftercare_engine::aws::{During, OwnCallMarker};
use aftercare_engine::{Clock, Pacer};
use aftercare_rest_api_rules::{Move, Step};
use aftercare_rules::{Error, Result};
use aws_sdk_apigateway::config::retry::RetryConfig;
use aws_sdk_apigateway::types::{Op, PatchOperation};
use aws_sdk_apigateway::{Client, Config};
use aws_types::SdkConfig;

/// Half of the ten calls a second that AWS allows for all operations together.
const GAP: Duration = Duration::from_millis(200);
const QUOTA: &str = "any operation";
const PAGE_SIZE: i32 = 500;
const NOT_FOUND: &str = "NotFound";

pub(crate) struct Gateway {
    client: Client,
    stacks: aws_sdk_cloudformation::Client,
    pacer: Pacer,
    clock: Clock,
}

impl Gateway {
    pub(crate) fn new(config: &SdkConfig) -> Self {
        Self {
            client: Client::new(config),
            stacks: aws_sdk_cloudformation::Client::new(config),
            pacer: Pacer::new(config),
            clock: Clock::of(config),
        }
    }

    async fn call<T>(
        &self,
        operation: &'static str,
        call: impl Future<Output: During<T>>,
    ) -> Result<T> {
        self.pacer.turn(QUOTA, GAP).await;
        call.await.during(operation)
    }

    /// Writes are not paced: a pause would age the observation that they were decided on. Nor does
    /// the SDK retry them, since a second try must be decided afresh.
    pub(crate) async fn apply(&self, id: &str, step: &Step, marker: OwnCallMarker) -> Result<()> {
        let once = Config::builder().retry_config(RetryConfig::disabled());
        macro_rules! write {
            ($operation:literal, $request:expr) => {{
                let request = $request.rest_api_id(id).customize();
                let request = request.config_override(once).interceptor(marker);
                request.send().await.during($operation).map(drop)
            }};
        }
        let client = &self.client;
        let answer = match step {
            Step::SetPolicy(set) => {
                let patch = replace("/policy", &set.policy);
                write!(
                    "UpdateRestApi",
                    client.update_rest_api().patch_operations(patch)
                )
            }
            Step::Deploy { deployment, .. } => {
                let request = client.create_deployment();
                write!(
                    "CreateDeployment",
                    request.description(&deployment.description)
                )
            }
            Step::Move(Move { stage, to, .. }) => {
                let request = client.update_stage().stage_name(stage);
                write!(
                    "UpdateStage",
                    request.patch_operations(replace("/deploymentId", to))
                )
            }
        };
        answer.map_err(|error: Error| match step {
            // Another change to the API is under way.
            _ if error.is("Conflict") => error.passing(),
            Step::Deploy { .. } if error.is("BadRequest") => error.lasting(),
            _ => error,
        })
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
