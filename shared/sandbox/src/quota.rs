//! Rate limits, as sliding windows.

use std::collections::{BTreeMap, VecDeque};

use jiff::Timestamp;

/// At most `calls` in any `seconds`, shared by all calls of a service that name `bucket`.
pub(crate) struct Quota {
    pub(crate) bucket: &'static str,
    pub(crate) calls: usize,
    pub(crate) seconds: i64,
}

#[derive(Default)]
pub(crate) struct Meter(BTreeMap<(&'static str, &'static str), VecDeque<Timestamp>>);

impl Meter {
    /// Counts the call if every quota has room for it. A refused call spends nothing.
    pub(crate) fn admit(
        &mut self,
        service: &'static str,
        quotas: &[Quota],
        now: Timestamp,
    ) -> bool {
        for quota in quotas {
            let recent = self.0.entry((service, quota.bucket)).or_default();
            recent.retain(|time| now.duration_since(*time).as_secs() < quota.seconds);
            if recent.len() >= quota.calls {
                return false;
            }
        }
        for quota in quotas {
            self.0
                .entry((service, quota.bucket))
                .or_default()
                .push_back(now);
        }
        true
    }
}
