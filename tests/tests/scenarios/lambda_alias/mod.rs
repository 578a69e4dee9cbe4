//! An alias that its function has left behind. The submodules are the ways in which a repair could hurt.

mod by_hand;
mod drafts;
mod events;
mod releases;
mod scope;
mod ties;
mod versions;

use std::ops::Deref;
use std::time::Duration;

use aftercare_engine::Outcome;
use aftercare_sandbox::{Agent, Fault, Quirks};
use aftercare_tests::{AFTERCARE, ALIAS, User, World, said, wait};
use serde_json::Value;

use crate::NOTHING;

const NAME: &str = "orders";
const LIVE: &str = "orders/live";
const REPAIRED: [&str; 1] = ["repaired alias-behind"];

/// A function whose aliases `live` and `next` serve version 1. Only `live` is opted in.
struct Shop(World);

impl Deref for Shop {
    type Target = World;

    fn deref(&self) -> &World {
        &self.0
    }
}

impl Shop {
    async fn new() -> Self {
        Self::tagged(&[("aftercare", "repair"), ("aftercare:alias", "live")]).await
    }

    async fn tagged(tags: &[(&str, &str)]) -> Self {
        let shop = Self(World::default());
        shop.user.create_function(NAME, &["live", "next"]).await;
        for (key, value) in tags {
            shop.user.tag_function(NAME, key, value).await;
        }
        assert_eq!(shop.told().await, NOTHING);
        shop
    }

    fn as_a(&self, name: &str, agent: Agent) -> User {
        User::with(&self.aws, name, agent)
    }

    fn person(&self) -> User {
        User::new(&self.aws, "person")
    }

    fn quirk(&self, set: impl Fn(&mut Quirks)) {
        let mut quirks = Quirks::default();
        set(&mut quirks);
        self.aws.set_quirks(quirks);
    }

    /// What is published until all is quiet.
    async fn outcomes(&self) -> Vec<Outcome> {
        self.settle().await;
        wait(600).await;
        self[ALIAS].take_published()
    }

    async fn told(&self) -> Vec<String> {
        said(&self.outcomes().await)
    }

    /// The one outcome that is published, which must be this hold.
    async fn held(&self, reason: &str) -> Outcome {
        let mut outcomes = self.outcomes().await;
        assert_eq!(
            said(&outcomes),
            [format!("attention {reason}")],
            "{outcomes:#?}"
        );
        outcomes.remove(0)
    }

    /// What a check says of `live` once all is quiet.
    async fn stands(&self) -> String {
        self.outcomes().await;
        said(&self[ALIAS].check(LIVE).await).join(", ")
    }

    /// The pipeline changes the code, and we deliver it.
    async fn deliver(&self, revision: u64) -> Outcome {
        assert!(self.user.update_code(NAME, revision).await);
        let mut outcomes = self.outcomes().await;
        assert_eq!(said(&outcomes), REPAIRED);
        outcomes.remove(0)
    }

    /// Changes each event that is not delivered yet, and delivers it.
    fn send_changed(&self, change: impl Fn(&mut Value)) {
        let mut events = self.aws.take_events();
        events
            .iter_mut()
            .for_each(|event| change(&mut event["detail"]));
        self.send(events);
    }

    fn live(&self) -> u64 {
        self.alias_version(NAME, "live")
    }

    fn operations(&self) -> Vec<&'static str> {
        let calls = self.aws.take_calls().into_iter();
        Vec::from_iter(
            calls
                .filter(|it| it.caller == AFTERCARE)
                .map(|it| it.operation),
        )
    }
}

#[tokio::test(start_paused = true)]
async fn a_change_of_code_variables_or_layers_is_published_after_the_settle_time() {
    let shop = Shop::new().await;
    shop.user.update_code(NAME, 1).await;
    shop.user
        .set_variables(NAME, &[("A", "secret"), ("B", "b0")])
        .await;
    let update = shop
        .user
        .lambda
        .update_function_configuration()
        .function_name(NAME);
    update
        .layers("arn:aws:lambda:eu-west-1:1:layer:otel:2")
        .send()
        .await
        .unwrap();
    shop.run_for(59).await;
    assert_eq!(shop.writes(), NOTHING);
    shop.run_for(6).await;
    assert_eq!(shop.writes(), ["PublishVersion", "UpdateAlias"]);
    assert_eq!((shop.live(), shop.alias_version(NAME, "next")), (2, 1));

    let outcomes = shop.outcomes().await;
    assert_eq!(said(&outcomes), REPAIRED);
    assert_eq!(
        outcomes[0].summary,
        "It serves version 1, which lacks changes to: code, layer otel, layers, variable A. \
         Published a version. Moved alias live from version 1 to 2."
    );
    assert_eq!(shop.stands().await, "healthy in-order");
}

#[tokio::test(start_paused = true)]
async fn no_variables_value_or_digest_is_stored_or_told() {
    let shop = Shop::new().await;
    shop.user.set_variables(NAME, &[("A", "hunter2")]).await;
    let told = format!("{:?}{:?}", shop.outcomes().await, shop[ALIAS].take_logged());
    let all = format!("{told}{:?}", shop.ledger_items().await);
    let digest = aftercare_rules::text::short_digest("\"hunter2\"");
    assert!(all.contains("variable A") && !all.contains("hunter2") && !all.contains(&digest));
}

#[tokio::test(start_paused = true)]
async fn a_tool_that_publishes_and_moves_the_alias_itself_sees_no_write() {
    let shop = Shop::new().await;
    shop.user.update_code(NAME, 1).await;
    shop.run_for(50).await;
    shop.user.publish(NAME).await;
    shop.run_for(50).await;
    shop.user.move_alias(NAME, "live", 2, None).await;
    assert_eq!((shop.told().await, shop.writes()), (vec![], vec![]));
}

#[tokio::test(start_paused = true)]
async fn a_variable_that_came_too_late_for_its_runs_version_is_delivered() {
    let shop = Shop::new().await;
    shop.user.update_code(NAME, 1).await;
    shop.user.publish(NAME).await;
    shop.user.set_timeout(NAME, 9).await;
    wait(5).await;
    shop.user.move_alias(NAME, "live", 2, None).await;
    shop.user.move_alias(NAME, "next", 2, None).await;
    assert_eq!(
        (shop.told().await, shop.live()),
        (REPAIRED.map(Into::into).into(), 3)
    );
}

#[tokio::test(start_paused = true)]
async fn an_alias_that_is_not_opted_in_is_pinned_and_costs_three_calls() {
    for tags in [
        &[][..],
        &[("aftercare", "repair")],
        &[("aftercare:alias", "other")],
    ] {
        let shop = Shop::tagged(tags).await;
        shop.user.update_code(NAME, 1).await;
        assert_eq!(shop.told().await, NOTHING);
        shop.operations();
        assert_eq!(said(&shop[ALIAS].check(LIVE).await), ["healthy pinned"]);
        assert_eq!(
            shop.operations(),
            ["ListAliases", "ListTags", "GetFunctionConfiguration"]
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_sweep_of_an_alias_in_order_reads_four_times_and_stores_nothing_about_it() {
    let shop = Shop::new().await;
    shop.user.create_function("plain", &[]).await;
    shop.deliver(1).await;
    shop.operations();
    shop.forget_ledger_writes();
    let swept = shop[ALIAS].sweep().await;
    let get = "GetFunctionConfiguration";
    assert_eq!(
        shop.operations(),
        [
            "ListFunctions",
            "ListAliases",
            "ListTags",
            get,
            get,
            "ListAliases"
        ]
    );
    assert_eq!(swept.last().unwrap().summary, "It has no alias.");
    assert_eq!(shop.ledger_writes(), 2, "the sweep's own start and end");
}

#[tokio::test(start_paused = true)]
async fn sams_alias_is_reported_without_an_opt_in_and_its_pinned_neighbour_is_not() {
    let shop = Shop::tagged(&[]).await;
    shop.user.update_code(NAME, 1).await;
    shop.user.publish(NAME).await;
    shop.user.move_alias(NAME, "live", 2, None).await;
    shop.user
        .tag_function(NAME, "lambda:createdBy", "SAM")
        .await;
    shop.outcomes().await;
    shop.user.set_timeout(NAME, 9).await;
    let outcomes = shop.outcomes().await;
    assert_eq!(said(&outcomes), ["would-repair alias-behind"]);
    assert_eq!(outcomes[0].resource.as_deref(), Some(LIVE));
    let advice = &outcomes[0].next.as_ref().unwrap().text;
    assert!(
        advice.contains("aftercare:alias must list live"),
        "{advice}"
    );

    // What a person chose is no fault.
    shop.as_a("person", Agent::Console)
        .update_code(NAME, 2)
        .await;
    assert_eq!(shop.stands().await, "skipped console-change");
    assert_eq!(shop.writes(), NOTHING);
}

#[tokio::test(start_paused = true)]
async fn two_aliases_get_one_version_by_a_tag_or_by_the_list() {
    let by_list = Shop::tagged(&[]).await;
    by_list[ALIAS].set("AFTERCARE_LAMBDA_ALIAS_REPAIR", "orders/*");
    let by_tag = Shop::tagged(&[("aftercare", "repair"), ("Aftercare:Alias", "live next")]).await;
    for shop in [by_list, by_tag] {
        shop.user.update_code(NAME, 1).await;
        assert_eq!(shop.told().await, REPAIRED.repeat(2));
        assert_eq!(
            shop.writes(),
            ["PublishVersion", "UpdateAlias", "UpdateAlias"]
        );
    }
}

#[tokio::test(start_paused = true)]
async fn our_own_functions_are_never_touched() {
    let world = World::default();
    world[ALIAS].set("AFTERCARE_LAMBDA_ALIAS_REPAIR", "*/*");
    let selftests = "aftercare-selftest-0123456789ab";
    for (name, variable, answer) in [
        ("aftercare-iot-policy", "A", "skipped not-eligible"),
        ("renamed", "AFTERCARE_TABLE", "skipped not-eligible"),
        (selftests, "A", "healthy in-order"),
    ] {
        world.user.create_function(name, &["live"]).await;
        wait(600).await;
        world.user.set_variables(name, &[(variable, "x")]).await;
        world.settle().await;
        assert_eq!(
            said(&world[ALIAS].repair(&format!("{name}/live"), &[]).await),
            [answer]
        );
    }
    assert!(
        world
            .aws
            .writes_by(AFTERCARE)
            .iter()
            .all(|it| it.resource == selftests)
    );
}

#[tokio::test(start_paused = true)]
async fn an_update_and_a_snapstart_version_are_waited_for() {
    let shop = Shop::new().await;
    shop.quirk(|it| {
        (it.function_update_takes, it.version_takes) =
            (Duration::from_secs(200), Duration::from_secs(100))
    });
    shop.user.update_code(NAME, 1).await;
    // The settle time counts from the end of the update, which its tool has waited for.
    shop.run_for(245).await;
    assert_eq!(shop.writes(), NOTHING);
    shop.run_for(100).await;
    assert_eq!(shop.writes(), ["PublishVersion"]);
    assert_eq!(
        (shop.told().await, shop.live()),
        (REPAIRED.map(Into::into).into(), 2)
    );
}

#[tokio::test(start_paused = true)]
async fn a_refusal_is_told_once_and_tried_again_after_a_change_or_by_hand() {
    for is_by_hand in [false, true] {
        let shop = Shop::new().await;
        shop.quirk(|it| it.code_storage_is_full = true);
        shop.user.update_code(NAME, 1).await;
        let outcomes = shop.outcomes().await;
        assert_eq!(said(&outcomes), ["attention deploy-refused"]);
        assert!(
            outcomes[0]
                .summary
                .ends_with("Code storage limit exceeded.")
        );
        shop.quirk(|_| ());
        shop[ALIAS].sweep().await;
        assert_eq!(shop.live(), 1);
        match is_by_hand {
            true => drop(shop[ALIAS].repair(LIVE, &[]).await),
            false => drop(shop.user.update_code(NAME, 2).await),
        }
        assert_eq!(
            (shop.stands().await, shop.live()),
            ("healthy in-order".into(), 2)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_version_that_fails_gets_no_traffic() {
    let shop = Shop::new().await;
    shop.user.update_code(NAME, 1).await;
    shop.quirk(|it| it.function_updates_fail = true);
    assert_eq!(
        (shop.stands().await, shop.live()),
        ("attention deploy-refused".into(), 1)
    );
    let rollback = shop[ALIAS]
        .engine()
        .rollback(LIVE, "2", &Default::default())
        .await;
    assert_eq!(rollback[0].summary, "Version 2 cannot run.");
}

#[tokio::test(start_paused = true)]
async fn a_race_with_a_person_is_lost_safely() {
    for (call, reason) in [
        ("PublishVersion", "console-change"),
        ("UpdateAlias", "canary"),
    ] {
        let shop = Shop::new().await;
        let person = shop.as_a("person", Agent::Console);
        shop.user.update_code(NAME, 1).await;
        shop.fail(call, Fault::StallBefore(Duration::from_secs(8)));
        let meddle = async {
            wait(66).await;
            match call {
                "UpdateAlias" => person.move_alias(NAME, "live", 1, Some(2)).await,
                _ => person.update_code(NAME, 2).await,
            }
        };
        tokio::join!(shop.settle(), meddle);
        assert_eq!(
            (shop.stands().await, shop.live()),
            (format!("attention {reason}"), 1)
        );
        assert!(!shop.writes().contains(&call));
    }
}
