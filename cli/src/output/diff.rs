//! What is in force against what would be.

use std::time::Duration;

use aftercare_rules::Change;
use aftercare_rules::text::plain;
use similar::{ChangeTag, TextDiff};

use super::layout::{BAD, DIM, GOOD, paint};

pub(super) fn lines(change: &Change) -> Vec<String> {
    if change.secret {
        let why = "No diff, since the content is secret. --show-secrets prints it.";
        return vec![paint(DIM, why)];
    }
    // Past the time limit the diff is longer than it need be, and still right.
    let diff = TextDiff::configure()
        .timeout(Duration::from_secs(1))
        .diff_lines(&change.before, &change.after);
    let mut lines = Vec::new();
    for group in diff.grouped_ops(3) {
        lines.push(paint(
            DIM,
            if lines.is_empty() {
                "- in force, + wanted"
            } else {
                "  ..."
            },
        ));
        for line in group.iter().flat_map(|op| diff.iter_changes(op)) {
            let text = plain(line.value().trim_end_matches('\n'));
            lines.push(match line.tag() {
                ChangeTag::Delete => paint(BAD, &format!("- {text}")),
                ChangeTag::Insert => paint(GOOD, &format!("+ {text}")),
                ChangeTag::Equal => format!("  {text}"),
            });
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_diff_shows_the_changed_lines_harmlessly() {
        let change = Change {
            before: "same\nold\n".into(),
            after: "same\nnew\u{7}\n".into(),
            ..Change::default()
        };
        let shown = anstream::adapter::strip_str(&lines(&change).join("|")).to_string();
        assert_eq!(shown, r"- in force, + wanted|  same|- old|+ new\u{7}");
    }
}
