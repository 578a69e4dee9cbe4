//! CloudTrail calls reach EventBridge only while a trail is logging them.

use aftercare_rules::reason::{NO_TRAIL, TRAIL_OMITS_WRITES, TRAIL_STOPPED};
use aftercare_rules::text::quote;
use aws_sdk_cloudtrail::types::{AdvancedEventSelector, EventSelector, ReadWriteType};

use super::Fault;
use super::installer::Installer;

pub(super) struct Trail {
    pub(super) arn: String,
    pub(super) home_region: String,
    pub(super) is_logging: bool,
    pub(super) records_writes: bool,
}

/// Whether a trail's selectors take in management events that write.
pub(super) fn records_writes(basic: &[EventSelector], advanced: &[AdvancedEventSelector]) -> bool {
    let by_basic = basic.iter().any(|selector| {
        selector.include_management_events != Some(false)
            && selector.read_write_type != Some(ReadWriteType::ReadOnly)
    });
    let by_advanced = advanced.iter().any(|selector| {
        let has = |field, value: &str| {
            let mut fields = selector.field_selectors().iter();
            fields
                .find(|f| f.field() == field)
                .map(|f| f.equals().iter().any(|equals| equals == value))
        };
        has("eventCategory", "Management") == Some(true) && has("readOnly", "false") != Some(false)
    });
    // With no selectors, a trail records every management event.
    by_basic || by_advanced || (basic.is_empty() && advanced.is_empty())
}

pub(super) fn judge(trails: &[Trail], by: &Installer) -> Option<Fault> {
    let mut of_writes = trails.iter().filter(|trail| trail.records_writes);
    if of_writes.clone().any(|trail| trail.is_logging) {
        return None;
    }
    let consequence = "so no event arrives and only sweeps run";
    Some(match (of_writes.next(), trails.first()) {
        (Some(stopped), _) => {
            let (arn, home) = (quote(&stopped.arn), quote(&stopped.home_region));
            let command = format!("aws cloudtrail start-logging --name {arn} --region {home}");
            let summary = format!("The trail is not logging, {consequence}.");
            Fault::new(TRAIL_STOPPED, summary, "Start it:").run(command)
        }
        (None, Some(trail)) => {
            let summary = format!("No trail records management write events, {consequence}.");
            let fix = format!("Add them to the event selectors of {}.", trail.arn);
            Fault::new(TRAIL_OMITS_WRITES, summary, &fix)
        }
        (None, None) => {
            let fix = by.set("To have the stack make one", "CreateTrail", "true");
            let summary = format!("No trail covers this region, {consequence}.");
            Fault::of(NO_TRAIL, summary, fix)
        }
    })
}

#[cfg(test)]
mod tests {
    use aws_sdk_cloudtrail::types::AdvancedFieldSelector;

    use super::*;
    use crate::doctor::installer::tests::script;

    #[test]
    fn one_trail_must_both_log_and_record_writes() {
        let reason = |trails: &[(bool, bool)]| {
            let trail = |&(is_logging, records_writes)| Trail {
                arn: "t".into(),
                home_region: "r".into(),
                is_logging,
                records_writes,
            };
            judge(&trails.iter().map(trail).collect::<Vec<_>>(), &script())
                .map(|fault| fault.reason.code())
        };
        assert_eq!(reason(&[]), Some("no-trail"));
        assert_eq!(reason(&[(true, false)]), Some("trail-omits-writes"));
        assert_eq!(
            reason(&[(true, false), (false, true)]),
            Some("trail-stopped")
        );
        assert_eq!(reason(&[(false, true), (true, true)]), None);
    }

    #[test]
    fn selectors_for_reads_or_data_alone_do_not_count() {
        let basic = |kind, management| {
            [EventSelector::builder()
                .read_write_type(kind)
                .include_management_events(management)
                .build()]
        };
        assert!(records_writes(&basic(ReadWriteType::WriteOnly, true), &[]));
        assert!(!records_writes(&basic(ReadWriteType::ReadOnly, true), &[]));
        assert!(!records_writes(&basic(ReadWriteType::All, false), &[]));

        let advanced = |fields: &[(&str, &str)]| {
            let field = |&(name, value): &(&str, &str)| {
                AdvancedFieldSelector::builder()
                    .field(name)
                    .equals(value)
                    .build()
                    .unwrap()
            };
            let fields = fields.iter().map(field).collect();
            [AdvancedEventSelector::builder()
                .set_field_selectors(Some(fields))
                .build()
                .unwrap()]
        };
        assert!(records_writes(
            &[],
            &advanced(&[("eventCategory", "Management")])
        ));
        assert!(!records_writes(
            &[],
            &advanced(&[("eventCategory", "Data")])
        ));
        assert!(!records_writes(
            &[],
            &advanced(&[("eventCategory", "Management"), ("readOnly", "true")])
        ));
    }
}
