//! The sandbox's mutable core: carries out one call and keeps the records of it.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use crate::agent::Identity;
use crate::quota::Meter;
use crate::request::{Request, drop_nulls};
use crate::service::{Answer, Error, Handler, Operation, Service};
use crate::{Call, Fault, Quirks, State, apigateway, trail};

/// How far back a stale read can go.
const HISTORY: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub(crate) struct World {
    pub(crate) state: State,
    pub(crate) quirks: Quirks,
    pub(crate) calls: Vec<Call>,
    pub(crate) events: Vec<Value>,
    /// By access key.
    pub(crate) callers: HashMap<String, Arc<Identity>>,
    /// By caller.
    pub(crate) refusals: HashMap<String, Fault>,
    pub(crate) serial: u64,
    history: VecDeque<Undo>,
    meter: Meter,
}

/// A request that has been understood and not yet carried out.
pub(crate) struct Pending {
    pub(crate) service: &'static dyn Service,
    pub(crate) operation: &'static Operation,
    pub(crate) caller: Arc<Identity>,
    pub(crate) request: Request,
    pub(crate) call: Call,
}

/// One resource as it was before a write.
struct Undo {
    time: Timestamp,
    service: &'static dyn Service,
    resource: String,
    before: State,
}

impl Undo {
    fn apply(&self, state: &mut State) {
        self.service.copy(&self.before, state, &self.resource);
    }
}

impl World {
    pub(crate) fn perform(&mut self, pending: &Pending, fault: Option<Fault>) -> Answer {
        let Pending {
            service,
            caller,
            request,
            call,
            ..
        } = pending;
        let mut answer = self.answer(pending, fault);
        if let Ok(response) = &mut answer {
            // AWS shows null templates in the answer to a write too. Its real callers can parse
            // that, and the Rust SDK that stands in for them here cannot.
            let kept: &[&str] = if call.write {
                &[]
            } else {
                &apigateway::TEMPLATE_MAPS
            };
            drop_nulls(response, kept);
        }
        if call.write {
            self.events.push(trail::event(
                *service,
                caller,
                request,
                &call.request_id,
                &answer,
            ));
        }
        let error = answer.as_ref().err().map(|error| error.code.to_owned());
        self.calls.push(Call {
            error,
            ..call.clone()
        });
        answer
    }

    fn answer(&mut self, pending: &Pending, fault: Option<Fault>) -> Answer {
        let Pending {
            service,
            operation,
            request,
            ..
        } = pending;
        if let Some(error) = fault.and_then(|fault| refusal(pending, fault)) {
            return Err(error);
        }
        if self.quirks.enforce_quotas
            && !self
                .meter
                .admit(service.name(), &service.quotas(operation.name), request.now)
        {
            return Err(service.throttled());
        }
        match (&operation.handler, fault) {
            (Handler::Read(read), Some(Fault::StaleRead(age))) => {
                read(&self.state_ago(request.now, age), request)
            }
            (Handler::Read(read), _) => read(&self.state, request),
            (Handler::Write(write), _) => {
                let mut undo = Undo {
                    time: request.now,
                    service: *service,
                    resource: pending.call.resource.clone(),
                    before: State::default(),
                };
                service.copy(&self.state, &mut undo.before, &undo.resource);
                let answer = write(&mut self.state, request);
                match answer {
                    Ok(_) => self.remember(undo),
                    Err(_) => undo.apply(&mut self.state),
                }
                answer
            }
        }
    }

    fn remember(&mut self, undo: Undo) {
        while self
            .history
            .front()
            .is_some_and(|old| age(old, undo.time) > HISTORY)
        {
            self.history.pop_front();
        }
        self.history.push_back(undo);
    }

    fn state_ago(&self, now: Timestamp, ago: Duration) -> State {
        let mut state = self.state.clone();
        for undo in self
            .history
            .iter()
            .rev()
            .take_while(|undo| age(undo, now) < ago)
        {
            undo.apply(&mut state);
        }
        state
    }
}

fn age(undo: &Undo, now: Timestamp) -> Duration {
    now.duration_since(undo.time).unsigned_abs()
}

fn refusal(pending: &Pending, fault: Fault) -> Option<Error> {
    let Pending {
        service,
        caller,
        call,
        ..
    } = pending;
    match fault {
        Fault::Throttle => Some(service.throttled()),
        Fault::ServerError => Some(Error::new(
            500,
            "InternalFailure",
            "An internal error occurred",
        )),
        Fault::Deny => Some(Error::new(
            service.denied_status(),
            service.denied_code(),
            format!(
                "User: {} is not authorized to perform: {}:{}",
                caller.arn,
                call.service,
                // API Gateway's actions are HTTP verbs.
                if call.service == "apigateway" {
                    &call.method
                } else {
                    call.operation
                }
            ),
        )),
        Fault::BadRequest => Some(match call.service {
            "s3" => Error::new(400, "InvalidArgument", "Invalid Argument"),
            "lambda" => Error::new(400, "InvalidParameterValueException", "Invalid value"),
            _ => apigateway::bad_request("Invalid input specified"),
        }),
        Fault::NotFound => Some(apigateway::not_found("Resource")),
        Fault::Conflict => Some(apigateway::busy()),
        Fault::TimeoutAfterEffect
        | Fault::StaleRead(_)
        | Fault::StallBefore(_)
        | Fault::StallAfter(_)
        | Fault::HangBefore
        | Fault::HangAfter => None,
    }
}
