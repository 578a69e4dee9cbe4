//! Suggested commands, which must reach the same account and ledger as the one that was run.
//!
//! The flags are added only here: stored or published, one person's profile would be another's mistake.

use std::cell::RefCell;

use aftercare_rules::Next;
use aftercare_rules::text::{plain, quote};

use super::layout::{COMMAND, paint, wrap};

thread_local! {
    /// `--profile`'s value, and whether `--local` was given.
    static FLAGS: RefCell<(Option<String>, bool)> = const { RefCell::new((None, false)) };
}

pub(crate) fn keep_in_suggestions(profile: Option<&str>, local: bool) {
    FLAGS.set((profile.map(Into::into), local));
}

const EXPECT_ACCOUNT: &str = "--expect-account";

/// For another account than that of the reader's credentials, where the same name is another
/// resource. Only our own commands can check the account, so any other is given as text.
pub(crate) fn tie_to_account(next: &mut Next, account: &str) {
    match next.command.take() {
        Some(command) if command.starts_with("aftercare ") => {
            let mut words = shlex::split(&command).unwrap_or_default();
            if let Some(profile) = words.iter().position(|word| word == "--profile") {
                words.drain(profile..words.len().min(profile + 2));
            }
            let end = words
                .iter()
                .position(|word| word == "--")
                .unwrap_or(words.len());
            words.splice(end..end, [EXPECT_ACCOUNT.into(), account.into()]);
            next.command = Some(Vec::from_iter(words.iter().map(|word| quote(word))).join(" "));
        }
        Some(command) => {
            next.text += &format!(" With credentials for account {account}: {command}")
        }
        None => {}
    }
}

/// Adds each flag that the command lacks. The AWS CLI and the deploy script take `--profile` too.
pub(crate) fn add_flags(next: &mut Next) {
    let (profile, local) = FLAGS.with_borrow(Clone::clone);
    let Some(command) = &mut next.command else {
        return;
    };
    let words = shlex::split(command).unwrap_or_default();
    let (own, names) = words.split_at(words.iter().position(|w| w == "--").unwrap_or(words.len()));
    let lacks = |flag: &str| own.iter().all(|word| word != flag);
    let mut flags = Vec::new();
    if let Some(profile) = profile.filter(|_| lacks("--profile") && lacks(EXPECT_ACCOUNT)) {
        flags.extend(["--profile".into(), profile]);
    }
    if local && lacks("--local") && command.starts_with("aftercare ") {
        flags.push("--local".into());
    }
    if !flags.is_empty() {
        let words = own.iter().chain(&flags).chain(names);
        *command = Vec::from_iter(words.map(|word| quote(word))).join(" ");
    }
}

/// The lead, and beneath it the command, which is never wrapped so that it can be pasted.
pub(crate) fn suggestion(lead: &str, next: &Next, width: usize) -> Vec<String> {
    let mut next = next.clone();
    add_flags(&mut next);
    let mut lines = wrap(lead, width);
    lines.extend(next.command.map(|command| paint(COMMAND, &plain(&command))));
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_suggestion_for_another_account_cannot_be_run_in_this_one() {
        keep_in_suggestions(Some("management"), false);
        let tied = |command: &str| {
            let mut next = Next::advice("Do:");
            next.command = Some(command.into());
            tie_to_account(&mut next, "444455556666");
            add_flags(&mut next);
            (next.text, next.command)
        };
        let own = tied("aftercare repair k --profile management -- -a").1;
        assert_eq!(
            own.unwrap(),
            "aftercare repair k --expect-account 444455556666 -- -a"
        );
        let text = "Do: With credentials for account 444455556666: infra/deploy";
        assert_eq!(tied("infra/deploy"), (text.into(), None));
    }

    #[test]
    fn a_suggestion_keeps_the_profile_and_the_ledger_once() {
        keep_in_suggestions(Some("my prod"), true);
        for (stored, shown) in [
            (
                "aftercare undo 1",
                "aftercare undo 1 --profile 'my prod' --local",
            ),
            (
                "aftercare check k -- -a",
                "aftercare check k --profile 'my prod' --local -- -a",
            ),
            (
                "aws events enable-rule",
                "aws events enable-rule --profile 'my prod'",
            ),
        ] {
            let mut next = Next::advice("");
            next.command = Some(stored.into());
            add_flags(&mut next);
            add_flags(&mut next);
            assert_eq!(next.command.unwrap(), shown);
        }
    }
}
