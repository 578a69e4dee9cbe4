//! Policies are compared by meaning, and two different policies are never called equal.

use std::collections::BTreeSet;

use aftercare_rules::policy::meaning;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

const API: &str = "arn:aws:execute-api:us-east-1:111122223333:a1b2c3d4e5";

/// A policy's meaning, held in sets: two values are equal exactly when the policies are.
type Policy = BTreeSet<Statement>;
type Names = BTreeSet<&'static str>;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Statement {
    effect: &'static str,
    actions: (&'static str, Names),
    paths: (&'static str, Names),
    addresses: Option<(&'static str, Names)>,
}

/// Few and similar values, so that near misses are common.
fn policy() -> impl Strategy<Value = Policy> {
    let one = |of: &'static [&'static str]| prop::sample::select(of);
    let some = |of| prop::collection::btree_set(one(of), 1..3);
    let statement = (
        one(&["Allow", "Deny"]),
        (
            one(&["Action", "NotAction"]),
            some(&["*", "execute-api:*", "execute-api:Invoke"]),
        ),
        (
            one(&["Resource", "NotResource"]),
            some(&["*", "*/", "*/*", "a\"b", "a\\/b", "a/b", "a b", "A/b"]),
        ),
        prop::option::of((
            one(&["IpAddress", "NotIpAddress"]),
            some(&["10.0.0.2", "10.0.0.3", "10.0.0.2/8"]),
        )),
    );
    let statement = statement.prop_map(|(effect, actions, paths, addresses)| Statement {
        effect,
        actions,
        paths,
        addresses,
    });
    prop::collection::btree_set(statement, 1..4)
}

/// One of the many ways to write the policy down.
fn spell(policy: &Policy, seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let arn = if random.bool() { API } else { "execute-api:" };
    let (escaped, pretty) = (random.bool(), random.bool());
    let mut list = |mut items: Vec<Value>| {
        random.shuffle(&mut items);
        if items.len() == 1 && random.bool() {
            items.remove(0)
        } else {
            items.into()
        }
    };
    let mut statements = Vec::new();
    for Statement {
        effect,
        actions,
        paths,
        addresses,
    } in policy
    {
        let mut names = |names: &Names, prefix: &str| {
            list(
                names
                    .iter()
                    .map(|name| json!(format!("{prefix}{name}")))
                    .collect(),
            )
        };
        let mut statement = json!({"Effect": effect, actions.0: names(&actions.1, ""), paths.0: names(&paths.1, &format!("{arn}/"))});
        if let Some((operator, addresses)) = addresses {
            statement["Condition"] = json!({*operator: {"aws:SourceIp": names(addresses, "")}});
        }
        statements.push(statement);
    }
    let statements = list(statements);
    let text = match pretty {
        true => format!("{{\"Version\": \"2012-10-17\",\n\"Statement\": {statements:#}}}"),
        false => format!("{{\"Statement\":{statements},\"Version\":\"2012-10-17\"}}"),
    };
    let quoted = json!(text).to_string().replace('/', "\\/");
    if escaped {
        quoted[1..quoted.len() - 1].into()
    } else {
        text
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_spelling_of_a_policy_means_the_same(policy in policy(), a: u64, b: u64) {
        prop_assert_eq!(meaning(&spell(&policy, a), Some(API)), meaning(&spell(&policy, b), Some(API)));
    }

    #[test]
    fn policies_that_differ_in_one_part_are_never_equal(policy in policy(), donor in policy(), part in 0..5, a: u64, b: u64) {
        let (mut other, donor) = (policy.clone(), donor.first().unwrap().clone());
        let mut changed = other.pop_first().unwrap();
        match part {
            0 => changed.effect = donor.effect,
            1 => changed.actions = donor.actions,
            2 => changed.paths.1 = donor.paths.1,
            3 => changed.addresses = donor.addresses,
            _ => drop(other.insert(donor)),
        }
        other.insert(changed);
        let equal = meaning(&spell(&policy, a), Some(API)) == meaning(&spell(&other, b), Some(API));
        prop_assert_eq!(equal, policy == other);
    }
}
