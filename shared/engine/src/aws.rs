//! What every kind needs around an SDK call.

use std::error::Error as StdError;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use aftercare_rules::{Error, MARKER_PREFIX, Result};
use aws_smithy_async::rt::sleep::TokioSleep;
use aws_smithy_http_client::Connector;
use aws_smithy_http_client::proxy::ProxyConfig;
use aws_smithy_http_client::tls::Provider;
use aws_smithy_http_client::tls::rustls_provider::CryptoMode;
use aws_smithy_runtime_api::box_error::BoxError;
use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, HttpConnectorSettings, SharedHttpClient,
    SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::interceptors::Intercept;
use aws_smithy_runtime_api::client::interceptors::context::{
    BeforeTransmitInterceptorContextMut, FinalizerInterceptorContextRef,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::{ConnectorError, SdkError};
use aws_smithy_runtime_api::client::runtime_components::RuntimeComponents;
use aws_smithy_types::DateTime;
use aws_smithy_types::config_bag::ConfigBag;
use aws_smithy_types::error::metadata::ProvideErrorMetadata;
use aws_smithy_types::timeout::TimeoutConfig;
use jiff::Timestamp;

/// The characters kept of a long message. A denial ends with the policy that caused it.
const MESSAGE_START: usize = 220;
const MESSAGE_END: usize = 80;

/// Reads the process environment. Bytes that are not text become a value that fails validation.
pub fn variable(name: &str) -> Option<String> {
    std::env::var_os(name).map(|value| value.to_string_lossy().into_owned())
}

/// Limits that end every call well inside the lease that it was made under.
pub fn timeouts() -> TimeoutConfig {
    TimeoutConfig::builder()
        .connect_timeout(Duration::from_millis(3100))
        .operation_attempt_timeout(Duration::from_secs(10))
        .operation_timeout(Duration::from_secs(25))
        .build()
}

/// The SDK's default would parse the root store twice for each of its clients.
pub fn http_client() -> SharedHttpClient {
    let mut settings = HttpConnectorSettings::builder();
    settings.set_connect_timeout(timeouts().connect_timeout());
    let connector = Connector::builder()
        .connector_settings(settings.build())
        .sleep_impl(TokioSleep::new())
        .proxy_config(ProxyConfig::from_env())
        .tls_provider(Provider::Rustls(CryptoMode::AwsLc));
    let connector = SharedHttpConnector::new(NamingEndpoints(connector.build()));
    http_client_fn(move |_, _| connector.clone())
}

/// The SDK's errors do not say where a call was going.
#[derive(Debug)]
struct NamingEndpoints(Connector);

impl HttpConnector for NamingEndpoints {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let authority = request.uri().split('/').nth(2).unwrap_or_default();
        let endpoint = authority.rsplit('@').next().unwrap_or_default().to_owned();
        let answer = self.0.call(request);
        HttpConnectorFuture::new(async move {
            answer.await.map_err(|error| {
                let cause = chain(&error).last().unwrap_or_default();
                let named = format!("no answer from {endpoint}: {cause}").into();
                match error {
                    _ if error.is_timeout() => ConnectorError::timeout(named),
                    _ if error.is_io() => ConnectorError::io(named),
                    _ => ConnectorError::other(named, error.as_other()),
                }
            })
        })
    }
}

/// Turns an SDK error into ours, keeping the service's own code.
pub trait During<T> {
    fn during(self, operation: &'static str) -> Result<T>;
}

impl<T, E> During<T> for Result<T, SdkError<E, HttpResponse>>
where
    E: ProvideErrorMetadata + StdError + 'static,
{
    fn during(self, operation: &'static str) -> Result<T> {
        self.map_err(|error| {
            let status = error.raw_response().map(HttpResponse::status);
            let code = match (error.code(), status) {
                (Some(code), _) => code.to_owned(),
                (None, Some(status)) => format!("HTTP {}", status.as_u16()),
                (None, None) => "no answer".to_owned(),
            };
            let causes = || Vec::from_iter(chain(&error)).join(": ");
            Error::Aws {
                operation,
                code,
                message: error.message().map_or_else(causes, cut_short),
                refused: status.is_some_and(|status| status.is_client_error()),
            }
        })
    }
}

/// AWS's messages can quote all of what they refuse, and ours are logged, stored and mailed.
fn cut_short(message: &str) -> String {
    let start = message.char_indices().nth(MESSAGE_START);
    match start.zip(message.char_indices().nth_back(MESSAGE_END - 1)) {
        Some(((from, _), (to, _))) if from < to => {
            format!("{}…{}", &message[..from], &message[to..])
        }
        _ => message.into(),
    }
}

fn chain(error: &(dyn StdError + 'static)) -> impl Iterator<Item = String> {
    std::iter::successors(Some(error), |&error| error.source()).map(ToString::to_string)
}

/// Reads the error `code` as "there is no such thing".
pub fn optional<T>(result: Result<T>, code: &str) -> Result<Option<T>> {
    match result {
        Err(error) if error.is(code) => Ok(None),
        other => other.map(Some),
    }
}

/// The error for an answer that lacks something we cannot act without.
pub fn lacks(operation: &'static str, field: &str) -> Error {
    Error::Aws {
        operation,
        code: "an incomplete answer".into(),
        message: format!("it has no {field}"),
        refused: true,
    }
}

pub fn timestamp(date: Option<&DateTime>) -> Option<Timestamp> {
    Timestamp::from_millisecond(date?.to_millis().ok()?).ok()
}

/// Marks a write as ours, so that its CloudTrail event is recognised.
///
/// The token is journalled before the call and travels in the user agent, so it survives a crash.
/// The request id is known only afterwards.
#[derive(Debug, Clone)]
pub struct OwnCallMarker {
    token: String,
    request_id: Arc<OnceLock<String>>,
    may_have_landed: Arc<AtomicBool>,
}

impl OwnCallMarker {
    pub(crate) fn new(token: String) -> Self {
        Self {
            token,
            request_id: Arc::default(),
            may_have_landed: Arc::default(),
        }
    }

    pub(crate) fn request_id(&self) -> Option<&str> {
        self.request_id.get().map(String::as_str)
    }

    /// Whether AWS did not refuse one of the SDK's tries. Its error speaks only for the last.
    pub(crate) fn may_have_landed(&self) -> bool {
        self.may_have_landed.load(Relaxed)
    }
}

impl Intercept for OwnCallMarker {
    fn name(&self) -> &'static str {
        "AftercareOwnCallMarker"
    }

    fn modify_before_transmit(
        &self,
        context: &mut BeforeTransmitInterceptorContextMut<'_>,
        _: &RuntimeComponents,
        _: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        let headers = context.request_mut().headers_mut();
        let sdk = headers.get("user-agent").unwrap_or_default();
        let agent = format!("{MARKER_PREFIX}{} {sdk}", self.token);
        headers.try_insert("user-agent", agent)?;
        Ok(())
    }

    fn read_after_attempt(
        &self,
        context: &FinalizerInterceptorContextRef<'_>,
        _: &RuntimeComponents,
        _: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        let answer = context.response();
        let is_refused = answer.is_some_and(|answer| answer.status().is_client_error());
        self.may_have_landed.fetch_or(!is_refused, Relaxed);
        Ok(())
    }

    fn read_after_execution(
        &self,
        context: &FinalizerInterceptorContextRef<'_>,
        _: &RuntimeComponents,
        _: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        let id = context.response().and_then(|response| {
            let header = |name| response.headers().get(name);
            header("x-amzn-requestid").or_else(|| header("x-amz-request-id"))
        });
        if let Some(id) = id {
            self.request_id.get_or_init(|| id.to_owned());
        }
        Ok(())
    }
}

/// Catches an answer as it came, with the fields that this SDK version does not know.
#[derive(Debug, Clone, Default)]
pub struct RawAnswer(Arc<OnceLock<String>>);

impl RawAnswer {
    pub fn text(&self, operation: &'static str) -> Result<&str> {
        let text = self.0.get().map(String::as_str);
        text.ok_or_else(|| lacks(operation, "readable body"))
    }
}

impl Intercept for RawAnswer {
    fn name(&self) -> &'static str {
        "AftercareRawAnswer"
    }

    fn read_after_execution(
        &self,
        context: &FinalizerInterceptorContextRef<'_>,
        _: &RuntimeComponents,
        _: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        let bytes = context.response().and_then(|answer| answer.body().bytes());
        if let Some(text) = bytes.and_then(|bytes| str::from_utf8(bytes).ok()) {
            self.0.get_or_init(|| text.to_owned());
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_that_quotes_a_whole_file_is_cut_short() {
        assert_eq!(cut_short("Rate exceeded"), "Rate exceeded");
        assert_eq!(
            cut_short(&"é".repeat(9000)),
            "é".repeat(220) + "…" + &"é".repeat(80)
        );
    }
}
