//! What a test sees of a call, and what it can do to one.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

/// One HTTP request. Each of the SDK's retries is a call of its own.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub time: Timestamp,
    /// The name given to [`Sandbox::config`](crate::Sandbox::config).
    pub caller: String,
    /// `iot`, `ssm`, `apigateway`, `s3`, `lambda` or `cloudformation`.
    pub service: &'static str,
    pub operation: &'static str,
    pub method: String,
    pub path: String,
    /// The resource's name, or the REST API's id. Empty for an account-wide list.
    pub resource: String,
    /// The URL's and the body's parameters in one object, spelt as on the wire.
    pub params: Value,
    pub write: bool,
    /// The error code that the service answered with.
    pub error: Option<String>,
    pub request_id: String,
}

/// Something that goes wrong with one call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The service's throttling error, with no effect.
    Throttle,
    /// A 500, with no effect.
    ServerError,
    /// Access denied, with no effect.
    Deny,
    /// The 400 of S3, Lambda or API Gateway for bad input, with no effect.
    BadRequest,
    /// API Gateway's 404, with no effect.
    NotFound,
    /// API Gateway's 409 for a change that meets another, with no effect.
    Conflict,
    /// The call takes effect, and the client sees a timeout.
    TimeoutAfterEffect,
    /// A read is answered from the state this long ago, an hour at most. A write is unaffected.
    StaleRead(Duration),
    /// The call takes this long to reach the service.
    StallBefore(Duration),
    /// The call takes effect, and its answer takes this long.
    StallAfter(Duration),
    /// The call never reaches the service and never answers. Drop the future to model a crash.
    HangBefore,
    /// The call takes effect and never answers.
    HangAfter,
}
