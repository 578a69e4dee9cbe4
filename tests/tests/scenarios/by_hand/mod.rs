//! What someone on call does: repairs that go wrong half way, the way back, and secrets.

mod purges;
mod true_answers;
mod way_back;

use aftercare_engine::{Outcome, RepairOptions};
use aftercare_rules::{Content, Status};
use aftercare_sandbox::Fault;
use aftercare_tests::{API, IOT, S3, SSM, World, policy_document, said, wait};
use serde_json::json;

use crate::NOTHING;
use crate::broken::{Broken, KINDS};

fn with_content(text: &str, secret: bool) -> RepairOptions {
    let text = text.into();
    RepairOptions {
        content: Some(Content { text, secret }),
        ..RepairOptions::default()
    }
}

/// Each step as `ACTION TARGET`, marked if it was read back.
fn steps(outcome: &Outcome) -> Vec<String> {
    let steps = outcome.steps.iter();
    let mark = |done| if done { " done" } else { "" };
    Vec::from_iter(steps.map(|s| format!("{} {}{}", s.action, s.target, mark(s.done))))
}

fn documents(world: &World) -> Vec<String> {
    let versions = &world.aws.state().policies["fleet"].versions;
    versions.values().map(|v| v.document.clone()).collect()
}

impl Broken {
    /// Lets the function repair it, and returns that outcome.
    async fn repaired(&self) -> Outcome {
        self.world.settle().await;
        wait(600).await;
        let mut published = self.function().take_published().into_iter();
        published.find(|o| o.status == Status::Repaired).unwrap()
    }
}
