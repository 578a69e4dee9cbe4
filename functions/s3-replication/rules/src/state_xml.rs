//! A replication configuration as a state has it, turned into the XML that S3 takes.
//!
//! A field that we do not know is an error, since delivering without it would lose it.

use aftercare_rules::text::quoted;
use serde_json::{Map, Value};

type Xml = Result<String, String>;

/// `rules` may be in Terraform's or Pulumi's spelling, standalone or inline on a bucket.
pub(crate) fn to_xml(role: &str, rules: &Value) -> Xml {
    let rules = rules
        .as_array()
        .filter(|rules| !rules.is_empty())
        .ok_or("it has no rules")?;
    let rules: String = rules
        .iter()
        .map(|value| Block::within("Rule", value, rule))
        .collect::<Xml>()?;
    let namespace = "http://s3.amazonaws.com/doc/2006-03-01/";
    Ok(format!(
        "<ReplicationConfiguration xmlns=\"{namespace}\">{}{rules}</ReplicationConfiguration>",
        leaf("Role", role)
    ))
}

fn rule(rule: &mut Block) -> Xml {
    let mut xml = rule.leaves(&["ID", "Status"])?;
    let (prefix, priority) = (rule.text("Prefix")?, rule.text("Priority")?);
    let filter = rule.block("Filter", filter)?;
    let markers = rule.block("DeleteMarkerReplication", status)?;
    let inline_markers = rule.text("DeleteMarkerReplicationStatus")?;
    // A filter makes it a rule of the second schema, which needs a priority and a word on markers.
    if filter.is_empty() {
        xml += &(leaf("Prefix", &prefix.unwrap_or_default()) + &markers);
    } else {
        xml += &(leaf("Priority", priority.as_deref().unwrap_or("0")) + &filter);
        let inline = || {
            element(
                "DeleteMarkerReplication",
                &leaf("Status", inline_markers.as_deref().unwrap_or("Disabled")),
            )
        };
        xml += &if markers.is_empty() {
            inline()
        } else {
            markers
        };
    }
    xml += &rule.block("ExistingObjectReplication", status)?;
    xml += &rule.block("SourceSelectionCriteria", |criteria| {
        Ok(criteria.block("SseKmsEncryptedObjects", status)?
            + &criteria.block("ReplicaModifications", status)?)
    })?;
    Ok(xml + &rule.block("Destination", destination)?)
}

fn filter(filter: &mut Block) -> Xml {
    let (prefix, tags) = (filter.leaves(&["Prefix"])?, filter.tags()?);
    let simple = if usize::from(!prefix.is_empty()) + tags.len() > 1 {
        element("And", &(prefix + &tags.concat()))
    } else {
        prefix + &tags.concat()
    };
    let tag = filter.block("Tag", tag)?;
    Ok(simple
        + &tag
        + &filter.block("And", |and| {
            Ok(and.leaves(&["Prefix"])? + &and.tags()?.concat())
        })?)
}

fn tag(tag: &mut Block) -> Xml {
    Ok(tag.leaves(&["Key"])? + &leaf("Value", &tag.text("Value")?.unwrap_or_default()))
}

fn destination(to: &mut Block) -> Xml {
    let mut xml = to.leaves(&["Bucket", "Account", "StorageClass"])?;
    xml.extend(
        to.text("AccountId")?
            .map(|account| leaf("Account", &account)),
    );
    xml.extend(
        to.text("ReplicaKmsKeyID")?
            .map(|key| element("EncryptionConfiguration", &leaf("ReplicaKmsKeyID", &key))),
    );
    xml += &to.block("EncryptionConfiguration", |encryption| {
        encryption.leaves(&["ReplicaKmsKeyID"])
    })?;
    xml += &to.block("AccessControlTranslation", |translation| {
        translation.leaves(&["Owner"])
    })?;
    for (name, threshold) in [("Metrics", "EventThreshold"), ("ReplicationTime", "Time")] {
        xml += &to.block(name, |timed| {
            let inline = timed.text("Minutes")?.filter(|minutes| minutes != "0");
            let inline = inline.map(|minutes| element(threshold, &leaf("Minutes", &minutes)));
            Ok(status(timed)?
                + &inline.unwrap_or_default()
                + &timed.block(threshold, |time| time.leaves(&["Minutes"]))?)
        })?;
    }
    Ok(xml)
}

fn status(block: &mut Block) -> Xml {
    let inline = block.text("Enabled")?.map(|enabled| {
        if enabled == "true" {
            "Enabled"
        } else {
            "Disabled"
        }
    });
    Ok(block.leaves(&["Status"])?
        + &inline
            .map(|status| leaf("Status", status))
            .unwrap_or_default())
}

fn element(name: &str, xml: &str) -> String {
    format!("<{name}>{xml}</{name}>")
}

fn leaf(name: &str, text: &str) -> String {
    element(name, &quick_xml::escape::partial_escape(text))
}

/// The fields that are not read yet, by their names without case or underscores.
struct Block(Map<String, Value>);

impl Block {
    fn within(name: &str, value: &Value, read: impl FnOnce(&mut Self) -> Xml) -> Xml {
        let fields = match value {
            Value::Object(fields) => fields.clone(),
            // Terraform's way to write a block that is there and empty.
            Value::Null => Map::new(),
            _ => return Err(format!("its {name} is not a block")),
        };
        let is_set = |(key, value): &(String, Value)| {
            !key.starts_with("__")
                && !value.is_null()
                && value != ""
                && value.as_array().is_none_or(|items| !items.is_empty())
        };
        let fields = fields.into_iter().filter(is_set);
        let mut block = Self(
            fields
                .map(|(key, value)| (key.replace('_', "").to_lowercase(), value))
                .collect(),
        );
        let xml = read(&mut block)?;
        match block.0.keys().next() {
            Some(unknown) => Err(format!(
                "its {name} has a field {unknown} that this version cannot translate",
                unknown = quoted(unknown)
            )),
            None => Ok(element(name, &xml)),
        }
    }

    fn text(&mut self, name: &str) -> Result<Option<String>, String> {
        match self.0.remove(&name.to_lowercase()) {
            None => Ok(None),
            Some(Value::String(text)) => Ok(Some(text)),
            Some(value @ (Value::Number(_) | Value::Bool(_))) => Ok(Some(value.to_string())),
            Some(_) => Err(format!("its {name} is not a plain value")),
        }
    }

    fn leaves(&mut self, names: &[&str]) -> Xml {
        names
            .iter()
            .map(|name| {
                Ok(self
                    .text(name)?
                    .map(|text| leaf(name, &text))
                    .unwrap_or_default())
            })
            .collect()
    }

    /// Terraform has a block as a list of one. Pulumi has an object, or that list under a plural.
    fn block(&mut self, name: &str, read: impl FnOnce(&mut Self) -> Xml) -> Xml {
        let key = name.to_lowercase();
        match self
            .0
            .remove(&key)
            .or_else(|| self.0.remove(&format!("{key}s")))
        {
            None => Ok(String::new()),
            Some(Value::Array(items)) if items.len() == 1 => Self::within(name, &items[0], read),
            Some(value) => Self::within(name, &value, read),
        }
    }

    fn tags(&mut self) -> Result<Vec<String>, String> {
        // CloudFormation's spelling, which Pulumi's native provider keeps.
        match self
            .0
            .remove("tagfilter")
            .or_else(|| self.0.remove("tagfilters"))
        {
            Some(Value::Array(tags)) => {
                return tags.iter().map(|it| Self::within("Tag", it, tag)).collect();
            }
            Some(one) => return Ok(vec![Self::within("Tag", &one, tag)?]),
            None => {}
        }
        let tags = self.0.remove("tags").unwrap_or_else(|| Map::new().into());
        let pair = |(key, value): (&String, &Value)| {
            Some(element(
                "Tag",
                &(leaf("Key", key) + &leaf("Value", value.as_str()?)),
            ))
        };
        let tags = tags.as_object().and_then(|tags| {
            tags.iter()
                .filter(|(key, _)| *key != "__defaults")
                .map(pair)
                .collect()
        });
        tags.ok_or_else(|| "its tags are not plain text".into())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_spelling_gives_the_same_xml() {
        let terraform = json!([{"id": "a&b", "status": "Enabled", "prefix": "", "priority": 0,
            "filter": [{"prefix": "", "tag": [], "and": [{"prefix": "x/", "tags": {"Team_A": "1"}}]}],
            "delete_marker_replication": [{"status": "Disabled"}], "source_selection_criteria": [],
            "destination": [{"bucket": "b", "account": "1", "storage_class": null,
                "metrics": [{"status": "Enabled", "event_threshold": [{"minutes": 15}]}]}]}]);
        let pulumi_inline = json!([{"__defaults": [], "id": "a&b", "status": "Enabled",
            "filter": {"prefix": "x/", "tags": {"Team_A": "1"}},
            "destination": {"bucket": "b", "accountId": "1", "metrics": {"status": "Enabled", "minutes": 15}}}]);
        let xml = to_xml("r", &terraform).unwrap();
        assert_eq!(to_xml("r", &pulumi_inline).unwrap(), xml);
        let native = json!([{"id": "a&b", "status": "Enabled",
            "filter": {"and": {"prefix": "x/", "tagFilters": [{"key": "Team_A", "value": "1"}]}},
            "destination": {"bucket": "b", "account": "1", "metrics": {"status": "Enabled", "eventThreshold": {"minutes": 15}}}}]);
        assert_eq!(to_xml("r", &native).unwrap(), xml);
        assert!(xml.ends_with(
            "<Role>r</Role><Rule><ID>a&amp;b</ID><Status>Enabled</Status><Priority>0</Priority>\
             <Filter><And><Prefix>x/</Prefix><Tag><Key>Team_A</Key><Value>1</Value></Tag></And></Filter>\
             <DeleteMarkerReplication><Status>Disabled</Status></DeleteMarkerReplication>\
             <Destination><Bucket>b</Bucket><Account>1</Account><Metrics><Status>Enabled</Status>\
             <EventThreshold><Minutes>15</Minutes></EventThreshold></Metrics></Destination></Rule>\
             </ReplicationConfiguration>"
        ), "{xml}");
    }

    #[test]
    fn a_field_that_we_do_not_know_is_never_dropped() {
        let rules =
            json!([{"status": "Enabled", "destination": {"bucket": "b", "newThing": true}}]);
        assert!(to_xml("r", &rules).unwrap_err().contains("newthing"));
    }
}
