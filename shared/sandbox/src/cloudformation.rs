//! CloudFormation stacks, as far as their status goes. A test sets it: no template is run.

use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use jiff::Timestamp;
use serde_json::{Map, Value};

use crate::quota::Quota;
use crate::request::{Request, add_query, short_id};
use crate::s3::xml::leaf;
use crate::service::{Answer, Error, Operation, Route, Service, read};
use crate::state::copy_entry;
use crate::{ACCOUNT, State};

const EVENTS_PER_PAGE: usize = 100;
const FIRST_STATUSES: [&str; 4] = [
    "CREATE_IN_PROGRESS",
    "UPDATE_IN_PROGRESS",
    "IMPORT_IN_PROGRESS",
    "DELETE_IN_PROGRESS",
];

static OPERATIONS: &[Operation] = &[
    read("DescribeStacks", "", describe),
    read("DescribeStackEvents", "", describe_events),
];

/// A stack's status and dates. It has no template.
#[derive(Clone, Debug, PartialEq)]
pub struct Stack {
    pub id: String,
    pub name: String,
    /// Each status that it has had, and since when, oldest first.
    pub statuses: Vec<(Timestamp, String)>,
}

impl Stack {
    pub(crate) fn new(name: &str, region: &str) -> Self {
        let suffix = short_id(name, 32);
        Self {
            id: format!("arn:aws:cloudformation:{region}:{ACCOUNT}:stack/{name}/{suffix}"),
            name: name.to_owned(),
            statuses: Vec::new(),
        }
    }

    fn status(&self) -> &str {
        self.statuses.last().map_or("", |(_, status)| status)
    }

    /// When the latest operation began. A stack that was only created has no such time.
    fn last_updated(&self) -> Option<Timestamp> {
        let mut statuses = self.statuses.iter();
        let (time, status) = statuses.rfind(|(_, status)| FIRST_STATUSES.contains(&&**status))?;
        (status != "CREATE_IN_PROGRESS").then_some(*time)
    }

    fn names(&self) -> String {
        leaf("StackId", &self.id) + &leaf("StackName", &self.name)
    }
}

pub(crate) struct CloudFormation;

impl Service for CloudFormation {
    fn name(&self) -> &'static str {
        "cloudformation"
    }

    fn route(&self, http: &HttpRequest, _: &str) -> Option<Route> {
        let mut form = Map::new();
        add_query(&mut form, str::from_utf8(http.body().bytes()?).ok()?);
        let action = form.remove("Action")?;
        let operation = OPERATIONS.iter().find(|known| action == known.name)?;
        Some((operation, form))
    }

    fn resource(&self, request: &Request) -> String {
        name_in(request.text("StackName")).to_owned()
    }

    fn copy(&self, from: &State, to: &mut State, resource: &str) {
        copy_entry(&from.stacks, &mut to.stacks, resource);
    }

    fn quotas(&self, _: &'static str) -> Vec<Quota> {
        Vec::new()
    }

    fn throttled(&self) -> Error {
        Error::new(400, "Throttling", "Rate exceeded")
    }

    fn denied_code(&self) -> &'static str {
        "AccessDenied"
    }

    fn error_body(&self, error: &Error) -> String {
        let fields = leaf("Code", error.code) + &leaf("Message", &error.message);
        format!("<ErrorResponse><Error><Type>Sender</Type>{fields}</Error></ErrorResponse>")
    }

    fn recorded_request(&self, _: &Request) -> Value {
        Value::Null
    }

    fn recorded_response(&self, _: &Request, _: &Value) -> Value {
        Value::Null
    }
}

fn name_in(name_or_id: &str) -> &str {
    name_or_id.split('/').nth(1).unwrap_or(name_or_id)
}

/// A deleted stack answers to its id only.
fn find<'a>(state: &'a State, request: &Request) -> Result<&'a Stack, Error> {
    let asked = request.text("StackName");
    let answers = |stack: &&Stack| {
        stack.id == asked || stack.name == asked && stack.status() != "DELETE_COMPLETE"
    };
    let stack = state.stacks.get(name_in(asked)).map(AsRef::as_ref);
    stack.filter(answers).ok_or_else(|| {
        let message = format!("Stack with id {asked} does not exist");
        Error::new(400, "ValidationError", message)
    })
}

fn time(name: &str, time: Option<Timestamp>) -> String {
    time.map_or_else(String::new, |time| leaf(name, &format!("{time:.3}")))
}

fn answer(request: &Request, content: &str) -> Answer {
    let (name, namespace) = (
        request.operation,
        "http://cloudformation.amazonaws.com/doc/2010-05-15/",
    );
    let result = format!("<{name}Result>{content}</{name}Result>");
    Ok(format!("<{name}Response xmlns=\"{namespace}\">{result}</{name}Response>").into())
}

fn describe(state: &State, request: &Request) -> Answer {
    if request.optional("StackName").is_none() {
        return Err(Error::not_implemented("a list of all stacks"));
    }
    let stack = find(state, request)?;
    let fields = [
        stack.names(),
        leaf("StackStatus", stack.status()),
        time("CreationTime", stack.statuses.first().map(|first| first.0)),
        time("LastUpdatedTime", stack.last_updated()),
    ];
    let stacks = format!("<Stacks><member>{}</member></Stacks>", fields.concat());
    answer(request, &stacks)
}

/// Newest first. The token is how many older events are left.
fn describe_events(state: &State, request: &Request) -> Answer {
    let stack = find(state, request)?;
    let all = stack.statuses.len();
    let end = request.text("NextToken").parse().unwrap_or(all).min(all);
    let start = end.saturating_sub(EVENTS_PER_PAGE);
    let page = stack.statuses.iter().enumerate().take(end).skip(start);
    let events = page.rev().map(|(number, (since, status))| {
        let mut fields = vec![
            stack.names(),
            leaf("EventId", &short_id(&format!("{}{number}", stack.id), 32)),
            leaf("LogicalResourceId", &stack.name),
            leaf("PhysicalResourceId", &stack.id),
            leaf("ResourceType", "AWS::CloudFormation::Stack"),
            leaf("ResourceStatus", status),
            time("Timestamp", Some(*since)),
        ];
        if FIRST_STATUSES.contains(&status.as_str()) {
            fields.push(leaf("ResourceStatusReason", "User Initiated"));
        }
        format!("<member>{}</member>", fields.concat())
    });
    let mut content = format!("<StackEvents>{}</StackEvents>", String::from_iter(events));
    if start > 0 {
        content += &leaf("NextToken", &start.to_string());
    }
    answer(request, &content)
}
