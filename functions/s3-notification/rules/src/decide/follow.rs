//! Keeps the memory in step with the bucket: which entries it has and has had, and whose they are.

use std::collections::BTreeSet;
use std::time::Duration;

use aftercare_rules::bucket::{DAY, Edge, STALE_READS};
use aftercare_rules::text::digest;
use aftercare_rules::{Caller, Family, Note, Second, later};
use jiff::Timestamp;

use super::Rules;
use crate::configuration::{destination, is_terraforms};
use crate::event::Fact;
use crate::model::{Dropped, Entry, Left, Purpose, Window};

/// Twice what S3 allows a bucket. A record must stay well under DynamoDB's item limit.
const MOST_ENTRIES: usize = 200;
const MOST_OWNERS: usize = 3;
/// For this long, a late event can show that a removal was not its owner's after all.
const LATE_EVENTS: Duration = Duration::from_secs(3600);

/// Whether two callers are one program under one role.
pub(super) fn is_alike(one: &Caller, other: &Caller) -> bool {
    (one.role(), one.family) == (other.role(), other.family)
}

impl Entry {
    fn add_owner(&mut self, caller: &Caller) {
        self.owners.retain(|owner| !is_alike(owner, caller));
        self.owners.push(caller.clone());
        self.owners
            .drain(..self.owners.len().saturating_sub(MOST_OWNERS));
    }

    /// Another session of the role is a second owner only if it replaced everything. Where we know
    /// of no owner, so is anyone who did not keep part of the configuration.
    fn may_be_removed_by(&self, caller: &Caller, left: Left) -> bool {
        self.owners.contains(caller)
            || left != Left::Others && self.owners.iter().any(|owner| is_alike(owner, caller))
            || left == Left::Some && self.owners.is_empty()
    }

    /// Whether it is gone by its owner's own put.
    pub(super) fn was_given_up(&self) -> bool {
        self.dropped.as_ref().is_some_and(|it| {
            !it.by.is_empty() && it.by.iter().all(|by| self.may_be_removed_by(by, it.left))
        })
    }
}

/// The last of some puts, with those that time cannot tell from it.
fn last<'p, 'a>(puts: &'p [&'a Note<Fact>]) -> &'p [&'a Note<Fact>] {
    let time = puts.last().map(|put| put.time);
    &puts[puts.partition_point(|put| Some(put.time) < time)..]
}

impl<'a> Rules<'a> {
    pub(super) fn lag(&self) -> Duration {
        STALE_READS.min(self.context.settings.settle)
    }

    /// Whether a look at that time surely showed the call's effect.
    pub(super) fn precedes(&self, note: &Note<Fact>, look: Option<Timestamp>) -> bool {
        let shown = look.and_then(|look| look.checked_sub(self.lag()).ok());
        shown.is_some_and(|shown| note.arrived <= shown || note.second() < Second::of(shown))
    }

    /// The puts that a look at that time may not have shown.
    pub(super) fn puts_since(&self, look: Option<Timestamp>) -> Vec<&'a Note<Fact>> {
        let puts = self.puts.iter().copied();
        puts.filter(|put| !self.precedes(put, look)).collect()
    }

    pub(super) fn puts_in(&self, window: Window) -> Vec<&'a Note<Fact>> {
        let mut puts = self.puts_since(window.after);
        puts.retain(|put| put.second().may_precede(Second::of(window.by)));
        puts
    }

    /// Whether a look at that time may have been of an earlier bucket of this name.
    pub(super) fn may_predate_the_bucket(&self, look: Timestamp) -> bool {
        look < later(self.bucket.created, self.lag())
    }

    pub(super) fn has_news(&self) -> bool {
        let known = self
            .memory
            .entries
            .iter()
            .filter(|it| it.1.dropped.is_none());
        !known
            .map(|(key, _)| key)
            .eq(self.bucket.notifications.entries.keys())
            || self.arrived > self.memory.looked
    }

    pub(super) fn follow(&mut self) {
        let (now, looked) = (self.context.now, self.memory.looked);
        let is_due = looked.is_none_or(|looked| {
            // Once a day, to date a gap whose event is lost.
            let is_old = now >= later(looked, DAY) || self.may_predate_the_bucket(looked);
            is_old && !self.bucket.notifications.is_empty()
                || self.has_news()
                || !self.puts_since(Some(looked)).is_empty()
        });
        let mut entries = std::mem::take(&mut self.memory.entries);
        let seen = |it: &Entry| it.dropped.as_ref().map_or(looked, |it| it.window.after);
        entries.retain(|key, it| {
            self.born.is_none_or(|born| self.precedes(born, seen(it)))
                || self.bucket.notifications.entries.contains_key(key) && it.dropped.is_none()
        });
        self.memory.entries = entries;
        if is_due {
            self.compare(Window {
                after: looked,
                by: self.bucket.read.max(now),
            });
            self.memory.looked = Some(now);
        }
        let mut entries = std::mem::take(&mut self.memory.entries);
        entries.retain(|_, entry| self.attribute(entry));
        while entries.len() > MOST_ENTRIES {
            let dropped = entries
                .iter()
                .filter_map(|(key, it)| Some((it.dropped.as_ref()?.window.by, key)));
            let Some((_, oldest)) = dropped.min() else {
                break;
            };
            entries.remove(&oldest.clone());
        }
        self.memory.entries = entries;
        self.memory.gaps.expire(now);
    }

    /// Notes what has come and gone since the last look.
    fn compare(&mut self, window: Window) {
        let (live, puts) = (&self.bucket.notifications, self.puts_in(window));
        let ours = (self.memory.written.as_ref())
            .filter(|(step, at)| Some(*at) >= window.after && step.to == live.digest())
            .map(|(step, _)| step.purpose);
        // Any owner may switch EventBridge on, so that says nothing of who put this.
        let destinations = live.entries.values().map(destination);
        let destinations = BTreeSet::from_iter(destinations.filter(|it| it.starts_with("arn:")));
        let entries = &mut self.memory.entries;
        let mut before = entries.values().filter(|it| it.dropped.is_none());
        let left = match ours {
            Some(Purpose::Undo) => Left::AsBefore,
            _ if live.is_empty() => Left::Nothing,
            _ if before.any(|it| destinations.contains(&*it.destination)) => Left::Some,
            _ => Left::Others,
        };
        if ours == Some(Purpose::Deliver) {
            entries.retain(|key, _| live.entries.contains_key(key));
        }
        for (_, entry) in entries
            .iter_mut()
            .filter(|it| !live.entries.contains_key(it.0))
        {
            entry.dropped.get_or_insert(Dropped {
                window,
                start: Edge::bound(window.after.unwrap_or(window.by)),
                by: Vec::new(),
                left,
                lasted: false,
            });
        }

        let (copy, mut gap) = (digest(&live.text), None);
        for (key, element) in &live.entries {
            let entry = entries.entry(key.clone()).or_insert_with(|| Entry {
                destination: destination(element).chars().take(200).collect(),
                copy: String::new(),
                appeared: window,
                made: None,
                owners: Vec::new(),
                carriers: BTreeSet::new(),
                dropped: None,
            });
            entry.copy.clone_from(&copy);
            // The event of that put may be lost.
            if is_terraforms(element) {
                entry.carriers.insert(Family::Terraform);
            }
            let was_meant = entry.was_given_up();
            if let Some(dropped) = entry.dropped.take() {
                let is_real = dropped.lasted || dropped.start.exact;
                if is_real && !was_meant && ours.is_none() && dropped.left != Left::AsBefore {
                    gap = gap.or(Some(dropped.start));
                }
                entry.made = ours.and(entry.made.or(Some(entry.appeared)));
                entry.appeared = window;
            } else if let [put] = last(&puts)
                && put.caller.family.is_tool()
                && ours.is_none()
            {
                // A tool puts only what it declares. The console and CDK also put what they found.
                entry.add_owner(&put.caller);
            }
        }
        if let Some(start) = gap {
            let end = puts
                .last()
                .map_or(Edge::bound(window.by), |put| Edge::at(put.time));
            self.memory.gaps.add(start, end, self.context.now);
        }
    }

    /// Takes in the events, which may be late. False if the entry can be forgotten.
    fn attribute(&self, entry: &mut Entry) -> bool {
        let made = entry.made.unwrap_or(entry.appeared);
        let mut makers = self.puts_in(made);
        // A look can lag the put that dropped it, and that put did not make it too.
        let droppers = entry.dropped.as_ref().map(|it| self.puts_in(it.window));
        if let Some([dropper]) = droppers.as_deref().map(last) {
            // If the real dropper's event is lost, it may have after all.
            let dropping = makers.extract_if(.., |put| put == dropper);
            entry.carriers.extend(dropping.map(|put| put.caller.family));
        }
        // With no earlier look, a script may only have kept what it found.
        let is_new = made.after.is_some() || self.born.is_some();
        let makers = match last(&makers) {
            tool @ [put] if put.caller.family.is_tool() => tool,
            _ if is_new => &makers,
            _ => &[],
        };
        for put in makers {
            // Making room would change the owners at each look.
            if entry.owners.len() < MOST_OWNERS
                && !entry
                    .owners
                    .iter()
                    .any(|owner| is_alike(owner, &put.caller))
            {
                entry.add_owner(&put.caller);
            }
        }
        let seen = entry
            .dropped
            .as_ref()
            .map_or(self.memory.looked, |it| it.window.after);
        let carried = self.puts_since(entry.appeared.after).into_iter();
        let carried = carried.filter(|put| self.precedes(put, seen));
        entry.carriers.extend(
            carried
                .chain(makers.iter().copied())
                .map(|put| put.caller.family),
        );

        let Some(dropped) = &mut entry.dropped else {
            return true;
        };
        let (window, droppers) = (dropped.window, self.puts_in(dropped.window));
        if let Some(first) = droppers.first().filter(|_| dropped.left != Left::AsBefore) {
            dropped.start = Edge::at(first.time);
            dropped.by = last(&droppers)
                .iter()
                .take(MOST_OWNERS)
                .map(|put| put.caller.clone())
                .collect();
        }
        // A tool that has put its configuration again no longer declares the entry.
        let since = self.puts_since(window.after);
        let is_owner = |caller: &Caller| {
            let is_shared = dropped.by.iter().any(|by| is_alike(by, caller));
            entry
                .owners
                .iter()
                .any(|it| it == caller || !is_shared && is_alike(it, caller))
        };
        let is_undeclared = matches!(last(&since), [put] if !droppers.contains(put)
            && put.caller.family.is_tool()
            && is_owner(&put.caller));
        let is_settled = entry.was_given_up() && self.context.now >= later(window.by, LATE_EVENTS);
        !is_undeclared && (!is_settled || self.may_have_a_twin(entry))
    }

    /// Whether a tool's put kept nothing, as when two resources of one caller overwrite each other.
    pub(super) fn may_have_a_twin(&self, entry: &Entry) -> bool {
        self.is_emptied(entry) || entry.was_dropped_by_a_tool(Left::Others)
    }

    /// Whether a tool emptied the configuration, and it has stayed so.
    pub(super) fn is_emptied(&self, entry: &Entry) -> bool {
        self.bucket.notifications.is_empty() && entry.was_dropped_by_a_tool(Left::Nothing)
    }
}
