//! The provider's patch after an import: every set-up, with its events in either order.

use aftercare_engine::Outcome;
use aftercare_rules::Status;
use aftercare_sandbox::{ImportPolicy, Quirks};
use aftercare_tests::{API, User, World, policy_document, said, wait};

use crate::NOTHING;

const RESTORE: &[&str] = &["UpdateRestApi", "CreateDeployment", "UpdateStage"];
const DEPLOY: &[&str] = &["CreateDeployment", "UpdateStage"];
/// The revision of a policy that is set by attribute or by a resource of its own.
const OWN: u64 = 9;

/// A provider's call. A policy is known by its revision.
#[derive(Debug, Clone, Copy)]
enum Call {
    Import(Option<u64>),
    Patch(u64),
    /// A deployment with `triggers`.
    Deploy,
    /// The stage is put back on its first deployment.
    Reset,
    /// The events of the calls so far come, and a person's next run begins.
    Later,
}
use Call::{Deploy, Import, Later, Patch, Reset};

struct Shop {
    world: World,
    api: String,
    first: String,
    backwards: bool,
    revision: u64,
}

impl Shop {
    /// `CreateRestApi`, with or without a `policy` attribute, then the first apply's other calls.
    async fn new(attribute: bool, calls: &[Call], backwards: bool) -> Self {
        let world = World::default();
        world.show_imported_policies();
        let create = world.user.gateway.create_rest_api().name("shop");
        let create = create.set_policy(attribute.then(|| policy_document(OWN)));
        let api = create
            .tags("aftercare", "repair")
            .send()
            .await
            .unwrap()
            .id
            .unwrap();
        let mut shop = Self {
            world,
            api,
            first: String::new(),
            backwards,
            revision: 0,
        };
        shop.calls(calls).await;
        shop.first = shop.world.user.deploy(&shop.api, "prod").await;
        shop.world
            .user
            .scope_api(&format!("{}/prod", shop.api), "repair")
            .await;
        assert_eq!(shop.apply(&[]).await, NOTHING);
        shop
    }

    async fn calls(&mut self, calls: &[Call]) {
        let (user, api) = (&self.world.user, &self.api);
        for call in calls {
            match *call {
                Import(policy) => {
                    self.revision += 1;
                    user.put_api(api, &format!("/v{}", self.revision), policy)
                        .await;
                }
                Patch(policy) => {
                    user.patch_api(api, "/policy", &policy_document(policy))
                        .await
                }
                Deploy => drop(user.deploy(api, "prod").await),
                Reset => {
                    user.patch_stage(api, "prod", "/deploymentId", &self.first)
                        .await
                }
                Later => wait(600).await,
            }
        }
    }

    /// Makes the calls, delivers their events one at a time, and returns our writes.
    async fn apply(&mut self, calls: &[Call]) -> Vec<&'static str> {
        let before = self.world.writes().len();
        self.calls(calls).await;
        let mut events = self.world.aws.take_events();
        if self.backwards {
            events.reverse();
        }
        for event in events {
            self.world.send([event]);
            self.world.run_for(1).await;
        }
        self.world.settle().await;
        self.world[API].sweep().await;
        wait(600).await;
        self.world.writes().split_off(before)
    }

    /// The revisions of the live policy and of the one that the stage serves.
    fn policies(&self) -> (Option<u64>, Option<u64>) {
        let state = self.world.aws.state();
        let api = &state.apis[&self.api];
        let revision = |shown: String| (1..=OWN).find(|n| shown.contains(&format!("r{n}")));
        let served = &api.served("prod").unwrap().policy;
        (
            revision(format!("{:?}", api.definition.policy)),
            revision(format!("{served:?}")),
        )
    }

    fn published(&self) -> Vec<Outcome> {
        self.world[API].take_published()
    }
}

/// One body update: our writes, then the live and the served policy.
type Update = (
    &'static [Call],
    &'static [&'static str],
    Option<u64>,
    Option<u64>,
);

async fn play(attribute: bool, create: &[Call], updates: &[Update]) {
    for backwards in [false, true] {
        let mut shop = Shop::new(attribute, create, backwards).await;
        for (calls, writes, live, served) in updates {
            let case = format!("{calls:?}, backwards: {backwards}");
            assert_eq!(
                shop.apply(calls).await,
                *writes,
                "{case}: {:#?}",
                shop.published()
            );
            assert_eq!(shop.policies(), (*live, *served), "{case}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_policy_in_the_body_is_restored_each_time_that_it_is_reverted() {
    let updates: &[Update] = &[
        (&[Import(Some(3)), Patch(2)], RESTORE, Some(3), Some(3)),
        // Without a refresh the provider still has the old one. With a refresh it is unchanged.
        (&[Import(Some(3)), Patch(2)], RESTORE, Some(3), Some(3)),
        (&[Import(Some(3)), Patch(3)], DEPLOY, Some(3), Some(3)),
    ];
    play(false, &[Import(Some(2))], updates).await;
}

#[tokio::test(start_paused = true)]
async fn a_stale_policy_that_the_tool_has_deployed_is_replaced_on_the_stage_too() {
    let at_once: Update = (
        &[Import(Some(3)), Patch(2), Deploy],
        RESTORE,
        Some(3),
        Some(3),
    );
    let slowly: Update = (
        &[Import(Some(4)), Patch(3), Later, Deploy],
        RESTORE,
        Some(4),
        Some(4),
    );
    play(false, &[Import(Some(2))], &[at_once, slowly]).await;
}

#[tokio::test(start_paused = true)]
async fn a_policy_attribute_overrules_the_body() {
    let star: Update = (&[Import(Some(3)), Patch(OWN)], DEPLOY, Some(OWN), Some(OWN));
    // Written with `execute-api:/`, the attribute is a change in every apply.
    let short: Update = (
        &[Patch(OWN), Import(Some(3)), Patch(OWN)],
        DEPLOY,
        Some(OWN),
        Some(OWN),
    );
    let no_change: Update = (&[Patch(OWN)], &[], Some(OWN), Some(OWN));
    play(
        true,
        &[Import(Some(2)), Patch(OWN)],
        &[star, short, star, no_change, short],
    )
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_patch_after_an_import_with_no_policy_is_left_alone() {
    let separate: Update = (&[Import(None), Patch(OWN)], DEPLOY, Some(OWN), Some(OWN));
    play(false, &[Import(None), Patch(OWN)], &[separate; 3]).await;
    let removed: Update = (&[Import(None), Patch(2)], DEPLOY, Some(2), Some(2));
    play(false, &[Import(Some(2))], &[removed; 3]).await;
}

#[tokio::test(start_paused = true)]
async fn a_provider_that_no_longer_patches_never_gets_an_open_api_published() {
    play(
        false,
        &[Import(None), Patch(OWN)],
        &[(&[Import(None)], &[], None, Some(OWN))],
    )
    .await;
}

#[tokio::test(start_paused = true)]
async fn an_api_with_no_policy_is_deployed_unless_its_tool_did_that_or_moved_it_back_later() {
    let plain: Update = (&[Import(None)], DEPLOY, None, None);
    let triggers: Update = (&[Import(None), Deploy], &[], None, None);
    let reset_alone: Update = (&[Reset], &[], None, None);
    play(
        false,
        &[Import(None)],
        &[plain, plain, reset_alone, plain, triggers, triggers],
    )
    .await;
}

#[tokio::test(start_paused = true)]
async fn the_providers_patch_of_other_settings_is_one_more_change() {
    for backwards in [false, true] {
        let mut shop = Shop::new(false, &[Import(None)], backwards).await;
        shop.calls(&[Import(None)]).await;
        shop.world
            .user
            .patch_api(&shop.api, "/minimumCompressionSize", "100")
            .await;
        assert_eq!(shop.apply(&[]).await, DEPLOY);
    }
}

#[tokio::test(start_paused = true)]
async fn a_policy_that_the_event_does_not_show_is_never_written_and_the_outcome_says_so() {
    use ImportPolicy::{Absent, Escaped, Masked, Plain};
    for (import_policy, is_shown) in [
        (Plain, true),
        (Escaped, true),
        (Masked, false),
        (Absent, false),
    ] {
        let mut shop = Shop::new(false, &[Import(Some(2))], false).await;
        shop.world.aws.set_quirks(Quirks {
            import_policy,
            ..Quirks::default()
        });
        let (writes, policy) = if is_shown { (RESTORE, 3) } else { (DEPLOY, 2) };
        assert_eq!(shop.apply(&[Import(Some(3)), Patch(2)]).await, writes);
        assert_eq!(shop.policies(), (Some(policy), Some(policy)));
        let admits = shop
            .published()
            .iter()
            .any(|outcome| outcome.summary.contains("could not compare"));
        assert_eq!(admits, !is_shown);
    }
}

#[tokio::test(start_paused = true)]
async fn a_value_of_unknown_origin_is_held_and_an_override_is_remembered() {
    let mut shop = Shop::new(false, &[Import(Some(2))], false).await;
    assert_eq!(shop.apply(&[Import(Some(3)), Patch(7)]).await, NOTHING);
    assert_eq!(said(&shop.published()), ["attention policy-reverted"; 2]);

    shop.world[API]
        .repair(&format!("{}/prod", shop.api), &["policy-reverted"])
        .await;
    shop.apply(&[]).await;
    assert_eq!(shop.policies(), (Some(3), Some(3)));
    assert_eq!(shop.apply(&[Import(Some(4)), Patch(7)]).await, RESTORE);
}

#[tokio::test(start_paused = true)]
async fn an_api_that_is_not_opted_in_is_held_and_a_later_opt_in_does_not_restore_it() {
    let mut shop = Shop::new(false, &[Import(Some(2))], false).await;
    shop.world.user.scope_api(&shop.api, "report").await;
    assert_eq!(shop.apply(&[Import(Some(3)), Patch(2)]).await, NOTHING);
    shop.world.user.scope_api(&shop.api, "repair").await;
    assert_eq!(shop.apply(&[]).await, NOTHING);
}

#[tokio::test(start_paused = true)]
async fn a_later_policy_call_is_never_overwritten() {
    let mut shop = Shop::new(false, &[Import(Some(2))], false).await;
    shop.calls(&[Import(Some(3)), Patch(2)]).await;
    let admin = User::new(&shop.world.aws, "admin");
    admin
        .patch_api(&shop.api, "/policy", &policy_document(2))
        .await;
    assert_eq!(shop.apply(&[]).await, DEPLOY);
    assert_eq!(shop.policies(), (Some(2), Some(2)));
}

#[tokio::test(start_paused = true)]
async fn undo_puts_the_old_policy_back_and_it_is_not_restored_again() {
    let mut shop = Shop::new(false, &[Import(Some(2))], false).await;
    shop.apply(&[Import(Some(3)), Patch(2)]).await;
    let restore = shop
        .published()
        .into_iter()
        .find(|outcome| outcome.reason == "policy-reverted")
        .unwrap();
    assert_eq!(shop.world.undo(&restore).await[0].status, Status::Repaired);
    shop.world.repeat_events();
    shop.apply(&[]).await;
    assert_eq!(shop.policies(), (Some(2), Some(2)));
}

#[tokio::test(start_paused = true)]
async fn a_rollback_to_the_tools_own_deployment_stands_after_a_restore() {
    let mut shop = Shop::new(false, &[Import(Some(2))], false).await;
    shop.calls(&[Import(Some(3)), Patch(2)]).await;
    wait(3).await;
    shop.first = shop.world.user.deploy(&shop.api, "prod").await;
    assert_eq!(shop.apply(&[]).await, RESTORE);
    assert_eq!(shop.apply(&[Reset]).await, NOTHING);
    assert_eq!(shop.policies(), (Some(3), Some(2)));
}
