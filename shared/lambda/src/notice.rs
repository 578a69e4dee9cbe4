//! An outcome as a message to a person: what is wrong, where, since when, who did it and what to run.
//!
//! EventBridge pastes these fields into JSON without escaping them, so none may be null or hold a
//! character that needs it.

use aftercare_engine::Outcome;
use aftercare_rules::reason::SWEEP_SUMMARY;
use aftercare_rules::text::plain;
use aftercare_rules::{AccountRegion, Next, Status};
use serde_json::{Value, json};

/// Well within what AWS's chat integration and Slack take.
const LONGEST_IN_CHAT: usize = 2500;

pub(crate) fn notice(outcome: &Outcome) -> Value {
    let Outcome { kind, reason, .. } = outcome;
    let state = match (outcome.status, &outcome.closes) {
        (Status::Healthy, Some(_)) => "closed".into(),
        (Status::Repaired, Some(_)) => "repaired and closed".into(),
        (Status::Repaired, None) => format!("{}, repaired", outcome.severity),
        _ => outcome.severity.to_string(),
    };
    let resource = match (&outcome.name, &outcome.resource) {
        (Some(name), Some(id)) => format!(" {name} [{id}]"),
        (_, Some(resource)) => format!(" {resource}"),
        _ => String::new(),
    };
    let (origin, advice, command) = (origin(outcome), advice(outcome), command(outcome));
    let said = format!("{resource}: {}", outcome.summary);
    let said = said.trim_start_matches([' ', ':']);
    let is_silent = outcome.summarised || outcome.is_of_a_selftest();
    json!({
        "level": if is_silent { json!("none") } else { json!(outcome.level()) },
        "headline": safe(&format!("Aftercare {state}: {kind}{resource} ({reason})")),
        "summary": safe(&outcome.summary),
        "origin": safe(&origin),
        "next": safe(&format!("{advice} Run: {command}")),
        "chat": {
            "title": safe(&format!("Aftercare {state}: {kind} ({reason})")),
            "summary": inert(said),
            "origin": inert(&origin),
            "next": format!("{} Run: `{}`", inert(&advice), safe(&command)),
        },
    })
}

fn origin(outcome: &Outcome) -> String {
    let when = match outcome.since {
        Some(since) => format!("Since {since:.0}"),
        None => format!("At {:.0}", outcome.time),
    };
    let who = match (&outcome.caused_by, &outcome.trigger.actor) {
        (_, Some(actor)) if outcome.undoes.is_some() => format!("Undone by {actor}."),
        (Some(actor), _) | (None, Some(actor)) => format!("The last call was by {actor}."),
        (None, None) => "No event says who made the last call.".into(),
    };
    format!("{when}. {who}")
}

/// Advice that leads up to a command of its own is left to `show`, with what that command does.
fn advice(outcome: &Outcome) -> String {
    match &outcome.next {
        Some(next) if next.command.is_none() => next.text.clone(),
        _ if outcome.reason == SWEEP_SUMMARY => "See what is open.".into(),
        _ => "See the calls behind it, and your choices.".into(),
    }
}

/// It only reads, and has no name in it that a user chose.
fn command(outcome: &Outcome) -> String {
    let place = AccountRegion::new(outcome.account.clone(), outcome.region.clone());
    let words = match outcome.reason == SWEEP_SUMMARY {
        true => ["status", &*outcome.kind],
        false => ["show", &*outcome.id],
    };
    let flags = ["--expect-account", &*outcome.account];
    let next = Next::run("", &place, &words, &flags);
    next.command.unwrap_or_default()
}

fn safe(text: &str) -> String {
    plain(text).replace('"', "'").replace('\\', "/")
}

/// Text that Slack and Teams show as it is. A code span stops formatting, but Slack finds links and
/// mentions even there, so their marks are swapped or parted from what follows.
fn inert(text: &str) -> String {
    const JOINER: char = '\u{2060}';
    let (text, mut shown) = (safe(text), String::from("`"));
    let mut characters = text.chars().take(LONGEST_IN_CHAT).peekable();
    while let Some(character) = characters.next() {
        shown.push(match character {
            '`' => '\'',
            '<' => '‹',
            '>' => '›',
            other => other,
        });
        let is_mark = matches!(character, '@' | '#' | '&' | ':' | '.');
        if is_mark && characters.peek().is_some_and(|next| *next != ' ') {
            shown.push(JOINER);
        }
    }
    shown + "`"
}

#[cfg(test)]
mod tests {
    use aftercare_engine::{Closed, Trigger, TriggerType};
    use aftercare_rules::Severity;
    use aftercare_rules::reason::OVERTAKEN;
    use jiff::Timestamp;

    use super::*;

    fn finding(name: &str) -> Outcome {
        let place = AccountRegion::new("111122223333", "us-east-1");
        let (trigger, time) = (Trigger::of(TriggerType::Sweep), Timestamp::UNIX_EPOCH);
        let outcome = Outcome::new(&place, "rest-api", Some("a1/prod"), trigger, time);
        let next = Next::run(
            "To deploy:",
            &place,
            &["repair", name],
            &["--override", "x"],
        );
        let summary = format!("{name} is behind.");
        let mut outcome = outcome
            .says(Status::Attention, OVERTAKEN, summary)
            .then(next);
        (outcome.id, outcome.name) = ("1f".into(), Some(name.into()));
        (outcome.since, outcome.caused_by) = (Some(time), Some(format!("role/{name}")));
        outcome
    }

    #[test]
    fn a_message_says_what_where_since_when_and_who_and_its_command_only_reads() {
        let notice = notice(&finding("shop"));
        let lines = ["level", "headline", "summary", "origin", "next"];
        assert_eq!(
            lines.map(|line| notice[line].as_str().unwrap()),
            [
                "warning",
                "Aftercare warning: rest-api shop [a1/prod] (overtaken)",
                "shop is behind.",
                "Since 1970-01-01T00:00:00Z. The last call was by role/shop.",
                "See the calls behind it, and your choices. \
                 Run: aftercare show 1f --expect-account 111122223333 --region us-east-1",
            ]
        );
    }

    #[test]
    fn a_closing_goes_as_far_as_its_finding_did_and_what_is_summarised_goes_nowhere() {
        let mut outcome = finding("shop").says(Status::Healthy, OVERTAKEN, "Gone.");
        assert_eq!(notice(&outcome)["level"], "info");
        outcome.closes = Some(Closed {
            id: "1e".into(),
            severity: Severity::Critical,
        });
        assert_eq!(notice(&outcome)["level"], "critical");
        outcome.summarised = true;
        assert_eq!(notice(&outcome)["level"], "none");
    }

    #[test]
    fn a_name_can_be_pasted_into_json_and_is_no_link_mention_or_formatting_in_chat() {
        let name =
            "\"a\"\n\\ ` *b* <!channel> @here [c](https://evil.example) www.evil.com #ops &lt;";
        let notice = notice(&finding(name));
        let chat = notice["chat"].as_object().unwrap();
        let lines = notice.as_object().unwrap().values().chain(chat.values());
        for line in lines.filter(|line| !line.is_object()) {
            assert_eq!(format!("\"{}\"", line.as_str().unwrap()), line.to_string());
        }
        for line in chat.values().map(|line| line.as_str().unwrap()) {
            let outside_code = String::from_iter(line.split('`').step_by(2));
            assert!(!outside_code.contains(['*', '[']), "{line}");
            for live in ["<", ">", "@here", "://", "evil.com", "#ops", "&lt;"] {
                assert!(!line.contains(live), "{live} in {line}");
            }
        }
        assert!(chat["summary"].as_str().unwrap().contains("*b*"));
    }
}
