//! IoT policies.

mod operations;

use std::collections::BTreeMap;

use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use jiff::Timestamp;
use serde_json::Value;

use crate::quota::Quota;
use crate::request::Request;
use crate::service::{Error, Route, Service, route_by_path};
use crate::state::copy_entry;
use crate::trail::lower_camel;
use crate::{State, Tags};

/// An IoT policy.
#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    pub name: String,
    pub created: Timestamp,
    pub default_version: u64,
    pub versions: BTreeMap<u64, Version>,
    /// The highest number given out, even if that version is gone.
    pub last_number: u64,
    pub tags: Tags,
}

/// One version of an IoT policy.
#[derive(Clone, Debug, PartialEq)]
pub struct Version {
    pub document: String,
    pub created: Timestamp,
}

impl Policy {
    /// The document that devices are held to.
    pub fn default_document(&self) -> &str {
        self.versions
            .get(&self.default_version)
            .map_or("", |version| &version.document)
    }
}

pub(crate) struct Iot;

impl Service for Iot {
    fn name(&self) -> &'static str {
        "iot"
    }

    fn route(&self, http: &HttpRequest, path: &str) -> Option<Route> {
        route_by_path(operations::ALL, http.method(), path)
    }

    fn resource(&self, request: &Request) -> String {
        operations::name(request).to_owned()
    }

    fn copy(&self, from: &State, to: &mut State, resource: &str) {
        copy_entry(&from.policies, &mut to.policies, resource);
    }

    fn quotas(&self, operation: &'static str) -> Vec<Quota> {
        vec![Quota {
            bucket: operation,
            calls: 10,
            seconds: 1,
        }]
    }

    fn throttled(&self) -> Error {
        Error::new(400, "ThrottlingException", "Rate exceeded")
    }

    fn recorded_request(&self, request: &Request) -> Value {
        let mut parameters = lower_camel(&request.params());
        if request.operation == "CreatePolicyVersion" {
            parameters["setAsDefault"] = (request.get("setAsDefault") == true).into();
        }
        parameters
    }

    fn recorded_response(&self, _: &Request, response: &Value) -> Value {
        response.clone()
    }
}
