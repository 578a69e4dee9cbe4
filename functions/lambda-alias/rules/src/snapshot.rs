//! The code and the settings of `$LATEST` or of a version, in parts that can be compared.

use std::collections::{BTreeMap, BTreeSet};

use aftercare_rules::Second;
use aftercare_rules::plan::is_blank;
use aftercare_rules::text::digest;
use serde_json::Value;

/// That of each version that we publish.
pub const OWN_DESCRIPTION: &str = "Published by Aftercare";
/// Stands for the parameters of `UpdateFunctionCode`.
pub(crate) const CODE: &str = "code";
pub(crate) const ENVIRONMENT: &str = "environment";
/// The part that stands for variables that Lambda does not show.
pub(crate) const HIDDEN: &str = "variables";
/// AWS's toolkit for VS Code sets it for as long as someone debugs the function.
pub(crate) const DEBUGGER: &str = "variable AWS_LDK_DESTINATION_TOKEN";
const VARIABLE: &str = "variable ";
const LAYER: &str = "layer ";

/// Each part's name, its place in Lambda's answer, and the parameter of an update that sets it.
#[rustfmt::skip]
pub(crate) const PARTS: [(&str, &str, &str); 23] = [
    ("code", "/CodeSha256", CODE),
    ("architecture", "/Architectures", CODE),
    ("runtime", "/Runtime", "runtime"),
    ("runtime settings", "/RuntimeConfig", "runtimeConfig"),
    ("handler", "/Handler", "handler"),
    ("role", "/Role", "role"),
    ("timeout", "/Timeout", "timeout"),
    ("memory", "/MemorySize", "memorySize"),
    ("storage", "/EphemeralStorage", "ephemeralStorage"),
    ("subnets", "/VpcConfig/SubnetIds", "vpcConfig"),
    ("security groups", "/VpcConfig/SecurityGroupIds", "vpcConfig"),
    ("IPv6", "/VpcConfig/Ipv6AllowedForDualStack", "vpcConfig"),
    ("dead letters", "/DeadLetterConfig/TargetArn", "deadLetterConfig"),
    ("key", "/KMSKeyArn", "kmsKeyArn"),
    ("tracing", "/TracingConfig/Mode", "tracingConfig"),
    ("logging", "/LoggingConfig", "loggingConfig"),
    ("file systems", "/FileSystemConfigs", "fileSystemConfigs"),
    ("image settings", "/ImageConfigResponse/ImageConfig", "imageConfig"),
    ("SnapStart", "/SnapStart/ApplyOn", "snapStart"),
    ("capacity", "/CapacityProviderConfig", "capacityProviderConfig"),
    ("durability", "/DurableConfig", "durableConfig"),
    ("accelerator", "/AcceleratorConfig", "acceleratorConfig"),
    ("layers", "/Layers", "layers"),
];

/// The parameter of an update that sets this part.
pub(crate) fn parameter(part: &str) -> &'static str {
    let listed = PARTS.iter().find(|(name, ..)| *name == part);
    let of_a_list = if part.starts_with(LAYER) {
        "layers"
    } else {
        ENVIRONMENT
    };
    listed.map_or(of_a_list, |(.., parameter)| parameter)
}

/// One answer of `GetFunctionConfiguration`.
#[derive(Debug, Clone)]
pub struct Snapshot {
    /// Each part's digest. Even those are never stored, since a short secret can be guessed from its.
    parts: BTreeMap<String, String>,
    has_hidden_variables: bool,
    pub(crate) modified: Second,
    pub(crate) revision: String,
    pub(crate) is_ours: bool,
    pub(crate) is_busy: bool,
    pub(crate) is_inactive: bool,
    /// Lambda changes it by itself, so it is no part.
    pub(crate) runtime_version: Option<String>,
    /// Lambda's code for why it, or its last update, failed.
    pub(crate) failure: Option<String>,
}

impl Snapshot {
    /// `None` if the answer lacks something that we cannot act without.
    pub fn parse(json: &str) -> Option<Self> {
        let all: Value = serde_json::from_str(json).ok()?;
        let mut parts = BTreeMap::new();
        for (name, pointer, _) in PARTS {
            let mut value = all.pointer(pointer).cloned().unwrap_or_default();
            match &mut value {
                // Their order counts, and their sizes and signatures do not.
                Value::Array(layers) if name == "layers" => {
                    for layer in layers {
                        *layer = layer["Arn"].take();
                        let (arn, name) = (layer.as_str()?, layer.as_str()?.rsplit(':').nth(1)?);
                        parts
                            .entry(format!("{LAYER}{name}"))
                            .or_insert(String::new())
                            .push_str(arn);
                    }
                }
                Value::Array(set) => set.sort_by_key(Value::to_string),
                _ => {}
            }
            if !is_blank(&value) && value != false {
                parts.insert(name.into(), digest(&value.to_string()));
            }
        }
        let variables = all["Environment"]["Variables"].as_object().into_iter();
        for (name, value) in variables.flatten() {
            parts.insert(format!("{VARIABLE}{name}"), digest(&value.to_string()));
        }
        let failure = ["State", "LastUpdateStatus"]
            .into_iter()
            .find(|field| all[field] == "Failed")
            .map(|field| {
                all[format!("{field}ReasonCode")]
                    .as_str()
                    .unwrap_or("Failed")
            });
        Some(Self {
            parts,
            has_hidden_variables: !all["Environment"]["Error"].is_null(),
            modified: Second::of(all["LastModified"].as_str()?.parse().ok()?),
            revision: all["RevisionId"].as_str()?.into(),
            is_ours: all["Description"] == OWN_DESCRIPTION,
            is_busy: all["State"] == "Pending" || all["LastUpdateStatus"] == "InProgress",
            is_inactive: all["State"] == "Inactive",
            runtime_version: all["RuntimeVersionConfig"]["RuntimeVersionArn"]
                .as_str()
                .map(Into::into),
            failure: failure.map(Into::into),
        })
    }

    /// Whether it lacks an item of a list that an update replaces whole, and so can drop without naming it.
    pub(crate) fn drops(&self, part: &str) -> bool {
        (part.starts_with(VARIABLE) || part.starts_with(LAYER)) && !self.parts.contains_key(part)
    }

    /// Whether it is set up as one of our functions is.
    pub(crate) fn is_aftercares(&self) -> bool {
        let ours = format!("{VARIABLE}AFTERCARE_");
        self.parts.keys().any(|part| part.starts_with(&ours))
    }

    /// The parts of `$LATEST` that a version lacks. Hidden variables may differ after any update.
    pub(crate) fn beyond(&self, version: &Self) -> BTreeSet<String> {
        let is_hidden = self.has_hidden_variables || version.has_hidden_variables;
        let parts = self.parts.keys().chain(version.parts.keys());
        let parts = parts.filter(|part| self.parts.get(*part) != version.parts.get(*part));
        let parts = parts.filter(|part| !(is_hidden && part.starts_with(VARIABLE)));
        let hidden = (is_hidden && self.modified > version.modified).then(|| HIDDEN.into());
        parts.cloned().chain(hidden).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn differences(one: Value, other: Value) -> Vec<String> {
        let [one, other] = [one, other].map(|mut all| {
            all["LastModified"] = "2026-01-05T10:00:00.000+0000".into();
            all["RevisionId"] = "r".into();
            Snapshot::parse(&all.to_string()).unwrap()
        });
        one.beyond(&other).into_iter().collect()
    }

    #[test]
    fn only_what_callers_get_is_a_difference() {
        let vpc = |subnets| json!({"VpcConfig": {"SubnetIds": subnets, "Ipv6AllowedForDualStack": false}});
        let layers = |first, second, size| json!({"Layers": [{"Arn": first, "CodeSize": size}, {"Arn": second}]});
        for (one, other) in [
            (
                vpc(json!([])),
                json!({"Description": "new", "Environment": {"Variables": {}}}),
            ),
            (vpc(json!(["a", "b"])), vpc(json!(["b", "a"]))),
            (
                json!({"SnapStart": {"OptimizationStatus": "On"}}),
                json!({}),
            ),
            (layers("a:1", "b:1", 1), layers("a:1", "b:1", 2)),
        ] {
            assert_eq!(differences(one, other), [""; 0]);
        }
        assert_eq!(
            differences(layers("a:1", "b:1", 1), layers("b:1", "a:1", 1)),
            ["layers"]
        );
        let blank = json!({"Environment": {"Variables": {"A": ""}}});
        assert_eq!(differences(blank, json!({})), ["variable A"]);
        assert!(Snapshot::parse("{}").is_none());
    }
}
