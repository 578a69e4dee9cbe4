//! S3 speaks XML.

use roxmltree::{Document, Node};
use serde_json::{Map, Value, json};

use crate::request::{Request, short_id};
use crate::service::Error;

pub(super) fn malformed() -> Error {
    Error::new(
        400,
        "MalformedXML",
        "The XML you provided was not well-formed or did not validate against our published schema",
    )
}

pub(crate) fn leaf(name: &str, text: &str) -> String {
    let text = quick_xml::escape::minimal_escape(text);
    format!("<{name}>{text}</{name}>")
}

/// An answer's body.
pub(super) fn document(root: &str, content: &str) -> Value {
    let declaration = r#"<?xml version="1.0" encoding="UTF-8"?>"#;
    let namespace = "http://s3.amazonaws.com/doc/2006-03-01/";
    format!("{declaration}\n<{root} xmlns=\"{namespace}\">{content}</{root}>").into()
}

/// The XML between the root's tags.
pub(super) fn content(text: &str) -> Option<&str> {
    let document = Document::parse(text).ok()?;
    let root = document.root_element();
    text.get(root.first_element_child()?.range().start..root.last_element_child()?.range().end)
}

/// The same in S3's own words: in another order, with no layout, and with an id for each rule.
pub(super) fn respelt(request: &Request) -> Option<String> {
    fn inside(element: Node, request: &Request) -> String {
        let name = |node: &Node| node.tag_name().name().to_owned();
        let mut children = Vec::from_iter(element.children().filter(Node::is_element));
        if children.is_empty() {
            return quick_xml::escape::escape(element.text().unwrap_or_default()).into();
        }
        children.sort_by_key(name);
        let needs_id = name(&element) == "Rule" && children.iter().all(|child| name(child) != "ID");
        let id = needs_id.then(|| {
            leaf(
                "ID",
                &short_id(&format!("{} {:?}", request.serial, element.id()), 32),
            )
        });
        let tagged = children
            .iter()
            .map(|child| format!("<{0}>{1}</{0}>", name(child), inside(*child, request)));
        tagged.chain(id).collect()
    }
    Some(inside(
        Document::parse(&request.raw_body).ok()?.root_element(),
        request,
    ))
}

/// The root's name and content as CloudTrail spells them: only a repeated element is a list.
pub(super) fn to_json(text: &str) -> Result<(String, Value), Error> {
    let document = Document::parse(text).map_err(|_| malformed())?;
    let root = document.root_element();
    Ok((root.tag_name().name().to_owned(), value(root)))
}

fn value(element: Node) -> Value {
    let mut members = Map::new();
    for child in element.children().filter(Node::is_element) {
        let member = members
            .entry(child.tag_name().name())
            .or_insert(Value::Null);
        match member {
            Value::Null => *member = value(child),
            Value::Array(list) => list.push(value(child)),
            _ => *member = json!([member.take(), value(child)]),
        }
    }
    if members.is_empty() {
        element.text().unwrap_or_default().into()
    } else {
        members.into()
    }
}

/// An element that may be repeated.
pub(super) fn each(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(list) => list,
        one => std::slice::from_ref(one),
    }
}
