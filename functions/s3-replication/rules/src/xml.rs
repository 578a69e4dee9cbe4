//! A replication configuration: its XML as it came, and what that means.
//!
//! Nothing here lists the fields, so those that S3 adds later are kept and compared too.

use std::collections::BTreeSet;

use aftercare_rules::text::digest;
use aftercare_rules::{Error, Result};
use roxmltree::{Document, Node};
use serde::{Deserialize, Serialize};

/// Several times as deep as any configuration.
const DEEPEST: usize = 32;
/// Where white space is part of the value.
const VERBATIM: [&str; 4] = ["ID", "Prefix", "Key", "Value"];

/// An element with no namespace, comments or layout, and with its children sorted.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Element {
    name: String,
    text: String,
    children: Vec<Element>,
}

impl Element {
    fn read(node: Node<'_, '_>, depth: usize) -> Result<Self> {
        if depth > DEEPEST {
            return Err(invalid("it is nested too deeply"));
        }
        let name = node.tag_name().name();
        let elements = node.children().filter(Node::is_element);
        let mut children = elements
            .map(|child| Self::read(child, depth + 1))
            .collect::<Result<Vec<_>>>()?;
        children.extend(node.attributes().map(|attribute| Self {
            name: format!("@{}", attribute.name()),
            text: attribute.value().into(),
            children: Vec::new(),
        }));
        // An empty filter and one with an empty prefix both take every object.
        children.retain(|c| !(name == "Filter" && c.name == "Prefix" && c.text.is_empty()));
        children.sort();
        let texts = node.children().filter(Node::is_text);
        let mut text: String = texts.filter_map(|text| text.text()).collect();
        if !VERBATIM.contains(&name) {
            text = text.trim().into();
        }
        Ok(Self {
            name: name.into(),
            text,
            children,
        })
    }

    fn all(&self, name: &str) -> impl Iterator<Item = &Self> {
        self.children.iter().filter(move |child| child.name == name)
    }

    fn value(&self, name: &str) -> Option<&str> {
        let text = self.all(name).next().map(|child| child.text.as_str());
        text.filter(|text| !text.is_empty())
    }

    /// Values are quoted and escaped, so different elements never give the same outline.
    fn outline(&self, depth: usize, out: &mut String) {
        out.push_str(&"  ".repeat(depth));
        out.push_str(&self.name);
        if !self.text.is_empty() {
            out.push_str(&format!(": {:?}", self.text));
        }
        out.push('\n');
        for child in &self.children {
            child.outline(depth + 1, out);
        }
    }
}

fn invalid(why: impl std::fmt::Display) -> Error {
    Error::Input(format!(
        "this is not a replication configuration: {why}; give the XML that `aftercare history --show` prints"
    ))
}

/// Enough to recognise a configuration by its meaning.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Shape {
    pub(crate) digest: String,
    /// S3 makes up an id for a rule that has none, so such a configuration is known without ids.
    unnamed: bool,
}

/// A replication configuration, with S3's own XML.
#[derive(Debug, Clone)]
pub struct Configuration {
    pub(crate) text: String,
    root: Element,
}

impl Configuration {
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}');
        let document = Document::parse(text).map_err(invalid)?;
        let root = Element::read(document.root_element(), 0)?;
        if root.name != "ReplicationConfiguration" {
            return Err(invalid("its root is not ReplicationConfiguration"));
        }
        if root.value("Role").is_none() || root.all("Rule").next().is_none() {
            return Err(invalid("it needs a Role and at least one Rule"));
        }
        let text = text.into();
        Ok(Self { text, root })
    }

    pub(crate) fn role(&self) -> &str {
        self.root.value("Role").unwrap_or_default()
    }

    /// The meaning, a field a line.
    pub(crate) fn outline(&self) -> String {
        let mut out = String::new();
        self.root.outline(0, &mut out);
        out
    }

    pub(crate) fn shape(&self) -> Shape {
        self.shaped(self.root.all("Rule").any(|rule| rule.value("ID").is_none()))
    }

    pub(crate) fn has(&self, shape: &Shape) -> bool {
        self.shaped(shape.unnamed) == *shape
    }

    fn shaped(&self, unnamed: bool) -> Shape {
        let mut root = self.root.clone();
        if unnamed {
            for rule in &mut root.children {
                rule.children.retain(|field| field.name != "ID");
            }
            root.children.sort();
        }
        let mut outline = String::new();
        root.outline(0, &mut outline);
        let digest = digest(&outline);
        Shape { digest, unnamed }
    }

    /// How many of `old`'s rules are gone. A rule that was only edited or renamed is not.
    pub(crate) fn drops(&self, old: &Self) -> usize {
        let rules = || self.root.all("Rule");
        let ids: BTreeSet<_> = rules().filter_map(|rule| rule.value("ID")).collect();
        let routes: BTreeSet<_> = rules().map(route).collect();
        let survives = |rule: &Element| {
            rule.value("ID").is_some_and(|id| ids.contains(id)) || routes.contains(&route(rule))
        };
        old.root.all("Rule").filter(|rule| !survives(rule)).count()
    }
}

/// A file's configuration without its declaration, whose encoding is the file's and not the one sent.
pub(crate) fn from_file(file: &str) -> Result<String> {
    let text = Configuration::parse(file.trim_start())?.text;
    let root = Document::parse(&text)
        .map_err(invalid)?
        .root_element()
        .range();
    Ok(text[root].into())
}

/// Which objects a rule takes, and where to.
fn route(rule: &Element) -> (Vec<&Element>, Option<&str>) {
    let filter = rule.all("Filter").flat_map(|filter| &filter.children);
    let prefix = rule.all("Prefix").filter(|prefix| !prefix.text.is_empty());
    let bucket = rule.all("Destination").find_map(|to| to.value("Bucket"));
    (filter.chain(prefix).collect(), bucket)
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub(crate) fn rule(id: &str) -> String {
        format!("<Rule><ID>{id}</ID><Destination><Bucket>{id}</Bucket></Destination></Rule>")
    }

    pub(crate) fn parsed(rules: &str) -> Configuration {
        let role = "<Role>arn:aws:iam::1:role/r</Role>";
        Configuration::parse(&format!(
            "<ReplicationConfiguration>{role}{rules}</ReplicationConfiguration>"
        ))
        .unwrap()
    }

    #[test]
    fn order_namespace_and_layout_mean_nothing() {
        let other = "\u{feff}<?xml version='1.0'?><s:ReplicationConfiguration xmlns:s='urn:s3'>\r\n\
        <s:Rule> <s:Destination><s:Bucket> b </s:Bucket></s:Destination><s:ID>b</s:ID></s:Rule><!-- x -->\
        <Rule><ID>&#97;</ID><Destination><Bucket>a</Bucket></Destination></Rule>\
        <s:Role>arn:aws:iam::1:role/r</s:Role></s:ReplicationConfiguration>";
        let both = parsed(&(rule("a") + &rule("b")));
        assert!(Configuration::parse(other).unwrap().has(&both.shape()));
    }

    #[test]
    fn an_unknown_field_or_a_space_in_a_prefix_is_a_difference() {
        let with = |field: &str| parsed(&format!("<Rule><ID>a</ID>{field}</Rule>")).shape();
        assert_ne!(with("<New>1</New>"), with("<New>2</New>"));
        assert_ne!(with("<New/>"), with(""));
        assert_ne!(with("<Prefix>a</Prefix>"), with("<Prefix>a </Prefix>"));
    }

    #[test]
    fn a_rule_that_was_edited_or_named_by_s3_is_not_dropped() {
        let old = parsed(&rule("a"));
        let unnamed = parsed(&rule("a").replace("<ID>a</ID>", ""));
        assert!(old.has(&unnamed.shape()));
        assert_eq!(unnamed.drops(&old), 0);
        assert_eq!(parsed("<Rule><ID>a</ID></Rule>").drops(&old), 0);
        assert_eq!(parsed(&rule("b")).drops(&old), 1);
    }

    #[test]
    fn a_files_own_encoding_is_not_declared_to_s3() {
        let text = parsed(&rule("é")).text;
        let saved = format!("<?xml version=\"1.0\" encoding=\"UTF-16\"?>\r\n{text}\r\n");
        assert_eq!(from_file(&saved).unwrap(), text);
    }

    #[test]
    fn what_is_no_configuration_is_refused() {
        for text in ["", "{}", "<Rule/>", "<ReplicationConfiguration/>"] {
            assert!(Configuration::parse(text).is_err(), "{text}");
        }
    }
}
