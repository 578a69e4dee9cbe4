//! One account with one function installed, and the recorder of all that happens in it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::mem::take;
use std::rc::Rc;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use aftercare_engine::ledger::Ledger;
use aftercare_engine::{Driver, Environment, Reconciler, engine};
use aftercare_rules::{AccountRegion, Manifest, Rules, Settings};
use aftercare_sandbox::{ACCOUNT, Call, Fault, Quirks, REGION, Sandbox};
use aftercare_tests::Queue;
use tokio::sync::Notify;

use crate::history::{History, Turn, Write};
use crate::weather::{LONGER_THAN_A_LEASE, Mishap, Weather};
use crate::wires::{Table, Wires};
use crate::{Sabotage, Scenario, chance, pick};

pub(crate) const FUNCTIONS: [&str; 2] = ["function-1", "function-2"];
pub(crate) const CLI: &str = "cli";

pub(crate) fn is_ours(call: &Call) -> bool {
    call.caller == CLI || FUNCTIONS.contains(&call.caller.as_str())
}

pub(crate) struct Installation {
    pub(crate) aws: Sandbox,
    pub(crate) manifest: &'static Manifest,
    pub(crate) sabotage: Option<Sabotage>,
    pub(crate) table: Table,
    pub(crate) queue: RefCell<Queue>,
    pub(crate) enqueued: Notify,
    pub(crate) written: Arc<Notify>,
    shared: Arc<Mutex<Shared>>,
}

/// What the sandbox's hooks need too.
pub(crate) struct Shared {
    aws: Sandbox,
    pub(crate) history: History,
    pub(crate) weather: Weather,
    /// Each busy worker's position in the history's turns.
    turns: BTreeMap<&'static str, usize>,
}

impl Installation {
    pub(crate) fn new<S: Scenario>(sabotage: Option<Sabotage>) -> Self {
        let aws = Sandbox::new();
        let mut variables = BTreeMap::from_iter(S::variables());
        variables.insert("AFTERCARE_DRY_RUN", chance(4).to_string());
        variables.insert("AFTERCARE_SETTLE_SECONDS", pick(&["60", "60", "20"]).into());
        if let Some(Sabotage::Setting(name, _, told)) = sabotage {
            variables.insert(name, told.into());
        }
        let quirks = S::quirks(Quirks {
            null_parameters_on_failure: chance(25),
            late_event_time: chance(25),
            short_error_codes: chance(25),
            ..Quirks::default()
        });
        aws.set_quirks(quirks);
        let shared = Arc::new(Mutex::new(Shared {
            aws: aws.clone(),
            history: History {
                kind: <S::Kind as Driver>::Rules::MANIFEST.name,
                variables,
                quirks,
                ..History::default()
            },
            weather: Weather::default(),
            turns: BTreeMap::new(),
        }));

        // The hooks hold it weakly, or it and the sandbox would keep each other alive.
        let (weak, written) = (Arc::downgrade(&shared), Arc::new(Notify::new()));
        let (hooked, wakes) = (weak.clone(), written.clone());
        aws.set_faults(move |call| {
            if call.write {
                wakes.notify_one();
            }
            hooked.upgrade()?.lock().unwrap().fault(call)
        });
        aws.set_observer(move |call, before, after| {
            let shared = weak.upgrade().unwrap();
            let mut shared = shared.lock().unwrap();
            let write = Write {
                call: call.clone(),
                before: before.clone(),
                after: after.clone(),
                turn: shared.turns.get(&*call.caller).copied(),
            };
            shared.history.writes.push(write);
        });
        Self {
            aws,
            manifest: <S::Kind as Driver>::Rules::MANIFEST,
            sabotage,
            table: Table::default(),
            queue: RefCell::default(),
            enqueued: Notify::new(),
            written,
            shared,
        }
    }

    pub(crate) fn shared(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock().unwrap()
    }

    fn wires(self: &Rc<Self>, worker: &'static str) -> Rc<Wires> {
        let installation = self.clone();
        Rc::new(Wires {
            installation,
            worker,
        })
    }

    /// Calls to it go wrong only during one of `worker`'s turns.
    pub(crate) fn ledger(self: &Rc<Self>, worker: &'static str) -> Ledger {
        let (account, region) = (ACCOUNT, REGION);
        Ledger::new(self.wires(worker), AccountRegion::new(account, region))
    }

    pub(crate) fn engine<K: Driver>(self: &Rc<Self>, worker: &'static str) -> Box<dyn Reconciler> {
        let variable = |name: &str| match self.sabotage {
            Some(Sabotage::Setting(broken, value, _)) if broken == name => Some(value.into()),
            _ => self.shared().history.variable(name).map(Into::into),
        };
        // A laptop's clock can be far off. Lambda's is not.
        let skew = if worker == CLI {
            pick(&[0, 0, 30, -30, 400, -400])
        } else {
            0
        };
        let environment = Environment {
            actor: "arn:aws:iam::111122223333:user/operator".into(),
            aws: self.aws.config_with_skew(worker, skew),
            ledger: self.ledger(worker),
            outbox: self.wires(worker),
        };
        engine::<K>(
            &environment,
            Settings::load(K::Rules::MANIFEST, &variable, None).unwrap(),
        )
    }

    pub(crate) fn enqueue(&self, body: String, delay: Duration) {
        self.queue.borrow_mut().send(body, delay);
        self.enqueued.notify_waiters();
    }

    pub(crate) fn take_history(&self) -> History {
        History {
            calls: self.aws.take_calls(),
            end: self.aws.state(),
            ..take(&mut self.shared().history)
        }
    }
}

impl Shared {
    pub(crate) fn begin(&mut self, turn: Turn) {
        let began = self.aws.now();
        self.turns.insert(turn.worker, self.history.turns.len());
        self.history.turns.push(Turn { began, ..turn });
    }

    pub(crate) fn end(&mut self, worker: &str, returned: bool) {
        let position = self.turns.remove(worker).unwrap();
        self.history.turns[position].returned = returned;
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.turns.is_empty()
    }

    pub(crate) fn turn_of(&mut self, worker: &str) -> Option<&mut Turn> {
        self.history.turns.get_mut(*self.turns.get(worker)?)
    }

    pub(crate) fn befall(
        &mut self,
        worker: &str,
        operation: &str,
        can: impl Fn(Mishap) -> bool,
    ) -> Option<Mishap> {
        let worker = self.turn_of(worker)?.worker;
        let mishap = self.weather.next(worker, can)?;
        let turn = self.turn_of(worker)?;
        turn.faulted = true;
        turn.stalled |= mishap == Mishap::Stall;
        turn.crashed |= matches!(mishap, Mishap::CrashBefore | Mishap::CrashAfter);
        self.note(mishap.name(), format!("{worker} {operation}"));
        Some(mishap)
    }

    pub(crate) fn note(&mut self, mishap: &'static str, detail: String) {
        self.history.mishaps.push((self.aws.now(), mishap, detail));
    }

    fn fault(&mut self, call: &Call) -> Option<Fault> {
        let can = |mishap| !(mishap == Mishap::StaleRead && call.write);
        let stall = |time| pick(&[Fault::StallBefore(time), Fault::StallAfter(time)]);
        Some(match self.befall(&call.caller, call.operation, can)? {
            Mishap::CrashBefore => Fault::HangBefore,
            Mishap::CrashAfter => Fault::HangAfter,
            Mishap::Throttle => Fault::Throttle,
            Mishap::ServerError => Fault::ServerError,
            Mishap::Timeout => Fault::TimeoutAfterEffect,
            Mishap::Slow => stall(Duration::from_secs(pick(&[3, 9, 24]))),
            Mishap::Stall => stall(LONGER_THAN_A_LEASE),
            Mishap::StaleRead => {
                let age = Duration::from_millis(pick(&[300, 1500, 4000]));
                let turn = self.turn_of(&call.caller)?;
                turn.stale = turn.stale.max(age);
                Fault::StaleRead(age)
            }
        })
    }
}
