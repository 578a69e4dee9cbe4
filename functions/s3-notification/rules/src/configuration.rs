//! A notification configuration: its XML as it came, and its entries by their meaning.

use std::collections::{BTreeMap, BTreeSet};

use aftercare_rules::Result;
use aftercare_rules::bucket::{Element, Schema};
use aftercare_rules::text::short_digest;

const SCHEMA: Schema = Schema {
    root: "NotificationConfiguration",
    noun: "notification configuration",
};
/// Each sort of entry's element that has its destination.
const DESTINATIONS: [&str; 3] = ["Topic", "Queue", "CloudFunction"];

/// All that a bucket notifies.
#[derive(Debug, Clone, Default)]
pub struct Configuration {
    pub text: String,
    /// By the digest of each one's meaning.
    pub(crate) entries: BTreeMap<String, Element>,
}

/// An entry less its id, which S3 makes up and CDK hashes. S3 also respells a filter's names.
fn meaning(entry: &Element) -> Element {
    let is_void = |it: &Element| match &*it.name {
        "Id" => true,
        "FilterRule" => it.value("Value").is_none(),
        "Filter" | "S3Key" => it.children.is_empty(),
        _ => false,
    };
    let text = match &*entry.name {
        "Name" => entry.text.to_lowercase(),
        _ => entry.text.clone(),
    };
    let children = entry.children.iter().map(meaning);
    Element::new(&entry.name, &text, children.filter(|it| !is_void(it)))
}

/// Where an entry's events go.
pub(crate) fn destination(entry: &Element) -> &str {
    let arn = DESTINATIONS.iter().find_map(|name| entry.value(name));
    arn.unwrap_or(entry.name.trim_end_matches("Configuration"))
}

/// Whether the entry has an id that Terraform's provider makes up where none is given.
pub(crate) fn is_terraforms(entry: &Element) -> bool {
    entry.value("Id").is_some_and(|id| id.starts_with("tf-s3-"))
}

impl Configuration {
    pub fn parse(text: &str) -> Result<Self> {
        let (root, text) = SCHEMA.parse(text.trim_start_matches('\u{feff}'))?;
        let entries = root
            .children
            .into_iter()
            .filter(|it| !it.name.starts_with('@'));
        let text = text.into();
        Ok(Self {
            text,
            ..Self::of(entries)
        })
    }

    /// S3 takes each id once, so a later entry with an earlier one's gets a new one from S3.
    pub(crate) fn of(entries: impl IntoIterator<Item = Element>) -> Self {
        let (mut all, mut ids) = (BTreeMap::new(), BTreeSet::new());
        for mut entry in entries {
            (entry.children).retain(|it| it.name != "Id" || ids.insert(it.text.clone()));
            all.insert(short_digest(&meaning(&entry).outline()), entry);
        }
        // In the order of S3's schema.
        let mut sorted = Vec::from_iter(all.values());
        sorted.sort_by_key(|entry| {
            DESTINATIONS
                .iter()
                .take_while(|it| entry.value(it).is_none())
                .count()
        });
        let (root, inside) = (
            SCHEMA.root,
            String::from_iter(sorted.into_iter().map(Element::xml)),
        );
        let text =
            format!("<{root} xmlns=\"http://s3.amazonaws.com/doc/2006-03-01/\">{inside}</{root}>");
        Self { text, entries: all }
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub(crate) fn digest(&self) -> String {
        short_digest(&String::from_iter(self.entries.keys().map(String::as_str)))
    }

    /// For a diff.
    pub(crate) fn outline(&self) -> String {
        self.entries
            .values()
            .map(|it| meaning(it).outline())
            .collect()
    }
}
