//! Our own CloudTrail record: unlike the published types, it knows that a call can fail.

use jiff::Timestamp;
use serde_json::Value;

use crate::error::bare_code;
use crate::text::short_digest;
use crate::{AccountRegion, Error, Result};

/// What precedes our token in the user agent of our own writes.
pub const MARKER_PREFIX: &str = "aftercare/";

/// One API call, as CloudTrail recorded it.
#[derive(Debug, Clone)]
pub struct Call {
    pub id: String,
    /// Whole seconds, and up to a second after the call's effect.
    pub time: Timestamp,
    pub source: String,
    pub name: String,
    record: Value,
    envelope_account: Option<String>,
    envelope_region: Option<String>,
}

impl Call {
    /// Reads an EventBridge event of a CloudTrail call, or the bare record.
    pub fn parse(mut value: Value) -> Result<Self> {
        let owned = |value: &Value, key| value.get(key).and_then(Value::as_str).map(str::to_owned);
        let envelope_account = owned(&value, "account");
        let envelope_region = owned(&value, "region");
        let envelope_id = owned(&value, "id");
        let record = value.get_mut("detail").map(Value::take).unwrap_or(value);
        let required = |key| {
            owned(&record, key).ok_or_else(|| {
                Error::Input(format!(
                    "the event has no text field `{key}`; send an \"AWS API Call via CloudTrail\" event"
                ))
            })
        };
        let (name, source) = (required("eventName")?, required("eventSource")?);
        let time = required("eventTime")?.parse().map_err(|error| {
            Error::Input(format!(
                "`eventTime` is not a time like 2026-01-05T10:00:00Z: {error}"
            ))
        })?;
        let id = owned(&record, "eventID").or(envelope_id);
        Ok(Self {
            id: id.unwrap_or_else(|| short_digest(&record.to_string())),
            time,
            source,
            name,
            record,
            envelope_account,
            envelope_region,
        })
    }

    /// The value at a JSON pointer, unless it is absent, null or masked.
    pub fn field(&self, pointer: &str) -> Option<&Value> {
        let value = self.record.pointer(pointer)?;
        (!value.is_null() && !value.as_str().is_some_and(Self::is_mask)).then_some(value)
    }

    pub fn text(&self, pointer: &str) -> Option<&str> {
        self.field(pointer)?.as_str()
    }

    /// Whether the record has a mask where this value would be.
    pub fn masks(&self, pointer: &str) -> bool {
        let value = self.record.pointer(pointer).and_then(Value::as_str);
        value.is_some_and(Self::is_mask)
    }

    pub fn is_mask(text: &str) -> bool {
        text == "***" || text == "HIDDEN_DUE_TO_SECURITY_REASONS"
    }

    /// The code of a failed call, without its `Exception` suffix.
    pub fn error(&self) -> Option<&str> {
        let code = self.record.get("errorCode").filter(|code| !code.is_null());
        code.map(|code| bare_code(code.as_str().unwrap_or("Unknown")))
    }

    /// The ARN of whoever made the call.
    pub fn actor(&self) -> Option<&str> {
        self.text("/userIdentity/arn")
    }

    /// The token of our marker, if the call has one.
    fn token(&self) -> Option<&str> {
        let (_, rest) = self.text("/userAgent")?.split_once(MARKER_PREFIX)?;
        rest.split(' ').next()
    }

    /// Whether it is marked as we mark a write, for whichever resource.
    pub fn is_marked(&self) -> bool {
        self.token()
            .is_some_and(|token| token.len() == 16 && u64::from_str_radix(token, 16).is_ok())
    }

    /// What a record may know this call by, if we made it.
    pub fn marks(&self) -> Vec<String> {
        let marks = self.token().into_iter().chain(self.text("/requestID"));
        marks.map(short_digest).collect()
    }

    /// Whether the event names this account and region, and no other.
    pub fn is_from(&self, place: &AccountRegion) -> bool {
        let only = |named: [Option<&str>; 2], ours: &str| {
            named.iter().any(Option::is_some) && named.iter().flatten().all(|named| *named == ours)
        };
        let recipient = self.text("/recipientAccountId");
        let region = self.text("/awsRegion");
        only(
            [self.envelope_account.as_deref(), recipient],
            &place.account,
        ) && only([self.envelope_region.as_deref(), region], &place.region)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn here() -> AccountRegion {
        AccountRegion::new("111122223333", "us-east-1")
    }

    fn event() -> Value {
        json!({"account": "111122223333", "region": "us-east-1", "detail": {
            "eventName": "UpdateDocument", "eventSource": "ssm.amazonaws.com",
            "eventTime": "2026-01-05T10:00:00Z", "awsRegion": "us-east-1",
            "recipientAccountId": "111122223333", "errorCode": "ValidationException",
            "requestParameters": {"name": "a", "content": "***"}}})
    }

    #[test]
    fn a_failure_and_a_mask_are_seen_for_what_they_are() {
        let call = Call::parse(event()).unwrap();
        assert_eq!(call.error(), Some("Validation"));
        assert_eq!(call.text("/requestParameters/name"), Some("a"));
        assert_eq!(call.text("/requestParameters/content"), None);
    }

    #[test]
    fn any_foreign_account_or_region_makes_the_event_foreign() {
        assert!(Call::parse(event()).unwrap().is_from(&here()));
        for field in [
            "/account",
            "/region",
            "/detail/awsRegion",
            "/detail/recipientAccountId",
        ] {
            let mut event = event();
            *event.pointer_mut(field).unwrap() = json!("elsewhere");
            assert!(!Call::parse(event).unwrap().is_from(&here()), "{field}");
        }
    }

    #[test]
    fn the_partition_is_our_own_arns_whatever_the_region_is_called() {
        let partition = |arn| here().in_partition_of(arn).partition().to_owned();
        assert_eq!(
            partition("arn:aws-iso-b:sts::111122223333:assumed-role/a/b"),
            "aws-iso-b"
        );
        assert_eq!(partition(""), "aws");
    }

    #[test]
    fn an_arn_from_elsewhere_is_refused() {
        let resource = |arn| here().resource_of(arn, "iot").ok();
        assert_eq!(
            resource("arn:aws:iot:us-east-1:111122223333:policy/a"),
            Some("policy/a")
        );
        assert_eq!(
            resource("arn:aws:iot:us-west-2:111122223333:policy/a"),
            None
        );
        assert_eq!(
            resource("arn:aws:iot:us-east-1:444455556666:policy/a"),
            None
        );
        assert_eq!(resource("arn:aws:iam::111122223333:policy/a"), None);
    }
}
