//! One worker's ledger, queue and bus, with faults on every call.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::future::pending;
use std::rc::Rc;
use std::time::Duration;

use aftercare_engine::ledger::{Expect, Item, Key, Store};
use aftercare_engine::{Delivery, Outbox, Outcome, Resume, SweepCursor};
use aftercare_lambda::{resume_message, sweep_message};
use aftercare_rules::{Error, Result};
use async_trait::async_trait;
use tokio::time::sleep;

use crate::installation::{CLI, Installation};
use crate::weather::{LONGER_THAN_A_LEASE, Mishap};
use crate::{Sabotage, chance};

const LATENCY: Duration = Duration::from_millis(4);

pub(crate) type Table = RefCell<BTreeMap<Key, Item>>;

pub(crate) struct Wires {
    pub(crate) installation: Rc<Installation>,
    pub(crate) worker: &'static str,
}

impl Wires {
    async fn call<T>(&self, operation: &'static str, mut effect: impl FnMut() -> T) -> Result<T> {
        let failure = |refused| Error::Aws {
            operation,
            code: "Simulated".into(),
            message: "the call failed".into(),
            refused,
        };
        sleep(LATENCY).await;
        let can = |mishap| !matches!(mishap, Mishap::StaleRead | Mishap::Slow);
        let mishap = self
            .installation
            .shared()
            .befall(self.worker, operation, can);
        let stalls_first = mishap == Some(Mishap::Stall) && fastrand::bool();
        match mishap {
            Some(Mishap::CrashBefore) => pending().await,
            Some(Mishap::Throttle) => return Err(failure(true)),
            Some(Mishap::ServerError) => return Err(failure(false)),
            _ if stalls_first => sleep(LONGER_THAN_A_LEASE).await,
            _ => {}
        }
        let answer = effect();
        sleep(LATENCY).await;
        match mishap {
            Some(Mishap::CrashAfter) => pending().await,
            // The SDK's own retry gets through, and meets the first try's effect.
            Some(Mishap::Timeout) if fastrand::bool() => Ok(effect()),
            Some(Mishap::Timeout) => Err(failure(false)),
            Some(Mishap::Stall) if !stalls_first => {
                sleep(LONGER_THAN_A_LEASE).await;
                Ok(answer)
            }
            _ => Ok(answer),
        }
    }

    async fn on_table<T>(
        &self,
        operation: &'static str,
        effect: impl Fn(&mut BTreeMap<Key, Item>) -> T,
    ) -> Result<T> {
        let effect = || effect(&mut self.installation.table.borrow_mut());
        let answer = self.call(operation, effect).await;
        answer.map_err(|error| Error::Ledger(error.to_string()))
    }

    async fn send(&self, body: String, delay: Duration) -> Result<bool> {
        if self.worker == CLI {
            return Ok(false);
        }
        let send = || self.installation.enqueue(body.clone(), delay);
        self.call("SendMessage", send).await.map(|()| true)
    }
}

#[async_trait(?Send)]
impl Store for Wires {
    async fn get(&self, key: &Key) -> Result<Option<Item>> {
        self.on_table("GetItem", |table| table.get(key).cloned())
            .await
    }

    async fn put(&self, item: &Item, expect: Expect) -> Result<bool> {
        let put = |table: &mut BTreeMap<Key, Item>| {
            let revision = table.get(&item.key).map(|stored| stored.revision);
            let fits = match expect {
                Expect::Anything => true,
                Expect::Absent => revision.is_none(),
                Expect::Revision(expected) => revision == Some(expected),
            };
            let sabotage = self.installation.sabotage;
            let item = sabotage.map_or_else(|| Some(item.clone()), |it| it.store(item));
            if let Some(item) = item.filter(|_| fits) {
                let history = &mut self.installation.shared().history;
                history
                    .stored
                    .push((history.writes.len(), item.body.as_str().into()));
                table.insert(item.key.clone(), item);
            }
            fits
        };
        self.on_table("PutItem", put).await
    }

    async fn after(&self, key: &Key, limit: usize) -> Result<Vec<Item>> {
        let query = |table: &mut BTreeMap<Key, Item>| {
            let partition = table.range(key..).take_while(|(at, _)| at.pk == key.pk);
            let later = partition.filter(|(at, _)| at.sk > key.sk);
            later.take(limit).map(|(_, item)| item.clone()).collect()
        };
        self.on_table("Query", query).await
    }

    async fn delete(&self, key: &Key) -> Result<()> {
        self.on_table("DeleteItem", |table| drop(table.remove(key)))
            .await
    }
}

#[async_trait(?Send)]
impl Outbox for Wires {
    fn log(&self, outcome: &Outcome) {
        let mut shared = self.installation.shared();
        let logged = (self.installation.aws.now(), outcome.clone());
        if let Some(turn) = shared.turn_of(self.worker) {
            turn.logged.push(logged);
        }
    }

    async fn publish(&self, outcome: &Outcome) -> Result<Delivery> {
        if self.worker == CLI {
            return Ok(Delivery::Later);
        }
        if self
            .installation
            .sabotage
            .is_some_and(|it| it.withholds(outcome))
        {
            return Ok(Delivery::Done);
        }
        let publish = || {
            let published = (self.installation.aws.now(), outcome.clone());
            self.installation.shared().history.published.push(published);
        };
        self.call("PutEvents", publish).await?;
        Ok(Delivery::Done)
    }

    async fn resume(&self, resume: &Resume, delay: Duration) -> Result<bool> {
        if self.installation.sabotage == Some(Sabotage::FailsToWait) && chance(50) {
            return Err(Error::Input("it will not wait".into()));
        }
        self.send(resume_message(resume), delay).await
    }

    async fn carry_on(&self, cursor: &SweepCursor) -> Result<bool> {
        self.send(sweep_message(cursor), Duration::ZERO).await
    }
}
