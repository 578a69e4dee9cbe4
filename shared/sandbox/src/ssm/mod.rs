//! SSM documents.

mod operations;

use std::collections::BTreeMap;

use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use jiff::Timestamp;
use serde_json::{Map, Value};

use crate::quota::Quota;
use crate::request::Request;
use crate::service::{Error, Route, Service};
use crate::state::copy_entry;
use crate::trail::{HIDDEN, lower_camel, spell_dates};
use crate::{State, Tags};

const AMAZON: &str = "Amazon";

/// An SSM document.
#[derive(Clone, Debug, PartialEq)]
pub struct Document {
    pub name: String,
    /// An account id, or `Amazon`.
    pub owner: String,
    pub document_type: String,
    pub created: Timestamp,
    pub default_version: u64,
    pub versions: BTreeMap<u64, Version>,
    /// The highest number given out, even if that version is gone.
    pub last_number: u64,
    pub tags: Tags,
}

/// One version of an SSM document.
#[derive(Clone, Debug, PartialEq)]
pub struct Version {
    pub content: String,
    /// `JSON`, `YAML` or `TEXT`.
    pub format: String,
    pub version_name: Option<String>,
    pub created: Timestamp,
    /// When it stops being `Updating`.
    pub settles: Timestamp,
    /// Whether it then is `Failed`.
    pub fails: bool,
    pub review_status: Option<String>,
    /// Their names. A version has only those that its own call gave.
    pub attachments: Vec<String>,
}

impl Document {
    pub fn latest_version(&self) -> u64 {
        self.versions
            .keys()
            .next_back()
            .copied()
            .unwrap_or_default()
    }

    /// The content that runs when nobody names a version.
    pub fn default_content(&self) -> &str {
        self.versions
            .get(&self.default_version)
            .map_or("", |version| &version.content)
    }

    pub(crate) fn owned_by_aws(name: &str, contents: &[&str], now: Timestamp) -> Self {
        Self {
            name: name.to_owned(),
            owner: AMAZON.to_owned(),
            document_type: "Command".to_owned(),
            created: now,
            default_version: 1,
            versions: (1..)
                .zip(
                    contents
                        .iter()
                        .map(|content| Version::active(content, "JSON", now)),
                )
                .collect(),
            last_number: contents.len() as u64,
            tags: Tags::new(),
        }
    }
}

impl Version {
    /// `Updating`, `Failed` or `Active`.
    pub fn status(&self, now: Timestamp) -> &'static str {
        match (now < self.settles, self.fails) {
            (true, _) => "Updating",
            (false, true) => "Failed",
            (false, false) => "Active",
        }
    }

    fn active(content: &str, format: &str, now: Timestamp) -> Self {
        Self {
            content: content.to_owned(),
            format: format.to_owned(),
            version_name: None,
            created: now,
            settles: now,
            fails: false,
            review_status: None,
            attachments: Vec::new(),
        }
    }
}

pub(crate) struct Ssm;

impl Service for Ssm {
    fn name(&self) -> &'static str {
        "ssm"
    }

    fn route(&self, http: &HttpRequest, _: &str) -> Option<Route> {
        let (_, target) = http.headers().get("x-amz-target")?.split_once('.')?;
        Some((
            operations::ALL
                .iter()
                .find(|operation| operation.name == target)?,
            Map::new(),
        ))
    }

    fn resource(&self, request: &Request) -> String {
        operations::name(request).to_owned()
    }

    fn copy(&self, from: &State, to: &mut State, resource: &str) {
        copy_entry(&from.documents, &mut to.documents, resource);
    }

    /// AWS documents no rate for these calls.
    fn quotas(&self, _: &'static str) -> Vec<Quota> {
        Vec::new()
    }

    fn throttled(&self) -> Error {
        Error::new(400, "ThrottlingException", "Rate exceeded")
    }

    fn denied_status(&self) -> u16 {
        400
    }

    fn recorded_request(&self, request: &Request) -> Value {
        let mut parameters = lower_camel(&request.body);
        if let Some(content) = parameters.get_mut("content") {
            *content = HIDDEN.into();
        }
        parameters
    }

    fn recorded_response(&self, _: &Request, response: &Value) -> Value {
        let mut elements = lower_camel(response);
        if let Some(description) = elements.get_mut("documentDescription") {
            spell_dates(description);
        }
        elements
    }
}
