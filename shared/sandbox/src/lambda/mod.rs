//! Lambda functions, as far as their versions and aliases go. None can be invoked.

mod operations;
mod per_version;

use std::collections::{BTreeMap, BTreeSet};

use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use jiff::Timestamp;
use serde_json::{Map, Value, json};

use crate::quota::Quota;
use crate::request::Request;
use crate::service::{Error, Route, Service, route_by_path};
use crate::state::copy_entry;
use crate::trail::lower_camel;
use crate::{State, Tags};

/// A function. Once deleted it stays, since Lambda never uses a version's number again.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Function {
    pub is_deleted: bool,
    pub latest: Version,
    pub versions: BTreeMap<u64, Version>,
    pub aliases: BTreeMap<String, Alias>,
    pub tags: Tags,
    /// The versions and aliases that have provisioned concurrency.
    pub(crate) provisioned: BTreeSet<String>,
    pub(crate) last_number: u64,
    /// The version that has `$LATEST` as it is.
    pub(crate) published: Option<u64>,
}

/// `$LATEST`, or what was published of it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Version {
    /// The code's hash and the settings, spelt as in Lambda's answers.
    pub settings: Map<String, Value>,
    pub description: String,
    pub modified: Timestamp,
    pub(crate) revision: String,
    /// It is being updated, or made ready to run, until then.
    pub(crate) ready: Timestamp,
    pub(crate) has_failed: bool,
    pub(crate) is_inactive: bool,
    pub(crate) pinned_runtime: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Alias {
    /// A number, or `$LATEST`.
    pub version: String,
    /// By version: its share of the traffic.
    pub weights: Map<String, Value>,
    pub(crate) revision: String,
}

impl Function {
    /// What most of an alias's callers get.
    pub fn served(&self, alias: &str) -> Option<&Version> {
        self.version(&self.aliases.get(alias)?.version)
    }

    pub(crate) fn version(&self, qualifier: &str) -> Option<&Version> {
        match qualifier {
            "$LATEST" => Some(&self.latest),
            number => self.versions.get(&number.parse().ok()?),
        }
    }
}

pub(crate) struct Lambda;

/// Out of a name or an ARN.
fn function_name(request: &Request) -> &str {
    let given = request
        .optional("Resource")
        .unwrap_or(request.text("FunctionName"));
    let name = given.rsplit("function:").next().unwrap_or_default();
    name.split(':').next().unwrap_or_default()
}

/// CloudTrail empties the variables, and has them even where the call did not.
fn recorded(value: &Value, has_variables: bool) -> Value {
    let mut record = lower_camel(value);
    if has_variables {
        record["environment"] = json!({});
    }
    record.as_object_mut().map(|it| it.remove("zipFile"));
    record
}

impl Service for Lambda {
    fn name(&self) -> &'static str {
        "lambda"
    }

    fn route(&self, http: &HttpRequest, path: &str) -> Option<Route> {
        route_by_path(operations::ALL, http.method(), path.trim_end_matches('/'))
    }

    fn resource(&self, request: &Request) -> String {
        function_name(request).to_owned()
    }

    fn copy(&self, from: &State, to: &mut State, resource: &str) {
        copy_entry(&from.functions, &mut to.functions, resource);
    }

    fn quotas(&self, _: &'static str) -> Vec<Quota> {
        let (bucket, calls, seconds) = ("control plane", 15, 1);
        vec![Quota {
            bucket,
            calls,
            seconds,
        }]
    }

    fn throttled(&self) -> Error {
        Error::new(429, "TooManyRequestsException", "Rate exceeded")
    }

    fn event_name(&self, operation: &'static str) -> String {
        match operation {
            "UpdateFunctionCode" | "UpdateFunctionConfiguration" => {
                format!("{operation}20150331v2")
            }
            "TagResource" => format!("{operation}20170331v2"),
            _ => format!("{operation}20150331"),
        }
    }

    fn recorded_request(&self, request: &Request) -> Value {
        let has_variables = matches!(
            request.operation,
            "CreateFunction" | "UpdateFunctionConfiguration"
        );
        recorded(&request.params(), has_variables)
    }

    fn recorded_response(&self, _: &Request, response: &Value) -> Value {
        recorded(response, response.get("LastModified").is_some())
    }
}
