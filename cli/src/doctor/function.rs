//! One function, with the rules and queues that feed it.

use std::collections::HashMap;
use std::time::Duration;

use aftercare_rules::reason::{
    BAD_SETTING, DEAD_LETTERS, DRY_RUN, FUNCTION_OUTDATED, MAPPING_DISABLED,
    MAPPING_DROPS_FAILURES, PART_MISSING, RULE_DISABLED, RULE_OUTDATED, SWEEP_OVERDUE,
    TARGET_MISSING,
};
use aftercare_rules::text::quote;
use aftercare_rules::{Manifest, Settings, later};
use jiff::Timestamp;
use serde_json::Value;

use super::Fault;

/// A schedule given as `cron(...)` is taken to run daily.
const DAY: Duration = Duration::from_secs(24 * 3600);
const REDEPLOY: &str = "It was changed outside the stack. Delete the stack and run infra/deploy again; the ledger is kept.";

pub(super) struct Installed {
    pub(super) name: String,
    pub(super) variables: HashMap<String, String>,
    pub(super) queue: Option<Queue>,
    pub(super) dead_letters: Option<Queue>,
    pub(super) event_rule: Option<Rule>,
    pub(super) sweep_rule: Option<Rule>,
    pub(super) mappings: Vec<Mapping>,
    pub(super) last_sweep: Option<Timestamp>,
    pub(super) has_older_format: bool,
}

pub(super) struct Queue {
    pub(super) arn: String,
    pub(super) messages: u64,
}

pub(super) struct Rule {
    pub(super) enabled: bool,
    /// Its event pattern or its schedule.
    pub(super) when: String,
    pub(super) targets: Vec<String>,
}

pub(super) struct Mapping {
    pub(super) uuid: String,
    pub(super) source: String,
    pub(super) enabled: bool,
    pub(super) reports_failures: bool,
}

impl Installed {
    pub(super) fn judge(&self, kind: &Manifest, region: &str, now: Timestamp) -> Vec<Fault> {
        let aws = |words: String| Some(format!("aws {words} --region {region}"));
        let sweep_name = format!("{}-sweep", self.name);
        let faults = [
            self.settings(kind, region),
            self.format(region),
            self.rule(self.event_rule.as_ref(), &self.name, &aws),
            self.pattern(kind, region),
            self.rule(self.sweep_rule.as_ref(), &sweep_name, &aws),
            self.mapping(&aws),
            self.dead_letters(&aws),
            self.sweeps(now, &aws),
        ];
        faults.into_iter().flatten().collect()
    }

    fn settings(&self, kind: &Manifest, region: &str) -> Option<Fault> {
        let deploy = |change| Some(format!("infra/deploy --region {region} {change}"));
        match Settings::load(kind, &|name| self.variables.get(name).cloned(), None) {
            Err(error) => {
                let summary = format!("The function cannot start: {error}.");
                Some(Fault::new(
                    BAD_SETTING,
                    summary,
                    "Run infra/deploy with that parameter corrected.",
                    None,
                ))
            }
            Ok(_)
                if !["AFTERCARE_TABLE", "AFTERCARE_QUEUE_URL"]
                    .iter()
                    .all(|name| self.variables.contains_key(*name)) =>
            {
                let summary = "The function has lost its variables, as `cargo lambda deploy --env-var` does without --merge-env.";
                Some(Fault::new(BAD_SETTING, summary, REDEPLOY, None))
            }
            Ok(settings) => settings.dry_run.then(|| {
                Fault::new(
                    DRY_RUN,
                    "It only reports, because this is a dry run.",
                    "Turn repairs on:",
                    deploy("DryRun=false"),
                )
            }),
        }
    }

    fn format(&self, region: &str) -> Option<Fault> {
        self.has_older_format.then(|| {
            Fault::new(
                FUNCTION_OUTDATED,
                "The function keeps an older ledger format, so this CLI can pause it, but not resume, repair or undo.",
                "Upgrade the stack to this CLI's version:",
                Some(format!("infra/deploy --region {region}")),
            )
        })
    }

    fn rule(
        &self,
        rule: Option<&Rule>,
        name: &str,
        aws: &dyn Fn(String) -> Option<String>,
    ) -> Option<Fault> {
        let Some(rule) = rule else {
            return Some(Fault::new(
                PART_MISSING,
                format!("The rule {name} is missing."),
                REDEPLOY,
                None,
            ));
        };
        if !rule.enabled {
            let command = aws(format!("events enable-rule --name {name}"));
            return Some(Fault::new(
                RULE_DISABLED,
                format!("The rule {name} is disabled."),
                "Enable it:",
                command,
            ));
        }
        let queue = self.queue.as_ref()?;
        let summary = format!("The rule {name} does not target the function's queue.");
        (!rule.targets.contains(&queue.arn))
            .then(|| Fault::new(TARGET_MISSING, summary, REDEPLOY, None))
    }

    fn pattern(&self, kind: &Manifest, region: &str) -> Option<Fault> {
        let pattern: Value =
            serde_json::from_str(&self.event_rule.as_ref()?.when).unwrap_or_default();
        let names = pattern
            .pointer("/detail/eventName")
            .and_then(Value::as_array);
        let missed = kind
            .calls
            .iter()
            .find(|&&call| !names.is_some_and(|names| names.contains(&call.into())))?;
        let summary = format!("The rule {} does not let {missed} through.", self.name);
        let command = format!("infra/deploy --region {region}");
        Some(Fault::new(
            RULE_OUTDATED,
            summary,
            "Upgrade the stack to this CLI's version:",
            Some(command),
        ))
    }

    fn mapping(&self, aws: &dyn Fn(String) -> Option<String>) -> Option<Fault> {
        let missing = |what| Some(Fault::new(PART_MISSING, what, REDEPLOY, None));
        let Some(queue) = &self.queue else {
            return missing("The function's queue is missing.");
        };
        let Some(mapping) = self
            .mappings
            .iter()
            .find(|mapping| mapping.source == queue.arn)
        else {
            return missing("No mapping feeds the function from its queue.");
        };
        let update = |flags| {
            aws(format!(
                "lambda update-event-source-mapping --uuid {} {flags}",
                quote(&mapping.uuid)
            ))
        };
        if !mapping.enabled {
            let summary = format!(
                "The queue's mapping is disabled, and {} messages wait.",
                queue.messages
            );
            return Some(Fault::new(
                MAPPING_DISABLED,
                summary,
                "Enable it:",
                update("--enabled"),
            ));
        }
        let summary = "The mapping ignores partial batch failures, so failed messages are dropped.";
        let command = update("--function-response-types ReportBatchItemFailures");
        (!mapping.reports_failures)
            .then(|| Fault::new(MAPPING_DROPS_FAILURES, summary, "Turn them on:", command))
    }

    fn dead_letters(&self, aws: &dyn Fn(String) -> Option<String>) -> Option<Fault> {
        let Some(queue) = &self.dead_letters else {
            return Some(Fault::new(
                PART_MISSING,
                "The dead-letter queue is missing.",
                REDEPLOY,
                None,
            ));
        };
        let summary = format!(
            "Its dead-letter queue holds {}.",
            crate::output::count(queue.messages as usize, "message")
        );
        let fix = format!(
            "Find the cause in the log group /aws/lambda/{}. Delete what is malformed, and send the rest back:",
            self.name
        );
        let command = aws(format!(
            "sqs start-message-move-task --source-arn {}",
            quote(&queue.arn)
        ));
        (queue.messages > 0).then(|| Fault::new(DEAD_LETTERS, summary, &fix, command))
    }

    fn sweeps(&self, now: Timestamp, aws: &dyn Fn(String) -> Option<String>) -> Option<Fault> {
        let period = self
            .sweep_rule
            .as_ref()
            .and_then(|rule| period(&rule.when))
            .unwrap_or(DAY);
        let summary = match self.last_sweep {
            // One period may be missed, and a long sweep takes a while.
            Some(last) if now <= later(last, period * 2 + Duration::from_secs(900)) => return None,
            Some(last) => format!("The last sweep finished at {last:.0}."),
            None => "No sweep has finished yet.".into(),
        };
        let payload =
            r#"--cli-binary-format raw-in-base64-out --payload '{"action":"sweep"}' /dev/stdout"#;
        let command = aws(format!(
            "lambda invoke --function-name {} {payload}",
            self.name
        ));
        Some(Fault::new(
            SWEEP_OVERDUE,
            summary,
            "Run one, and read its answer:",
            command,
        ))
    }
}

fn period(schedule: &str) -> Option<Duration> {
    let (count, unit) = schedule.strip_prefix("rate(")?.split_once(' ')?;
    let units = [("minute", 60), ("hour", 3600), ("day", DAY.as_secs())];
    let (_, seconds) = units.iter().find(|(name, _)| unit.starts_with(name))?;
    Some(Duration::from_secs(
        u64::from(count.parse::<u32>().ok()?) * seconds,
    ))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::kinds::KINDS;

    fn faults(spoil: fn(&mut Installed)) -> Vec<&'static str> {
        let kind = KINDS[0].manifest;
        let rule = |when: String| {
            Some(Rule {
                enabled: true,
                when,
                targets: vec!["queue".into()],
            })
        };
        let mut installed = Installed {
            name: "aftercare-iot-policy".into(),
            variables: ["AFTERCARE_TABLE", "AFTERCARE_QUEUE_URL"]
                .map(|name| (name.into(), "x".into()))
                .into(),
            queue: Some(Queue {
                arn: "queue".into(),
                messages: 3,
            }),
            dead_letters: Some(Queue {
                arn: "dead".into(),
                messages: 0,
            }),
            event_rule: rule(json!({"detail": {"eventName": kind.calls}}).to_string()),
            sweep_rule: rule("rate(6 hours)".into()),
            mappings: vec![Mapping {
                uuid: "u".into(),
                source: "queue".into(),
                enabled: true,
                reports_failures: true,
            }],
            last_sweep: Some(Timestamp::UNIX_EPOCH),
            has_older_format: false,
        };
        spoil(&mut installed);
        let now = Timestamp::from_second(12 * 3600).unwrap();
        installed
            .judge(kind, "us-east-1", now)
            .iter()
            .map(|fault| fault.reason.code())
            .collect()
    }

    #[test]
    fn each_fault_is_found_by_itself() {
        assert_eq!(faults(|_| {}), [""; 0]);
        assert_eq!(
            faults(|f| drop(
                f.variables
                    .insert("AFTERCARE_DRY_RUN".into(), "true".into())
            )),
            ["dry-run"]
        );
        assert_eq!(
            faults(|f| drop(f.variables.insert("AFTERCARE_DRY_RUN".into(), "si".into()))),
            ["bad-setting"]
        );
        assert_eq!(faults(|f| f.variables.clear()), ["bad-setting"]);
        assert_eq!(faults(|f| f.has_older_format = true), ["function-outdated"]);
        assert_eq!(faults(|f| f.event_rule = None), ["part-missing"]);
        assert_eq!(
            faults(|f| f.sweep_rule.as_mut().unwrap().enabled = false),
            ["rule-disabled"]
        );
        assert_eq!(
            faults(|f| f.event_rule.as_mut().unwrap().targets.clear()),
            ["target-missing"]
        );
        assert_eq!(
            faults(|f| f.event_rule.as_mut().unwrap().when = "{}".into()),
            ["rule-outdated"]
        );
        assert_eq!(faults(|f| f.queue = None), ["part-missing"]);
        assert_eq!(
            faults(|f| f.mappings[0].source = "other".into()),
            ["part-missing"]
        );
        assert_eq!(
            faults(|f| f.mappings[0].enabled = false),
            ["mapping-disabled"]
        );
        assert_eq!(
            faults(|f| f.mappings[0].reports_failures = false),
            ["mapping-drops-failures"]
        );
        assert_eq!(
            faults(|f| f.dead_letters.as_mut().unwrap().messages = 1),
            ["dead-letters"]
        );
        assert_eq!(faults(|f| f.last_sweep = None), ["sweep-overdue"]);
        assert_eq!(
            faults(|f| f.sweep_rule.as_mut().unwrap().when = "rate(1 hour)".into()),
            ["sweep-overdue"]
        );
    }
}
