//! How Terraform and Pulumi declare a bucket's notifications, in a state and in a plan.

use aftercare_rules::Change;
use aftercare_rules::bucket::Element;
use aftercare_rules::plan::{self, Action, Conflict, InPlan, Plan, Sides};
use aftercare_rules::state::{
    Attributes, Claim, InState, Knows, Problem, Resource, ResourceType, is_same_attribute, unusable,
};
use serde_json::Value;

use crate::configuration::Configuration;

const TYPE: &str = "s3bucketnotification";
/// Each sort of entry: its attribute, that of its destination, and what S3 calls the destination.
const SORTS: [(&str, &str, &str); 3] = [
    ("topic", "topic_arn", "Topic"),
    ("queue", "queue_arn", "Queue"),
    ("lambda_function", "lambda_function_arn", "CloudFunction"),
];
const NOTIFICATION_WIPE: Conflict = Conflict {
    code: "notification-wipe",
    summary: "This change deletes notifications of the bucket that were written by {}.",
    advice: "A bucket has one configuration. Declare all its entries in one resource, or use EventBridge.",
};

/// `get` gives an attribute of the resource. `None` if they are not laid out as the provider's, and
/// in place of an entry that is not known in full.
fn entries(get: impl Fn(&str) -> Option<Value>) -> Option<Vec<Option<Element>>> {
    let mut entries = Vec::new();
    for (attribute, arn, sort) in SORTS {
        let blocks = get(attribute)?;
        if !blocks.is_null() {
            entries.extend(blocks.as_array()?.iter().map(|it| entry(it, arn, sort)));
        }
    }
    if get("eventbridge")? == true {
        entries.push(Some(leaf("EventBridgeConfiguration", "")));
    }
    Some(entries)
}

fn entry(block: &Value, arn: &str, sort: &str) -> Option<Element> {
    let fields = block.as_object()?;
    let field = |name| Some(fields.iter().find(|it| is_same_attribute(it.0, name))?.1);
    let text = |name| field(name)?.as_str().filter(|text| !text.is_empty());
    let rules = [("prefix", "filter_prefix"), ("suffix", "filter_suffix")].map(|(name, its)| {
        let rule = [leaf("Name", name), leaf("Value", text(its)?)];
        Some(Element::new("FilterRule", "", rule))
    });
    let key = Element::new("S3Key", "", rules.into_iter().flatten());
    let events = field("events")?.as_array()?.iter();
    let events = events.map(|event| Some(leaf("Event", event.as_str()?)));
    let mut children = events.collect::<Option<Vec<_>>>()?;
    children.push(leaf(sort, text(arn)?));
    children.extend(text("id").map(|id| leaf("Id", id)));
    children.extend((!key.children.is_empty()).then(|| Element::new("Filter", "", [key])));
    Some(Element::new(&format!("{sort}Configuration"), "", children))
}

fn leaf(name: &str, text: &str) -> Element {
    Element::new(name, text, [])
}

fn in_full(entries: Option<Vec<Option<Element>>>) -> Option<Configuration> {
    let entries: Option<Vec<_>> = entries?.into_iter().collect();
    entries.map(Configuration::of)
}

pub(crate) struct Declared;

impl InState for Declared {
    fn types(&self) -> &'static [ResourceType] {
        &[ResourceType {
            terraform: "aws_s3_bucket_notification",
            pulumi: &["aws:s3/bucketNotification:BucketNotification"],
            content: &["topic", "queue", "lambda_function", "eventbridge"],
            inline: None,
            part_of: &[],
        }]
    }

    fn claim(&self, owner: &Resource, _: &[&Resource]) -> Result<Claim, Problem> {
        for name in owner.of.content {
            owner.declared().get(name).open()?;
        }
        let xml = |side: &Attributes| {
            in_full(entries(|name| side.get(name).open().ok())).map(|it| it.text)
        };
        let knows = Knows::Contents {
            explained: xml(&owner.seen).into_iter().collect(),
            absence_explained: true,
            rival: None,
        };
        let content = xml(owner.declared())
            .ok_or_else(|| unusable("an entry lacks its destination or its events"))?;
        Ok(Claim::new(content, knows))
    }

    fn is_critical(&self, difference: &Change) -> bool {
        difference.before.is_empty()
    }

    fn has_global_ids(&self) -> bool {
        true
    }

    fn afterwards(&self) -> Option<&'static str> {
        Some("S3 does not send the events that were missed meanwhile.")
    }
}

impl InPlan for Declared {
    fn setting(&self, of: &str) -> Option<(&'static str, &'static [&'static str])> {
        (of == TYPE).then_some(("notification", &["bucket"]))
    }

    fn conflicts(&self) -> &'static [Conflict] {
        &[NOTIFICATION_WIPE]
    }

    /// A refresh has found entries that the resource never had, and the plan takes them away.
    fn conflict<'a>(
        &self,
        resource: &plan::Resource<'_>,
        plan: &Plan<'a>,
    ) -> Option<(Conflict, &'a str)> {
        if resource.kind.aws()? != TYPE
            || !matches!(resource.action, Action::Update | Action::Delete)
        {
            return None;
        }
        let sides = Sides::of(resource);
        let [recorded, live, wanted] = [&sides.recorded, &sides.live, &sides.wanted].map(|side| {
            entries(|name| {
                let spelt = side.names().find(|it| is_same_attribute(it, name));
                Some(spelt.and_then(|it| side.value(&[it])).unwrap_or_default())
            })
        });
        // An entry whose destination the plan has yet to make is none of the live ones.
        let wanted = Configuration::of(wanted?.into_iter().flatten());
        let recorded = in_full(recorded)?;
        let is_kept = |key| recorded.entries.contains_key(key) || wanted.entries.contains_key(key);
        let owners = plan
            .owners
            .get(&("notification", sides.live.text(&["bucket"])?));
        // A second resource in the plan has a conflict of its own.
        let is_alone = owners
            .into_iter()
            .flatten()
            .all(|it| it.address == resource.address);
        (is_alone && !in_full(live)?.entries.keys().all(is_kept))
            .then_some((NOTIFICATION_WIPE, "something else"))
    }
}
