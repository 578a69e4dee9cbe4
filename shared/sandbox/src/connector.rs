//! The SDK's side of the sandbox: HTTP in, HTTP out, with latency and faults between.

use std::future::pending;
use std::time::{Duration, SystemTime};

use aws_smithy_async::time::TimeSource;
use aws_smithy_runtime_api::client::http::{HttpConnector, HttpConnectorFuture};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_runtime_api::http::StatusCode;
use jiff::SignedDuration;
use serde_json::Value;
use tokio::time::sleep;

use crate::request::{Request, add_query};
use crate::sandbox::lock;
use crate::service::{self, Answer, Error, Handler};
use crate::world::Pending;
use crate::{Call, Fault, Sandbox};

/// Spent before a call's effect and again after it, so that concurrent workers interleave.
const LATENCY: Duration = Duration::from_millis(10);

#[derive(Clone, Debug)]
pub(crate) struct Connector(pub(crate) Sandbox);

/// A caller's own clock, which may be off.
#[derive(Debug)]
pub(crate) struct Clock {
    pub(crate) sandbox: Sandbox,
    pub(crate) skew: SignedDuration,
}

impl TimeSource for Clock {
    fn now(&self) -> SystemTime {
        let since_1970 = self.sandbox.now().as_duration().saturating_add(self.skew);
        SystemTime::UNIX_EPOCH + since_1970.unsigned_abs()
    }
}

impl HttpConnector for Connector {
    fn call(&self, http: HttpRequest) -> HttpConnectorFuture {
        let connector = self.clone();
        HttpConnectorFuture::new(async move {
            let mut response = connector.exchange(http).await?;
            let date = connector.0.now().strftime("%a, %d %b %Y %H:%M:%S GMT");
            response.headers_mut().insert("date", date.to_string());
            Ok(response)
        })
    }
}

impl Connector {
    async fn exchange(&self, http: HttpRequest) -> Result<HttpResponse, ConnectorError> {
        sleep(LATENCY).await;
        let mut asked = match self.understand(&http) {
            Ok(asked) => asked,
            Err(error) => return respond(Err(error), 0, "unrouted", Error::to_json),
        };
        let fault = lock(&self.0.shared.faults)
            .as_mut()
            .and_then(|choose| choose(&asked.call))
            .or_else(|| self.0.world().refusals.get(&asked.call.caller).copied());
        match fault {
            Some(Fault::HangBefore) => return pending().await,
            Some(Fault::StallBefore(time)) => {
                sleep(time).await;
                (asked.request.now, asked.call.time) = (self.0.now(), self.0.now());
            }
            _ => {}
        }
        let answer = self.perform(&asked, fault);
        if answer.is_ok() && asked.operation.name == "PutRestApi" {
            sleep(asked.request.quirks.import_takes).await;
        }
        sleep(LATENCY).await;
        if let Some(Fault::StallAfter(time)) = fault {
            sleep(time).await;
        }
        match fault {
            Some(Fault::HangAfter) => pending().await,
            Some(Fault::TimeoutAfterEffect) => {
                Err(ConnectorError::timeout("no answer came in time".into()))
            }
            _ => respond(
                answer,
                asked.operation.status,
                &asked.call.request_id,
                |error| asked.service.error_body(error),
            ),
        }
    }

    fn understand(&self, http: &HttpRequest) -> Result<Pending, Error> {
        let header = |name| http.headers().get(name).unwrap_or_default();
        // Credential=KEY/DATE/REGION/SERVICE/aws4_request
        let mut scope = header("authorization")
            .split_once("Credential=")
            .unwrap_or_default()
            .1
            .split('/');
        let access_key = scope.next().unwrap_or_default();
        let signed_region = scope.nth(1).unwrap_or_default();
        let signed_for = scope.next().unwrap_or_default();
        let (address, query) = http.uri().split_once('?').unwrap_or((http.uri(), ""));
        let path = format!("/{}", address.splitn(4, '/').nth(3).unwrap_or_default());

        let lacking = || {
            let what = format!(
                "{signed_for} {} {path} {}",
                http.method(),
                header("x-amz-target")
            );
            Error::not_implemented(what.trim_end())
        };
        let service = *service::ALL
            .iter()
            .find(|service| service.name() == signed_for)
            .ok_or_else(lacking)?;
        let (operation, mut url) = service.route(http, &path).ok_or_else(lacking)?;
        add_query(&mut url, query);

        let mut world = self.0.world();
        let caller = world.callers.get(access_key).cloned().ok_or_else(|| {
            Error::new(
                403,
                "UnrecognizedClientException",
                "The security token included in the request is invalid.",
            )
        })?;
        world.serial += 1;
        let raw_body = String::from_utf8_lossy(http.body().bytes().unwrap_or_default());
        let request = Request {
            operation: operation.name,
            url,
            body: raw_body.parse().unwrap_or_default(),
            raw_body: raw_body.into_owned(),
            headers: http.headers().clone(),
            user_agent: header("user-agent").to_owned(),
            agent: caller.agent,
            region: self.0.region().to_owned(),
            signed_region: signed_region.to_owned(),
            now: self.0.now(),
            serial: world.serial,
            quirks: world.quirks,
        };
        let call = Call {
            time: request.now,
            caller: caller.name.clone(),
            service: service.name(),
            operation: operation.name,
            method: http.method().to_owned(),
            path,
            resource: service.resource(&request),
            params: request.params(),
            write: matches!(operation.handler, Handler::Write(_)),
            error: None,
            request_id: request.uuid(0),
        };
        Ok(Pending {
            service,
            operation,
            caller,
            request,
            call,
        })
    }

    fn perform(&self, asked: &Pending, fault: Option<Fault>) -> Answer {
        let mut observer = lock(&self.0.shared.observer);
        let mut world = self.0.world();
        let Some(observe) = observer.as_mut().filter(|_| asked.call.write) else {
            return world.perform(asked, fault);
        };
        let before = world.state.clone();
        let answer = world.perform(asked, fault)?;
        let after = world.state.clone();
        // The observer may want to read the sandbox.
        drop(world);
        observe(&asked.call, &before, &after);
        Ok(answer)
    }
}

fn respond(
    answer: Answer,
    status: u16,
    request_id: &str,
    error_body: impl Fn(&Error) -> String,
) -> Result<HttpResponse, ConnectorError> {
    let (status, body, code) = match answer {
        Ok(Value::Null) => (status, String::new(), None),
        Ok(Value::String(body)) => (status, body, None),
        Ok(body) => (status, body.to_string(), None),
        Err(error) => (error.status, error_body(&error), Some(error.code)),
    };
    let status =
        StatusCode::try_from(status).map_err(|error| ConnectorError::other(error.into(), None))?;
    let mut response = HttpResponse::new(status, body.into());
    let headers = response.headers_mut();
    headers.insert("x-amzn-requestid", request_id.to_owned());
    if let Some(code) = code {
        headers.insert("x-amzn-errortype", code);
    }
    Ok(response)
}
