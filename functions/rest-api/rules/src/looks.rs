//! What our own reads of an API showed, over time. An API has no modification time, so this is
//! how we know which parts changed, and between which two moments.

use std::collections::{BTreeMap, BTreeSet};

use aftercare_rules::{Caller, Note, STALE_SECONDS, Second};
use serde::{Deserialize, Serialize};

use crate::change::Change;
use crate::definition::{Definition, digest_of};
use crate::fact::{Fact, imports};
use crate::parts::{ABSENT, Digests, Part};

const MOST_LOOKS: usize = 100;
/// In bytes. With the notes and one more look, a record stays within DynamoDB's 400 KB.
const ROOM: usize = 130_000;
/// How long after its event's time a call may still be at work, or a read may lag it.
const LAG_SECONDS: i64 = 30;
/// A read that begins this soon after a call's event may well be answered from before the call.
const LIKELY_STALE_SECONDS: i64 = 5;
pub(crate) const NOTHING: Digests = [ABSENT; 3];

/// One read, in seconds since the epoch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Look {
    pub(crate) began: Second,
    pub(crate) ended: Second,
    /// The latest call that we had heard of, whose effect this read therefore shows.
    pub(crate) heard: Second,
    /// Its listings disagreed about a route that had just changed, so one of them lagged.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_torn: bool,
}

impl Look {
    /// It shows the effect of every call before this second.
    pub(crate) fn first_unheard(&self) -> Second {
        (self.heard + 1).max(self.began - LAG_SECONDS)
    }

    pub(crate) fn may_lag(&self, call: Second) -> bool {
        self.began <= call + LIKELY_STALE_SECONDS
    }

    fn may_be_stale(&self) -> bool {
        self.may_lag(self.heard)
    }

    /// Whether an import was over by this read. A program waits for its import, so its next call shows that.
    pub(crate) fn outlasts(&self, import: Second, by: &Caller, notes: &[Note<Fact>]) -> bool {
        let mut own = notes.iter().filter(|it| it.caller == *by).map(Note::second);
        self.began > import + STALE_SECONDS
            && own.any(|second| second.follows(import) && !self.may_lag(second))
    }

    fn may_be_torn(&self, notes: &[Note<Fact>]) -> bool {
        self.is_torn
            || imports(notes).any(|import| {
                // Having heard of another's later call does not show that the import was over.
                let since = match Second::of(import.arrived) > self.began {
                    true => self.began - LAG_SECONDS,
                    false => self.first_unheard(),
                };
                (since..=self.ended + 1).contains(&import.second())
                    && !self.outlasts(import.second(), &import.caller, notes)
            })
    }
}

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Looks {
    /// Oldest first. The last one stands for now.
    pub(crate) all: Vec<Look>,
    parts: BTreeMap<Part, Versions>,
    /// The paths of the resource ids that were replaced, while some call names them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    former: BTreeMap<String, String>,
    /// Earlier looks were dropped for room.
    pub(crate) trimmed: bool,
}

/// A part's latest id, and its digests from each look that found them changed.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
struct Versions(String, Vec<(usize, Digests)>);

impl Versions {
    fn at(&self, look: usize) -> Digests {
        let version = self.1.iter().rfind(|(since, _)| *since <= look);
        version.map_or(NOTHING, |(_, digests)| *digests)
    }
}

fn live(definition: &Definition, part: &Part) -> Digests {
    definition.parts.get(part).map_or(NOTHING, |shape| shape.1)
}

impl Looks {
    /// Adds a look, unless it tells nothing new about the last, or the time since that or `deployed`.
    /// Time alone counts only outside a sweep, so that an API at rest costs no write. Returns the look that it replaces.
    pub(crate) fn add(
        &mut self,
        look: Look,
        definition: &Definition,
        notes: &[Note<Fact>],
        deployed: Option<Second>,
        is_sweep: bool,
    ) -> Option<Look> {
        let mut replaced = None;
        let live = |part: &Part| live(definition, part);
        let is_same = self.is_same(definition);
        let says_as_much = |last: &Look| {
            last.heard >= look.heard
                && Some(last.began) > deployed
                && (look.may_be_torn(notes) || !last.may_be_torn(notes))
                && (look.may_be_stale() || !last.may_be_stale())
        };
        if let Some((last, earlier)) = self.all.split_last()
            && is_same
            && says_as_much(last)
        {
            if is_sweep || look.began <= last.began + LAG_SECONDS {
                return None;
            }
            // Of the looks that tell only of time we keep the latest, or a long wait would push out all others.
            let had_no_news = |part| self.changes(part).all(|since| since < earlier.len());
            if earlier.last().is_some_and(says_as_much) && self.parts().all(had_no_news) {
                replaced = self.all.pop();
            }
        }
        while self.all.len() >= MOST_LOOKS || self.all.len() > 1 && self.size() > ROOM {
            self.drop_oldest();
        }
        self.note_ids(definition, notes);
        let number = self.all.len();
        for (part, versions) in &mut self.parts {
            if versions.at(number) != live(part) {
                versions.1.push((number, live(part)));
            }
        }
        self.all.push(look);
        replaced
    }

    fn note_ids(&mut self, definition: &Definition, notes: &[Note<Fact>]) {
        for (part, (id, _)) in &definition.parts {
            let known = &mut self.parts.entry(part.clone()).or_default().0;
            if let Some((_, path)) = part.as_route().filter(|_| !known.is_empty() && known != id) {
                self.former.insert(known.clone(), path.into());
            }
            known.clone_from(id);
        }
        let changes = notes.iter().filter_map(|note| note.fact.changes());
        let named = BTreeSet::from_iter(changes.flat_map(|it| it.done.keys()).map(Change::id));
        self.former.retain(|id, _| named.contains(id.as_str()));
    }

    /// Forgets the last look if the API has changed since, and that look is torn or may have
    /// caught an import half way. It would show changes that nobody made.
    pub(crate) fn forget_torn(&mut self, notes: &[Note<Fact>], definition: &Definition) {
        if (self.all.last()).is_some_and(|look| look.may_be_torn(notes)) {
            self.forget_last_unless_same(definition);
        }
    }

    /// The same for a look that came just after a call and may have lagged it, if the `next` has no
    /// newer call to explain the change. After more than `patience` seconds, a lost event is as likely.
    pub(crate) fn forget_stale(&mut self, next: Look, patience: i64, definition: &Definition) {
        let is_stale = |look: &Look| {
            look.may_be_stale()
                && look.heard >= next.heard
                && next.began <= look.began + patience + LAG_SECONDS
        };
        // Without the only one, the change would pass for something that every deployment has.
        if self.all.len() > 1 && self.all.last().is_some_and(is_stale) {
            self.forget_last_unless_same(definition);
        }
    }

    /// Whether the last look found the definition with this digest.
    pub(crate) fn shows(&self, definition: &str) -> bool {
        self.digest(usize::MAX) == definition
    }

    fn forget_last_unless_same(&mut self, definition: &Definition) {
        if !self.is_same(definition) {
            self.all.pop();
            self.parts.retain(|_, versions| {
                versions.1.retain(|(since, _)| *since < self.all.len());
                !versions.1.is_empty()
            });
        }
    }

    fn is_same(&self, definition: &Definition) -> bool {
        let mut parts = self.parts.keys().chain(definition.parts.keys());
        !parts.any(|part| self.differs(part, definition))
    }

    /// Whether the last look found the part otherwise.
    pub(crate) fn differs(&self, part: &Part, definition: &Definition) -> bool {
        self.now(part) != live(definition, part)
    }

    /// An API too large to remember is judged by its deployments' summaries, as if never seen.
    pub(crate) fn forget_if_too_large(&mut self) {
        if self.size() > ROOM + ROOM / 2 {
            *self = Self::default();
        }
    }

    fn drop_oldest(&mut self) {
        self.all.remove(0);
        self.trimmed = true;
        self.parts.retain(|_, versions| {
            let first = Some((0, versions.at(1))).filter(|first| first.1 != NOTHING);
            let later = versions.1.iter().filter(|(since, _)| *since > 1);
            let later = later.map(|(since, digests)| (since - 1, *digests));
            versions.1 = first.into_iter().chain(later).collect();
            !versions.1.is_empty()
        });
    }

    /// About as many bytes as it takes in the ledger.
    fn size(&self) -> usize {
        let size = |(part, versions): (&Part, &Versions)| {
            part.label().len() + versions.0.len() + 20 + 40 * versions.1.len()
        };
        let former = self
            .former
            .iter()
            .map(|(id, path)| id.len() + path.len() + 6);
        self.parts.iter().map(size).chain(former).sum()
    }

    /// Every part that some look found.
    pub(crate) fn parts(&self) -> impl Iterator<Item = &Part> {
        self.parts.keys()
    }

    pub(crate) fn id(&self, part: &Part) -> Option<&str> {
        Some(&self.parts.get(part)?.0)
    }

    /// The ids that a route's resource had before, as far as some call names them.
    pub(crate) fn former_ids(&self, part: &Part) -> impl Iterator<Item = &str> {
        let path = part.as_route().map(|(_, path)| path);
        let its = self.former.iter().filter(move |it| Some(&**it.1) == path);
        its.map(|(id, _)| id.as_str())
    }

    /// By resource id: the paths that the API has, and those of the routes that it had.
    pub(crate) fn paths<'a>(&'a self, live: Option<&'a Definition>) -> BTreeMap<&'a str, &'a str> {
        let seen = (self.parts()).filter_map(|part| Some((self.id(part)?, part.as_route()?.1)));
        let live = live.into_iter().flat_map(|live| &live.resource_ids);
        let former = self.former.iter().map(|(id, path)| (&**id, &**path));
        let paths = former
            .chain(seen)
            .chain(live.map(|(path, id)| (id.as_str(), path.as_str())));
        paths.filter(|(id, _)| !id.is_empty()).collect()
    }

    pub(crate) fn at(&self, part: &Part, look: usize) -> Digests {
        self.parts.get(part).map_or(NOTHING, |known| known.at(look))
    }

    pub(crate) fn now(&self, part: &Part) -> Digests {
        self.at(part, usize::MAX)
    }

    /// The looks that found the part other than the look before them did.
    pub(crate) fn changes(&self, part: &Part) -> impl DoubleEndedIterator<Item = usize> {
        let versions = self.parts.get(part).into_iter();
        versions.flat_map(|versions| versions.1.iter().map(|(since, _)| *since))
    }

    /// Whether some look found a change that can have been made by this second.
    pub(crate) fn saw_change_by(&self, second: Second) -> bool {
        let mut changes = self.parts().flat_map(|part| self.changes(part));
        changes.any(|look| look > 0 && self.all[look - 1].began <= second)
    }

    /// The look that a deployment of ours was made from, unless that was dropped. The one that
    /// checked it may have begun in the same second, and found another definition.
    pub(crate) fn source_of(&self, created: Second, definition: &str) -> Option<usize> {
        let by_then = (0..self.all.len()).filter(|&look| self.all[look].began <= created);
        by_then
            .rev()
            .take(2)
            .find(|&look| self.digest(look) == definition)
    }

    pub(crate) fn digest(&self, look: usize) -> String {
        let parts = self.parts().map(|part| (part, self.at(part, look)));
        digest_of(parts.filter(|(_, digests)| *digests != NOTHING))
    }

    /// Whether an import may have wiped a part that was `set`, before any look found it gone. A provider's patch follows its import.
    pub(crate) fn may_hide(
        &self,
        import: &Note<Fact>,
        part: &Part,
        set: Second,
        by: &Caller,
    ) -> bool {
        let lacks_it = |&look: &usize| self.all[look].began > set && self.at(part, look) == NOTHING;
        let next = (0..self.all.len())
            .find(lacks_it)
            .map(|look| self.all[look]);
        let second = import.second();
        !import.fact.is_merge()
            && (second > set || second == set && import.caller != *by)
            && next.is_none_or(|look| second <= look.ended)
    }

    /// The last look that was over before this second.
    pub(crate) fn last_before(&self, second: Second) -> Option<usize> {
        self.all.iter().rposition(|look| look.ended < second)
    }
}
