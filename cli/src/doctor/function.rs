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

use super::installer::Installer;
use super::{Fault, Part};

/// A schedule given as `cron(...)` is taken to run daily.
const DAY: Duration = Duration::from_secs(24 * 3600);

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

fn missing(part: &str, by: &Installer) -> Option<Fault> {
    let summary = format!("{part} is missing.");
    Some(Fault::of(PART_MISSING, summary, by.restore()))
}

impl Installed {
    pub(super) fn judge(&self, kind: &Manifest, by: &Installer, now: Timestamp) -> Vec<Fault> {
        let older = "The function keeps an older ledger format, so this CLI can pause it, but not resume, repair or undo.";
        let sweep_name = format!("{}-sweep", self.name);
        let faults = [
            self.settings(kind, by),
            (self.has_older_format).then(|| {
                Fault::of(FUNCTION_OUTDATED, older, by.upgrade()).stopping(Part::Function)
            }),
            self.rule(self.event_rule.as_ref(), &self.name, by)
                .map(|it| it.stopping(Part::Rule)),
            self.pattern(kind, by),
            self.rule(self.sweep_rule.as_ref(), &sweep_name, by),
            self.mapping(by),
            self.dead_letters(by),
            self.sweeps(now, &by.region),
        ];
        faults.into_iter().flatten().collect()
    }

    fn settings(&self, kind: &Manifest, by: &Installer) -> Option<Fault> {
        let lacks = |name| !self.variables.contains_key(name);
        match Settings::load(kind, &|name| self.variables.get(name).cloned(), None) {
            Err(error) => {
                let summary = format!("The function cannot start: {error}.");
                Some(Fault::of(BAD_SETTING, summary, by.correct_setting()).stopping(Part::Function))
            }
            Ok(_) if lacks("AFTERCARE_TABLE") || lacks("AFTERCARE_QUEUE_URL") => {
                let summary = "The function has lost its variables, as `cargo lambda deploy --env-var` does without --merge-env.";
                Some(Fault::of(BAD_SETTING, summary, by.restore()).stopping(Part::Function))
            }
            Ok(settings) => settings.dry_run.then(|| {
                let summary = "It only reports, because this is a dry run.";
                Fault::of(
                    DRY_RUN,
                    summary,
                    by.set("To turn repairs on", "DryRun", "false"),
                )
            }),
        }
    }

    fn rule(&self, rule: Option<&Rule>, name: &str, by: &Installer) -> Option<Fault> {
        let Some(rule) = rule else {
            return missing(&format!("The rule {name}"), by);
        };
        if !rule.enabled {
            let summary = format!("The rule {name} is disabled.");
            let command = format!(
                "aws events enable-rule --name {name} --region {}",
                by.region
            );
            return Some(Fault::new(RULE_DISABLED, summary, "Enable it:").run(command));
        }
        let queue = self.queue.as_ref()?;
        let summary = format!("The rule {name} does not target the function's queue.");
        (!rule.targets.contains(&queue.arn))
            .then(|| Fault::of(TARGET_MISSING, summary, by.restore()))
    }

    fn pattern(&self, kind: &Manifest, by: &Installer) -> Option<Fault> {
        let pattern = &self.event_rule.as_ref()?.when;
        let pattern: Value = serde_json::from_str(pattern).unwrap_or_default();
        let names = pattern["detail"]["eventName"].as_array();
        let passes = |call: &str| names.is_some_and(|names| names.contains(&call.into()));
        let missed = kind.calls.iter().find(|call| !passes(call))?;
        let summary = format!("The rule {} does not let {missed} through.", self.name);
        Some(Fault::of(RULE_OUTDATED, summary, by.upgrade()).stopping(Part::Rule))
    }

    fn mapping(&self, by: &Installer) -> Option<Fault> {
        let Some(Queue { arn, messages }) = &self.queue else {
            return missing("The function's queue", by).map(|it| it.stopping(Part::Queue));
        };
        let Some(mapping) = self.mappings.iter().find(|it| it.source == *arn) else {
            let summary = "No mapping feeds the function from its queue.";
            return Some(Fault::of(PART_MISSING, summary, by.restore()).stopping(Part::Queue));
        };
        let (uuid, region) = (quote(&mapping.uuid), &by.region);
        let update = |flags| {
            format!(
                "aws lambda update-event-source-mapping --uuid {uuid} {flags} --region {region}"
            )
        };
        if !mapping.enabled {
            let summary = format!("The queue's mapping is disabled, and {messages} messages wait.");
            let fault = Fault::new(MAPPING_DISABLED, summary, "Enable it:");
            return Some(fault.run(update("--enabled")).stopping(Part::Queue));
        }
        let summary = "The mapping ignores partial batch failures, so failed messages are dropped.";
        let command = update("--function-response-types ReportBatchItemFailures");
        let fault = Fault::new(MAPPING_DROPS_FAILURES, summary, "Turn them on:");
        (!mapping.reports_failures).then(|| fault.run(command))
    }

    fn dead_letters(&self, by: &Installer) -> Option<Fault> {
        let Some(queue) = &self.dead_letters else {
            return missing("The dead-letter queue", by);
        };
        let (name, arn, region) = (&self.name, quote(&queue.arn), &by.region);
        let messages = crate::output::count(queue.messages as usize, "message");
        let summary = format!("Its dead-letter queue holds {messages}.");
        let fix = format!(
            "Find the cause in the log group /aws/lambda/{name}. Delete what is malformed, and send the rest back:"
        );
        let command =
            format!("aws sqs start-message-move-task --source-arn {arn} --region {region}");
        (queue.messages > 0).then(|| Fault::new(DEAD_LETTERS, summary, &fix).run(command))
    }

    fn sweeps(&self, now: Timestamp, region: &str) -> Option<Fault> {
        let (name, rule) = (&self.name, self.sweep_rule.as_ref());
        let period = rule.and_then(|rule| period(&rule.when)).unwrap_or(DAY);
        let summary = match self.last_sweep {
            // One period may be missed, and a long sweep takes a while.
            Some(last) if now <= later(last, period * 2 + Duration::from_secs(900)) => return None,
            Some(last) => format!("The last sweep finished at {last:.0}."),
            None => "No sweep has finished yet.".into(),
        };
        let payload =
            r#"--cli-binary-format raw-in-base64-out --payload '{"action":"sweep"}' /dev/stdout"#;
        let command =
            format!("aws lambda invoke --function-name {name} {payload} --region {region}");
        Some(Fault::new(SWEEP_OVERDUE, summary, "Run one, and read its answer:").run(command))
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
    use crate::doctor::installer::tests::script;
    use crate::kinds::KINDS;

    fn faults(spoil: fn(&mut Installed)) -> Vec<&'static str> {
        Vec::from_iter(judged(spoil).iter().map(|fault| fault.reason.code()))
    }

    fn judged(spoil: fn(&mut Installed)) -> Vec<Fault> {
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
        installed.judge(kind, &script(), now)
    }

    #[test]
    fn only_a_fault_on_an_events_way_stops_events() {
        let stops = |spoil| judged(spoil)[0].stops;
        assert_eq!(stops(|f| f.event_rule = None), Some(Part::Rule));
        assert_eq!(stops(|f| f.queue = None), Some(Part::Queue));
        assert_eq!(stops(|f| f.mappings[0].enabled = false), Some(Part::Queue));
        assert_eq!(stops(|f| f.variables.clear()), Some(Part::Function));
        assert_eq!(stops(|f| f.sweep_rule = None), None);
        assert_eq!(stops(|f| f.dead_letters = None), None);
        assert_eq!(stops(|f| f.mappings[0].reports_failures = false), None);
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
