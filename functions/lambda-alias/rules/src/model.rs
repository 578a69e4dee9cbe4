//! A function as we see it, what we remember of it, and what we can do to it.

use std::collections::{BTreeMap, BTreeSet};

use aftercare_rules::{Description, Note, Operation, Operations, Phase, Second, Tags};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::event::Fact;
use crate::snapshot::Snapshot;

pub(crate) const KEPT: usize = 20;

pub(crate) fn keep_newest<T: Ord>(set: &mut BTreeSet<T>) {
    while set.len() > KEPT {
        set.pop_first();
    }
}

/// A function as AWS shows it, as far as it was read.
#[derive(Debug, Default)]
pub struct Function {
    pub aliases: Vec<Alias>,
    pub tags: Tags,
    pub latest: Option<Snapshot>,
    /// Every version's number, if they were listed.
    pub numbers: BTreeSet<u64>,
    /// The versions that were read and exist.
    pub versions: BTreeMap<u64, Snapshot>,
    /// Of the versions that an alias is behind on: those with provisioned concurrency of their own.
    pub provisioned: BTreeSet<u64>,
    /// And those pinned to a version of the runtime that `$LATEST` does not have.
    pub pinned_runtimes: BTreeSet<u64>,
    /// The latest operation of its stack, if that was read.
    pub operation: Option<Operation>,
}

#[derive(Debug)]
pub struct Alias {
    pub name: String,
    /// `None` for `$LATEST`.
    pub version: Option<u64>,
    /// The version that gets a share of its traffic.
    pub canary: Option<u64>,
    /// That share is all of it.
    pub is_diverted: bool,
    pub revision: String,
}

impl Function {
    pub(crate) fn alias(&self, name: &str) -> Option<&Alias> {
        self.aliases.iter().find(|alias| alias.name == name)
    }

    pub(crate) fn newest(&self) -> u64 {
        self.numbers.last().copied().unwrap_or_default()
    }

    /// Whether Lambda is still at work on someone's update or version.
    pub(crate) fn is_busy(&self) -> bool {
        let theirs = self.versions.values().filter(|version| !version.is_ours);
        theirs.chain(&self.latest).any(|it| it.is_busy)
    }

    /// The parts of `$LATEST` that a version lacks, if both were read.
    pub(crate) fn beyond(&self, version: u64) -> Option<BTreeSet<String>> {
        Some(self.latest.as_ref()?.beyond(self.versions.get(&version)?))
    }
}

/// What the rules keep from one look at a function to the next.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    pub(crate) aliases: BTreeMap<String, AliasMemory>,
    /// The dates that `$LATEST` has had, and that no event explains.
    pub(crate) unheard: BTreeSet<Second>,
    /// What its runs have besides their notes: failures, and the ends of slow updates.
    pub(crate) extras: Vec<Note<Fact>>,
    /// When we last saw someone at work, with no event: on an update, a version or an alias.
    pub(crate) busy: Option<Timestamp>,
    pub operations: Operations,
    /// A version of ours has yet to be read back.
    pub(crate) is_publishing: bool,
    /// For our last few publishes: the newest version until then, and the date of `$LATEST`.
    #[serde(default)]
    pub(crate) published: BTreeSet<(u64, Second)>,
    /// The date of the `$LATEST` that Lambda would not publish, and its words.
    pub(crate) refusal: Option<(Second, String)>,
    /// Failed updates up to this time were dismissed by a person.
    pub(crate) dismissed: Option<Timestamp>,
}

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct AliasMemory {
    pub(crate) serves: u64,
    /// The versions that have had its traffic.
    pub(crate) reached: BTreeSet<u64>,
    /// When it was last seen to go back, or was held where it is by `undo` or `rollback`.
    pub(crate) went_back: Option<Second>,
    /// The revision that a move of ours rests on, and its version, until we know whether it was made.
    pub(crate) moving: Option<(String, u64)>,
    /// The date of `$LATEST` when it was last compared with that version, or the next second if that was long over.
    pub(crate) compared: Option<Second>,
    pub(crate) lacks: BTreeMap<String, Lack>,
    /// Since when an earlier version than its own has had all its traffic.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) stuck: Option<Timestamp>,
    /// The date of the `$LATEST` whose version Lambda would not give it, and its words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) refusal: Option<(Second, String)>,
}

/// The date of the last `$LATEST` that is known not to have had a part as it is now.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Since {
    pub(crate) date: Second,
    /// No other update came after it in that second.
    pub(crate) was_last: bool,
    /// We read `$LATEST` with that date. A version's date may be that of its publishing.
    #[serde(default)]
    pub(crate) was_seen: bool,
}

/// One part that an alias lacks.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Lack {
    /// [`AliasMemory::compared`] when the part was last seen as the alias serves it.
    pub(crate) since: Option<Second>,
    /// The later versions that have it as `$LATEST` does. One that is deleted stays here.
    pub(crate) like: BTreeSet<u64>,
}

impl Memory {
    pub(crate) fn note_refusal(&mut self, step: &Step, words: &str) {
        match step {
            Step::Publish { modified, .. } => self.refusal = Some((*modified, words.into())),
            Step::Move(it) => {
                let alias = self.aliases.entry(it.alias.clone()).or_default();
                alias.moving = None;
                alias.refusal =
                    (it.delivers.as_ref()).map(|(modified, _)| (*modified, words.into()));
            }
        }
    }

    /// We publish only a function that has been quiet. So a version of ours has every update of its
    /// second if it bears the date of `$LATEST`, and none if Lambda dated it at its publishing.
    pub(crate) fn since(&self, number: u64, version: &Snapshot) -> Since {
        let source = self.published.iter().rfind(|(after, _)| *after < number);
        let is_dated_later =
            version.is_ours && source.is_none_or(|(_, date)| *date != version.modified);
        Since {
            date: version.modified - i64::from(is_dated_later),
            was_last: version.is_ours,
            was_seen: false,
        }
    }

    pub(crate) fn note_step(&mut self, step: &Step, phase: Phase, now: Timestamp) {
        let it = match step {
            Step::Move(it) => it,
            Step::Publish {
                after, modified, ..
            } => {
                self.is_publishing = true;
                self.published.insert((*after, *modified));
                return keep_newest(&mut self.published);
            }
        };
        let alias = self.aliases.entry(it.alias.clone()).or_default();
        alias.moving = it.to.map(|to| (it.revision.clone(), to));
        if phase == Phase::Made {
            alias.reached.extend(it.to.into_iter().chain([it.from]));
            // It may be withdrawn and deleted before we look again.
            for lack in alias.lacks.values_mut() {
                lack.like.extend(it.to);
            }
        }
        // Before the call, since a move to the same version leaves no trace in AWS.
        if it.to.is_some_and(|to| to <= it.from) {
            alias.went_back = Some(Second::of(now));
        }
    }
}

/// A write. Lambda refuses it if what it changes has another `revision` by then.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Step {
    Publish {
        /// The newest version so far.
        after: u64,
        modified: Second,
        revision: String,
    },
    Move(Move),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Move {
    pub alias: String,
    pub revision: String,
    pub(crate) from: u64,
    /// `None` in a plan that has yet to publish it.
    pub to: Option<u64>,
    /// For a repair: the date of `$LATEST`, and the parts that the alias lacked.
    pub(crate) delivers: Option<(Second, BTreeMap<String, Since>)>,
}

impl aftercare_rules::Step for Step {
    fn describe(&self) -> Description {
        let Self::Move(Move {
            alias, from, to, ..
        }) = self
        else {
            return Description {
                repairs: false,
                ..Description::new("publish-version", "$LATEST", "Published a version.")
            };
        };
        let did = match to.filter(|to| to != from) {
            Some(to) => format!("Moved alias {alias} from version {from} to {to}."),
            None => format!("Kept alias {alias} on version {from}, and held what it lacks."),
        };
        Description::new("update-alias", alias, did).between(Some(*from), *to)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_keeps_the_newest_twenty() {
        let mut set = BTreeSet::from_iter(1..=25);
        keep_newest(&mut set);
        assert_eq!(set, BTreeSet::from_iter(6..=25));
    }
}
