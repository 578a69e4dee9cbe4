//! Bursts and sweeps on the sandbox's virtual clock, with AWS's quotas enforced.

#![allow(clippy::unwrap_used)]

use std::time::Duration;

use aftercare_rules::Status;
use aftercare_sandbox::{Agent, Call, Quirks};
use aftercare_tests::{AFTERCARE, API, IOT, User, World, wait};
use peak_alloc::PeakAlloc;
use serde_json::json;
use tokio::time::Instant;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

/// Half of what AWS allows for each IoT operation.
const CALLS_A_SECOND: f64 = 5.0;

#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn main() {
    println!("| On the virtual clock | Result |\n| --- | --- |");
    ten_events_on_a_full_policy().await;
    for stages in [1, 2, 20] {
        one_change(stages, Agent::Terraform).await;
    }
    one_change(1, Agent::CloudFormation).await;
    changes(1, 500).await;
    changes(200, 1).await;
    sweep(1_000).await;
    sweep(10_000).await;
    println!();
}

fn enforce_quotas(world: &World) {
    world.aws.take_calls();
    world.aws.set_quirks(Quirks {
        enforce_quotas: true,
        ..Quirks::default()
    });
}

fn our_calls(world: &World) -> Vec<Call> {
    let calls = world.aws.take_calls().into_iter();
    calls.filter(|call| call.caller == AFTERCARE).collect()
}

fn refused(calls: &[Call]) -> usize {
    calls.iter().filter(|call| call.error.is_some()).count()
}

async fn ten_events_on_a_full_policy() {
    let world = World::default();
    world.user.create_policy("fleet", 4).await;
    world.lose_events();
    for revision in 5..15 {
        if revision > 5 {
            world
                .user
                .delete_policy_version("fleet", revision - 5)
                .await;
        }
        assert!(world.user.update_policy("fleet", revision).await);
    }
    enforce_quotas(&world);
    world.settle().await;
    assert_eq!(world.policy_versions("fleet").len(), 4);
    let calls = our_calls(&world).len();
    println!("| Ten events on one full policy | {calls} IoT calls |");
}

/// Each stage has a deployment of its own. The time runs from the settle time's end, or the stack's.
async fn one_change(stages: usize, agent: Agent) {
    let world = World::default();
    world[API].set("AFTERCARE_REST_API_REPAIR", "*/*");
    let (user, api) = (
        User::with(&world.aws, "pipeline", agent),
        world.user.import_api(Some(1)).await,
    );
    for stage in 0..stages {
        user.deploy(&api, &format!("s{stage}")).await;
    }
    let has_stack = agent == Agent::CloudFormation && world.aws.put_api_in_stack(&api, "shop");
    world.settle().await;
    wait(600).await;
    world.aws.set_stack_status("shop", "UPDATE_IN_PROGRESS");
    user.put_api(&api, "/v2", Some(1)).await;
    enforce_quotas(&world);
    let due = world.aws.now() + Duration::from_secs(if has_stack { 7 } else { 60 });
    world.run_for(7).await;
    world.aws.set_stack_status("shop", "UPDATE_COMPLETE");
    world.settle().await;
    assert!((0..stages).all(|stage| world.served(&api, &format!("s{stage}")) == ["GET /v2"]));
    let calls = our_calls(&world);
    let moved = calls.iter().rfind(|call| call.operation == "UpdateStage");
    let ended = moved.unwrap().time.duration_since(due).as_secs_f64();
    let since = if has_stack {
        "its stack's end"
    } else {
        "the settle time"
    };
    println!(
        "| One change, stages: {stages} | {} calls; moved {ended:.1} s after {since} |",
        calls.len()
    );
}

async fn changes(apis: usize, each: usize) {
    let world = World::default();
    world[API].set("AFTERCARE_REST_API_REPAIR", "*/prod");
    let mut ids = Vec::new();
    for _ in 0..apis {
        let id = world.user.import_api(Some(1)).await;
        world.user.deploy(&id, "prod").await;
        ids.push(id);
    }
    world.settle().await;
    wait(600).await;
    for id in &ids {
        for change in 1..=each {
            world
                .user
                .put_api(id, &format!("/r{change}"), Some(1))
                .await;
        }
    }
    enforce_quotas(&world);
    let began = Instant::now();
    world.settle().await;
    let served = [format!("GET /r{each}")];
    assert!(ids.iter().all(|id| world.served(id, "prod") == served));
    let calls = our_calls(&world);
    let deployments = calls.iter().filter(|c| c.operation == "CreateDeployment");
    println!(
        "| APIs changed: {apis}; events on each: {each} | deployments: {}; throttled calls: {}; dead letters: {}; done in {} s |",
        deployments.count(),
        refused(&calls),
        world[API].dead_letters().len(),
        began.elapsed().as_secs(),
    );
}

/// One policy in a hundred is full. Another is updated every few minutes, and one worker does all.
async fn sweep(policies: u32) {
    let world = World::default();
    for number in 0..policies {
        let versions = if number % 100 == 0 { 5 } else { 1 };
        world
            .user
            .create_policy(&format!("p{number:05}"), versions)
            .await;
    }
    world.user.create_policy("live", 4).await;
    world.lose_events();
    enforce_quotas(&world);

    let began = Instant::now();
    world[IOT].enqueue(json!({"action": "sweep"}));
    let (mut heap, mut longest_wait) = (0, Duration::ZERO);
    let (mut visited, mut throttled) = (0, 0);
    for invocation in 0.. {
        let before = HEAP.current_usage();
        HEAP.reset_peak_usage();
        // The event comes just after an invocation has begun, which is the worst time.
        let update = async {
            if invocation % 10 != 1 {
                return None;
            }
            tokio::task::yield_now().await;
            assert!(world.user.update_policy("live", 100 + invocation).await);
            world.send(world.aws.take_events());
            Some(world.aws.now())
        };
        let ((), updated) = tokio::join!(world[IOT].poll(), update);
        heap = heap.max(HEAP.peak_usage() - before);
        if updated.is_some() {
            world[IOT].poll().await;
        }
        let made = our_calls(&world);
        if let Some(updated) = updated {
            let pruned = made.iter().find(|c| c.write && c.resource == "live");
            let waited = pruned.unwrap().time.duration_since(updated);
            longest_wait = longest_wait.max(waited.unsigned_abs());
        }
        throttled += refused(&made);
        world.lose_events();
        let logged = world[IOT].take_logged();
        assert!(
            logged
                .iter()
                .all(|outcome| outcome.status != Status::Failed)
        );
        visited += logged.len();
        if world[IOT].next_due().is_none() {
            break;
        }
    }
    let state = world.aws.state();
    assert!(visited >= policies as usize && state.policies.values().all(|p| p.versions.len() < 5));
    let (took, floor) = (
        began.elapsed().as_secs_f64(),
        f64::from(policies) / CALLS_A_SECOND,
    );
    println!(
        "| Sweep of {policies} policies | {took:.0} s, {:.2} times what half the quota allows; throttled calls: {throttled}; \
         heap of an invocation: {} KiB; a live event waits {} s |",
        took / floor,
        heap / 1024,
        longest_wait.as_secs(),
    );
}
