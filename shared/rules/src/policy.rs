//! Policy documents compared by meaning. In doubt, two policies differ.

use serde_json::Value;

use crate::json::lossless;
use crate::text::digest;
use crate::{Error, Result, document};

/// The policy as plain JSON. API Gateway hands it out escaped once more than it accepts.
pub fn unescape(text: &str) -> String {
    let is_object = |text: &str| matches!(serde_json::from_str(text), Ok(Value::Object(_)));
    if is_object(text) {
        return text.into();
    }
    let inner = serde_json::from_str::<String>(&format!("\"{text}\"")).ok();
    inner
        .filter(|inner| is_object(inner))
        .unwrap_or_else(|| text.into())
}

/// One spelling for all the ways to write a policy, or `None` if it cannot be read exactly.
///
/// `api_arn` is what `execute-api:` stands for in this policy's resources.
pub fn canonical(text: &str, api_arn: Option<&str>) -> Option<Value> {
    let mut policy = lossless(&unescape(text)).filter(Value::is_object)?;
    if let Some(statements) = policy.get_mut("Statement") {
        as_set(statements, |statement| tidy_statement(statement, api_arn));
    }
    Some(policy)
}

/// A digest that two policies share only if they mean the same.
pub fn meaning(text: &str, api_arn: Option<&str>) -> String {
    match canonical(text, api_arn) {
        Some(policy) => digest(&policy.to_string()),
        None => digest(&format!("unread {text}")),
    }
}

/// The canonical form, laid out for a diff.
pub fn readable(text: &str, api_arn: Option<&str>) -> String {
    canonical(text, api_arn).map_or_else(|| text.into(), |policy| format!("{policy:#}\n"))
}

/// Whether this is a policy at all, and not a mask or an empty stand-in for one.
pub fn has_statements(text: &str) -> bool {
    let statements = canonical(text, None).map(|mut policy| policy["Statement"].take());
    let statements = statements.as_ref().and_then(Value::as_array);
    statements.is_some_and(|all| !all.is_empty() && all.iter().all(Value::is_object))
}

/// A policy that a person wrote, as the compact JSON that AWS's size limits favour.
pub fn from_document(text: &str) -> Result<String> {
    let policy = document::parse(&unescape(text))?;
    if has_intrinsic(&policy) {
        return Err(Error::Input(
            "it has one of CloudFormation's functions, such as Ref or Fn::Sub, which only \
             CloudFormation can resolve; write the value itself there"
                .into(),
        ));
    }
    let policy = policy.to_string();
    if !has_statements(&policy) {
        return Err(Error::Input(
            "it is not a policy, since it has no `Statement`".into(),
        ));
    }
    Ok(policy)
}

fn has_intrinsic(value: &Value) -> bool {
    match value {
        Value::Object(members) => (members.iter())
            .any(|(key, value)| key == "Ref" || key.starts_with("Fn::") || has_intrinsic(value)),
        Value::Array(items) => items.iter().any(has_intrinsic),
        _ => false,
    }
}

fn tidy_statement(statement: &mut Value, api_arn: Option<&str>) {
    for (key, value) in statement.as_object_mut().into_iter().flatten() {
        match key.as_str() {
            "Action" | "NotAction" => as_set(value, |_| {}),
            "Resource" | "NotResource" => as_set(value, |resource| expand(resource, api_arn)),
            "Principal" | "NotPrincipal" => {
                for (kind, ids) in value.as_object_mut().into_iter().flatten() {
                    as_set(ids, |id| {
                        expand_account(id, api_arn.filter(|_| kind == "AWS"))
                    });
                }
            }
            "Condition" => members(value)
                .flat_map(members)
                .for_each(|values| as_set(values, as_text)),
            _ => {}
        }
    }
}

fn members(value: &mut Value) -> impl Iterator<Item = &mut Value> {
    value
        .as_object_mut()
        .into_iter()
        .flat_map(|map| map.values_mut())
}

/// The policy language reads these lists as sets, and one value as a list of one.
fn as_set(value: &mut Value, tidy: impl FnMut(&mut Value)) {
    let mut items = match value.take() {
        Value::Array(items) => items,
        single => vec![single],
    };
    items.iter_mut().for_each(tidy);
    items.sort_by_cached_key(Value::to_string);
    items.dedup();
    *value = items.into();
}

fn expand(resource: &mut Value, api_arn: Option<&str>) {
    let path = resource
        .as_str()
        .and_then(|text| text.strip_prefix("execute-api:/"));
    if let (Some(path), Some(api_arn)) = (path, api_arn) {
        *resource = format!("{api_arn}/{path}").into();
    }
}

/// AWS hands a bare account id back as its root's ARN.
fn expand_account(id: &mut Value, api_arn: Option<&str>) {
    let account = id
        .as_str()
        .filter(|id| id.len() == 12 && id.bytes().all(|b| b.is_ascii_digit()));
    if let Some((account, partition)) = account.zip(api_arn.and_then(|arn| arn.split(':').nth(1))) {
        *id = format!("arn:{partition}:iam::{account}:root").into();
    }
}

/// In a condition, the quotes around a boolean or a whole number are optional.
fn as_text(value: &mut Value) {
    if value.is_boolean() || value.is_i64() {
        *value = value.to_string().into();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_of_cloudformations_is_refused_in_its_long_form_too() {
        let policy = |value| from_document(&format!("Statement: [{{Resource: [{value}]}}]"));
        assert!(policy("Ref").is_ok());
        for value in ["{Ref: Topic}", "{'Fn::Sub': x}", "!Ref Topic"] {
            assert!(
                policy(value)
                    .unwrap_err()
                    .to_string()
                    .contains("CloudFormation"),
                "{value}"
            );
        }
    }

    const API: Option<&str> = Some("arn:aws:execute-api:us-east-1:111122223333:a1b2c3d4e5");

    #[test]
    fn a_policy_means_the_same_as_what_api_gateway_makes_of_it() {
        let written =
            r#"{"Statement": [{"Action": ["execute-api:Invoke"], "Resource": "execute-api:/*"}]}"#;
        let served = r#"{\"Statement\":[{\"Resource\":\"arn:aws:execute-api:us-east-1:111122223333:a1b2c3d4e5\/*\",\"Action\":\"execute-api:Invoke\"}]}"#;
        assert_eq!(meaning(written, API), meaning(served, API));
        assert_ne!(meaning(written, None), meaning(served, None));
    }

    #[test]
    fn a_repeated_key_is_not_read_away() {
        let twice = r#"{"Statement": {"Effect": "Deny"}, "Statement": {"Effect": "Allow"}}"#;
        assert_ne!(
            meaning(twice, API),
            meaning(r#"{"Statement": {"Effect": "Allow"}}"#, API)
        );
    }
}
