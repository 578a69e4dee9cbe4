//! The handle that tests and the demo hold.

use std::fmt;
use std::mem::take;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use aws_credential_types::Credentials;
use aws_credential_types::provider::SharedCredentialsProvider;
use aws_smithy_async::rt::sleep::TokioSleep;
use aws_smithy_runtime_api::client::behavior_version::BehaviorVersion;
use aws_smithy_runtime_api::client::http::{SharedHttpConnector, http_client_fn};
use aws_smithy_runtime_api::client::stalled_stream_protection::StalledStreamProtectionConfig;
use aws_smithy_types::retry::RetryConfig;
use aws_types::SdkConfig;
use aws_types::region::Region;
use jiff::Timestamp;
use serde_json::Value;
use tokio::time::Instant;

use crate::connector::Connector;
use crate::ssm::Document;
use crate::trail::Identity;
use crate::world::World;
use crate::{Call, Fault, Quirks, REGION, State};

/// 2026-01-05T10:00:00Z.
const START: Timestamp = Timestamp::constant(1_767_607_200, 0);

type Faults = Box<dyn FnMut(&Call) -> Option<Fault> + Send>;
type Observer = Box<dyn FnMut(&Call, &State, &State) + Send>;

/// One AWS account. Clones share it.
#[derive(Clone)]
pub struct Sandbox {
    pub(crate) shared: Arc<Shared>,
}

pub(crate) struct Shared {
    started: Instant,
    world: Mutex<World>,
    pub(crate) faults: Mutex<Option<Faults>>,
    pub(crate) observer: Mutex<Option<Observer>>,
}

impl Sandbox {
    pub const ACCOUNT: &str = crate::ACCOUNT;
    pub const REGION: &str = REGION;

    /// An empty account. Call it inside the runtime whose clock it is to follow.
    pub fn new() -> Self {
        let shared = Shared {
            started: Instant::now(),
            world: Mutex::default(),
            faults: Mutex::default(),
            observer: Mutex::default(),
        };
        Self {
            shared: Arc::new(shared),
        }
    }

    /// 2026-01-05T10:00:00Z, plus what has passed on tokio's clock since [`Sandbox::new`].
    pub fn now(&self) -> Timestamp {
        START
            .checked_add(self.shared.started.elapsed())
            .unwrap_or(Timestamp::MAX)
    }

    /// Settings for SDK clients that call this sandbox as `caller`, with the SDK's standard three
    /// attempts. Their back-off draws on `fastrand`: seed that to repeat a run exactly.
    pub fn config(&self, caller: &str) -> SdkConfig {
        let identity = Identity::of(caller);
        let credentials = Credentials::new(&identity.access_key, "sandbox", None, None, "sandbox");
        self.world()
            .callers
            .insert(identity.access_key.clone(), Arc::new(identity));
        let connector = SharedHttpConnector::new(Connector(self.clone()));
        SdkConfig::builder()
            .behavior_version(BehaviorVersion::latest())
            .region(Region::from_static(REGION))
            .credentials_provider(SharedCredentialsProvider::new(credentials))
            .http_client(http_client_fn(move |_, _| connector.clone()))
            .time_source(Connector(self.clone()))
            .sleep_impl(TokioSleep::new())
            .retry_config(RetryConfig::standard())
            .stalled_stream_protection(StalledStreamProtectionConfig::disabled())
            .build()
    }

    /// Drains the EventBridge events of all mutating calls, failed ones too, oldest first.
    pub fn take_events(&self) -> Vec<Value> {
        take(&mut self.world().events)
    }

    pub fn set_quirks(&self, quirks: Quirks) {
        self.world().quirks = quirks;
    }

    /// The calls that reached a service, oldest first.
    pub fn calls(&self) -> Vec<Call> {
        self.world().calls.clone()
    }

    pub fn take_calls(&self) -> Vec<Call> {
        take(&mut self.world().calls)
    }

    /// The writes of `caller` that took effect, since the last [`Sandbox::take_calls`].
    pub fn writes_by(&self, caller: &str) -> Vec<Call> {
        let wanted = |call: &&Call| call.write && call.error.is_none() && call.caller == caller;
        self.world().calls.iter().filter(wanted).cloned().collect()
    }

    /// Asks `choose` before each call, retries included, what should go wrong with it.
    pub fn set_faults(&self, choose: impl FnMut(&Call) -> Option<Fault> + Send + 'static) {
        *lock(&self.shared.faults) = Some(Box::new(choose));
    }

    pub fn clear_faults(&self) {
        *lock(&self.shared.faults) = None;
    }

    /// Shows `observe` each write that took effect, with the state before it and after it.
    pub fn set_observer(&self, observe: impl FnMut(&Call, &State, &State) + Send + 'static) {
        *lock(&self.shared.observer) = Some(Box::new(observe));
    }

    pub fn state(&self) -> State {
        self.world().state.clone()
    }

    /// Sets an SSM version's review status, such as `PENDING`. False if there is no such version.
    pub fn set_review_status(&self, document: &str, version: u64, status: &str) -> bool {
        let mut world = self.world();
        let document = world.state.documents.get_mut(document).map(Arc::make_mut);
        let Some(version) = document.and_then(|document| document.versions.get_mut(&version))
        else {
            return false;
        };
        version.review_status = Some(status.to_owned());
        true
    }

    /// Adds a Command document owned by Amazon, with a version for each of `contents` and the
    /// first as its default.
    pub fn plant_aws_document(&self, name: &str, contents: &[&str]) {
        let document = Document::owned_by_aws(name, contents, self.now());
        self.world()
            .state
            .documents
            .insert(name.to_owned(), Arc::new(document));
    }

    /// Sets the XML inside a bucket's `ReplicationConfiguration`, which may hold fields that no SDK
    /// knows yet. False if there is no such bucket.
    pub fn plant_replication(&self, bucket: &str, content: &str) -> bool {
        let mut world = self.world();
        let Some(bucket) = world.state.buckets.get_mut(bucket) else {
            return false;
        };
        Arc::make_mut(bucket).replication = Some(content.to_owned());
        true
    }

    pub(crate) fn world(&self) -> MutexGuard<'_, World> {
        lock(&self.shared.world)
    }
}

impl Default for Sandbox {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Sandbox {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Sandbox").finish_non_exhaustive()
    }
}

/// An assertion that failed inside a hook should not hide behind a poisoned lock.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
