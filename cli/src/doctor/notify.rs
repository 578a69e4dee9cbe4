//! The way from an outcome to a person: the topic's rule, and a subscription or a hub.

use aftercare_rules::reason::{
    NOBODY_TOLD, PART_MISSING, RULE_DISABLED, RULE_OUTDATED, TARGET_MISSING,
};
use aftercare_rules::text::quote;

use super::Fault;
use super::function::Rule;
use super::installer::Installer;

pub(super) const NOTIFY_RULE: &str = "aftercare-notify";
pub(super) const HUB_RULE: &str = "aftercare-hub";

pub(super) struct Notifications {
    pub(super) bus: String,
    pub(super) to_topic: Option<Rule>,
    pub(super) to_hub: Option<Rule>,
    pub(super) confirmed: usize,
    pub(super) unconfirmed: usize,
}

impl Notifications {
    pub(super) fn judge(&self, by: &Installer) -> Vec<Fault> {
        let Some(to_topic) = &self.to_topic else {
            let summary =
                format!("The rule {NOTIFY_RULE} is missing, so the topic gets no outcome.");
            return vec![Fault::of(PART_MISSING, summary, by.restore())];
        };
        let old = "The topic's rule does not go by severity, so it misses some findings.";
        let faults = [
            self.rule(to_topic, NOTIFY_RULE, by),
            (!to_topic.when.contains("\"level\""))
                .then(|| Fault::of(RULE_OUTDATED, old, by.upgrade())),
            match &self.to_hub {
                Some(to_hub) => self.rule(to_hub, HUB_RULE, by),
                None => self.subscribers(by),
            },
        ];
        faults.into_iter().flatten().collect()
    }

    fn rule(&self, rule: &Rule, name: &str, by: &Installer) -> Option<Fault> {
        if !rule.enabled {
            let (summary, bus) = (format!("The rule {name} is disabled."), quote(&self.bus));
            let command = format!(
                "aws events enable-rule --name {name} --event-bus-name {bus} --region {}",
                by.region
            );
            return Some(Fault::new(RULE_DISABLED, summary, "Enable it:").run(command));
        }
        let summary = format!("The rule {name} has no target.");
        (rule.targets.is_empty()).then(|| Fault::of(TARGET_MISSING, summary, by.restore()))
    }

    fn subscribers(&self, by: &Installer) -> Option<Fault> {
        match (self.confirmed, self.unconfirmed) {
            (0, 0) => {
                let summary =
                    "The topic has no subscription and there is no hub, so nobody is told.";
                let to = "Subscribe to the topic, or use a hub. Or, to get mail";
                let fix = by.set(to, "NotificationEmail", "ADDRESS");
                Some(Fault::of(NOBODY_TOLD, summary, fix))
            }
            (0, _) => {
                let summary = "No subscription of the topic has been confirmed, so nobody is told.";
                Some(Fault::new(
                    NOBODY_TOLD,
                    summary,
                    "Follow the link in the mail from AWS.",
                ))
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::doctor::installer::tests::script;

    fn rule() -> Option<Rule> {
        Some(Rule {
            enabled: true,
            when: r#"{"detail": {"notice": {"level": ["critical"]}}}"#.into(),
            targets: vec!["somewhere".into()],
        })
    }

    fn faults(spoil: fn(&mut Notifications)) -> Vec<&'static str> {
        let mut way = Notifications {
            bus: "default".into(),
            to_topic: rule(),
            to_hub: None,
            confirmed: 1,
            unconfirmed: 0,
        };
        spoil(&mut way);
        Vec::from_iter(way.judge(&script()).iter().map(|it| it.reason.code()))
    }

    #[test]
    fn each_break_in_the_way_to_a_person_is_found_by_itself() {
        assert_eq!(faults(|_| {}), [""; 0]);
        assert_eq!(
            faults(|way| (way.confirmed, way.to_hub) = (0, rule())),
            [""; 0]
        );
        assert_eq!(faults(|way| way.confirmed = 0), ["nobody-told"]);
        assert_eq!(
            faults(|way| (way.confirmed, way.unconfirmed) = (0, 1)),
            ["nobody-told"]
        );
        assert_eq!(faults(|way| way.to_topic = None), ["part-missing"]);
        assert_eq!(
            faults(|way| way.to_topic.as_mut().unwrap().targets.clear()),
            ["target-missing"]
        );
        assert_eq!(
            faults(|way| way.to_topic.as_mut().unwrap().when.clear()),
            ["rule-outdated"]
        );
        assert_eq!(
            faults(|way| way.to_hub.insert(rule().unwrap()).enabled = false),
            ["rule-disabled"]
        );
    }
}
