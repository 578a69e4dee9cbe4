//! From process start to the Lambda Runtime API's loop.

use std::cell::{Cell, OnceCell};
use std::marker::PhantomData;
use std::process::ExitCode;
use std::rc::Rc;
use std::time::Duration;

use aftercare_engine::ledger::{DynamoDb, Ledger};
use aftercare_engine::{Driver, Environment, Reconciler, aws, engine, variable};
use aftercare_rules::text::quoted;
use aftercare_rules::{AccountRegion, Error, Result, Rules, Settings};
use aws_config::BehaviorVersion;
use aws_types::SdkConfig;
use jiff::Timestamp;
use lambda_runtime::{Diagnostic, LambdaEvent, service_fn};
use serde_json::Value;

use crate::handler::{Failure, handle};
use crate::outbox::FunctionOutbox;

/// Left for the write in hand, which can take 25 seconds, and for handing on the rest.
const MARGIN: Duration = Duration::from_secs(30);

/// Runs a kind as a Lambda function.
pub fn main<D: Driver>() -> ExitCode {
    tracing_subscriber::fmt()
        .json()
        .flatten_event(true)
        .with_max_level(tracing::Level::WARN)
        .init();
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build();
    let served = runtime
        .map_err(Into::into)
        .and_then(|runtime| runtime.block_on(serve::<D>()));
    match served {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!(
                "aftercare-{} cannot run: {}",
                D::Rules::MANIFEST.name,
                aftercare_rules::text::plain(&error.to_string())
            );
            ExitCode::from(2)
        }
    }
}

async fn serve<D: Driver>() -> Result<(), lambda_runtime::Error> {
    let function = Function::<D>::start().await?;
    lambda_runtime::run(service_fn(|event| async { function.invoke(event).await })).await
}

struct Function<D> {
    aws: SdkConfig,
    region: String,
    table: String,
    settings: Settings,
    outbox: Rc<FunctionOutbox>,
    /// Made at the first invocation, whose function ARN gives the account without a call to STS.
    engine: OnceCell<(Box<dyn Reconciler>, Ledger)>,
    has_marked_ledger: Cell<bool>,
    driver: PhantomData<D>,
}

impl<D: Driver> Function<D> {
    async fn start() -> Result<Self> {
        let settings = Settings::load(D::Rules::MANIFEST, &variable, None)?;
        let table = required(
            "AFTERCARE_TABLE",
            "set it to the name of the ledger's DynamoDB table",
        )?;
        let queue_url = optional("AFTERCARE_QUEUE_URL");
        if let Some(url) = queue_url.as_ref().filter(|url| !url.starts_with("http")) {
            return Err(Error::Input(format!(
                "AFTERCARE_QUEUE_URL is {url}; set it to the queue's URL",
                url = quoted(url)
            )));
        }
        // The runtime panics without these.
        for name in [
            "RUNTIME_API",
            "FUNCTION_NAME",
            "FUNCTION_MEMORY_SIZE",
            "FUNCTION_VERSION",
        ] {
            let advice = "this program runs on Lambda; in a terminal, use the `aftercare` command";
            required(&format!("AWS_LAMBDA_{name}"), advice)?;
        }
        let loader =
            aws_config::defaults(BehaviorVersion::latest()).http_client(aws::http_client());
        let aws = loader.timeout_config(aws::timeouts()).load().await;
        let region = aws.region().map(ToString::to_string);
        let region = region.ok_or_else(|| {
            Error::Input("AWS_REGION is not set; set it to the function's region".into())
        })?;
        let bus = optional("AFTERCARE_EVENT_BUS");
        let outbox = FunctionOutbox::new(aws.clone(), queue_url, bus, settings.is_lean);
        Ok(Self {
            aws,
            region,
            table,
            settings,
            outbox: Rc::new(outbox),
            engine: OnceCell::new(),
            has_marked_ledger: Cell::new(false),
            driver: PhantomData,
        })
    }

    async fn invoke(&self, event: LambdaEvent<Value>) -> Result<Value, Failure> {
        let (engine, ledger) = self.engine(&event.context.invoked_function_arn)?;
        // A check writes nothing.
        if !self.has_marked_ledger.get() && event.payload["action"] != "check" {
            // If the ledger is down, the work below says so, and the next invocation tries again.
            let marked = ledger
                .mark_function(D::Rules::MANIFEST.name, Timestamp::now())
                .await;
            self.has_marked_ledger.set(marked.is_ok());
        }
        let ends = i64::try_from(event.context.deadline).ok();
        let ends = ends
            .and_then(|ms| Timestamp::from_millisecond(ms).ok())
            .unwrap_or(Timestamp::MAX);
        let left = Duration::try_from(ends.duration_since(Timestamp::now())).unwrap_or_default();
        let deadline = ends.checked_sub(MARGIN.min(left / 3)).unwrap_or(ends);
        handle(&**engine, event.payload, deadline).await
    }

    fn engine(&self, function_arn: &str) -> Result<&(Box<dyn Reconciler>, Ledger), Failure> {
        let account = function_arn
            .split(':')
            .nth(4)
            .filter(|account| !account.is_empty());
        let account = account.ok_or_else(|| Failure {
            error_type: "BadSetting",
            message: format!(
                "the invoked function's ARN, {function_arn}, names no account",
                function_arn = quoted(function_arn)
            ),
        })?;
        Ok(self.engine.get_or_init(|| {
            let place = AccountRegion::new(account, &self.region).in_partition_of(function_arn);
            let environment = Environment {
                aws: self.aws.clone(),
                ledger: Ledger::new(Rc::new(DynamoDb::new(&self.aws, &self.table)), place),
                outbox: self.outbox.clone(),
                // Lambda does not tell a function who invoked it.
                actor: function_arn.into(),
            };
            let engine = engine::<D>(&environment, self.settings.clone());
            (engine, environment.ledger)
        }))
    }
}

impl From<Failure> for Diagnostic {
    fn from(failure: Failure) -> Self {
        Self {
            error_type: failure.error_type.into(),
            error_message: failure.message,
        }
    }
}

fn optional(name: &str) -> Option<String> {
    variable(name).filter(|value| !value.trim().is_empty())
}

fn required(name: &str, advice: &str) -> Result<String> {
    optional(name).ok_or_else(|| Error::Input(format!("{name} is not set; {advice}")))
}
