use aftercare_rules::Content;

use super::*;
use crate::fact::IMPORTS_KEPT;
use crate::model::policy_meaning;

impl Case {
    /// A policy's text and its meaning are the same word here.
    fn with_policy(live: &str) -> Self {
        let mut case = Self::new();
        (case.api.policy, case.api.policy_meaning) = (Some(live.into()), Some(live.into()));
        case
    }

    fn import(&mut self, second: i64, policy: Option<&str>) {
        let policy = policy.map(String::from);
        let text = policy.clone().map(|policy| Fact::ImportedText { policy });
        let overwrite = true;
        let facts = [
            import(second),
            Fact::Imported {
                overwrite,
                policy,
                settings: None,
            },
        ];
        self.note(second, "tool", facts.into_iter().chain(text));
    }

    fn patch(&mut self, second: i64, caller: &str, policy: &str) {
        let policy = Some(policy.into());
        self.note(second, caller, [Fact::PolicySet { policy }]);
    }
}

#[test]
fn a_patch_is_the_providers_from_a_second_before_its_import_to_ten_after() {
    for (patched, answer) in [
        (None, "policy-reverted"),
        (Some(998), "policy-reverted"),
        (Some(999), "restore"),
        (Some(1010), "restore"),
        (Some(1011), "in-order"),
    ] {
        let mut case = Case::with_policy("old");
        case.import(500, Some("old"));
        case.import(1000, Some("new"));
        if let Some(second) = patched {
            case.patch(second, "tool", "old");
        }
        assert_eq!(case.of_api(), answer, "{patched:?}");
    }
}

#[test]
fn only_a_hidden_policy_with_a_patch_after_it_cannot_be_compared() {
    for (shown, is_patched, answer) in [
        (None, true, "policy-not-compared"),
        (None, false, "in-order"),
        (Some("same"), true, "in-order"),
    ] {
        let mut case = Case::with_policy("same");
        case.import(1000, shown);
        if is_patched {
            case.patch(1000, "tool", "same");
        }
        assert_eq!(case.of_api(), answer);
    }
}

#[test]
fn a_patch_that_followed_no_import_is_the_owners_unless_its_import_may_have_been_dropped() {
    for (imports, patched, answer) in [
        (1, 500, "in-order"),
        (IMPORTS_KEPT, 500, "policy-reverted"),
        (IMPORTS_KEPT, 1000, "policy-reverted"),
        (IMPORTS_KEPT, 1050, "in-order"),
    ] {
        let mut case = Case::with_policy("own");
        case.patch(patched, "owner", "own");
        for second in (1000..).step_by(100).take(imports) {
            case.import(second, Some("body"));
        }
        assert_eq!(case.of_api(), answer, "{imports} {patched}");
    }
}

#[test]
fn an_import_in_the_same_second_does_not_make_the_owners_policy_stale() {
    let mut case = Case::with_policy("own");
    case.patch(500, "owner", "own");
    case.import(1000, Some("own"));
    case.import(1000, Some("body"));
    assert_eq!(case.of_api(), "in-order");
}

#[test]
fn a_missing_policy_is_in_order_only_if_it_was_removed_or_accepted_since_it_last_showed() {
    for (seen, answer) in [(1011, "in-order"), (1012, "policy-removed")] {
        let mut case = Case::new();
        case.note(1000, "owner", [Fact::PolicyRemoved]);
        case.memory.policy_seen = Some(at(seen));
        assert_eq!(case.of_api(), answer);
    }
    for (accepted, answer) in [(1000, "in-order"), (999, "policy-removed")] {
        let mut case = Case::new();
        case.patch(1000, "owner", "own");
        case.memory.absence_accepted = Some(at(accepted));
        assert_eq!(case.of_api(), answer);
    }
}

#[test]
fn a_baseline_must_be_two_seconds_older_than_the_import() {
    for (baseline, counts) in [(998, true), (999, false)] {
        let mut case = Case::new();
        case.import(1000, None);
        case.memory.baseline = Some(at(baseline));
        case.findings();
        assert_eq!(case.memory.baseline.is_some(), counts);
    }
}

#[test]
fn a_given_policy_waits_for_a_busy_api_unless_it_is_in_force() {
    let policy = |sid| json!({"Statement": [{"Sid": sid}]}).to_string();
    for (given, answer) in [("live", "in-order"), ("other", "settling")] {
        let mut case = Case::changed(NOW);
        case.api.policy_meaning = Some(policy_meaning(&policy("live"), "id", &place()));
        case.desired = Some(DesiredContent::Deliver(Content {
            text: policy(given),
            secret: false,
        }));
        assert_eq!(case.of_api(), answer);
    }
}
