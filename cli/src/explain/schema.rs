//! What is known about providers' attributes. A plan has no schema, and what is not listed here is
//! never assumed to be harmless.
//!
//! Names are folded to lower case without punctuation, so that one entry serves both tools.

use serde_json::Value;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tool {
    Terraform,
    Pulumi,
}

/// How a string attribute is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Text {
    Policy,
    Json,
    JsonOrYaml,
    /// Every byte counts.
    Verbatim,
    Unlisted,
}

/// A resource type.
pub(super) struct Kind {
    pub(super) tool: Tool,
    provider: String,
    name: String,
}

const POLICIES: &str =
    "policy assumerolepolicy accesspolicy accesspolicies policydocument resourcepolicy";
const AWS_JSON: &str = "eventpattern containerdefinitions containerproperties dashboardbody \
    redrivepolicy redriveallowpolicy deliverypolicy filterpolicy";
const VERBATIM: &str = "content contents userdata userdatabase64 customdata metadatastartupscript \
    value secretstring source data body script input";
const AWS_SETS: &str = "securitygroups securitygroupids vpcsecuritygroupids subnets subnetids \
    cidrblocks ipv6cidrblocks prefixlistids vpcendpointids managedpolicyarns binarymediatypes \
    alarmactions okactions insufficientdataactions";
const FASTLY_SETS: &str = "backend domain header condition snippet dynamicsnippet vcl gzip \
    healthcheck director acl cachesetting requestsetting responseobject";
const LISTS: &str = "command commands args entrypoint layers orderedcachebehaviors";
const MAPS: &str = "tags tagsall labels annotations";
const REMARKS: &str = "description comment";
/// Providers that act on their attributes alone. Another may pass values on as they are, or look at
/// files and commands beyond them.
const KNOWN: &str = "aws fastly google gcp azurerm azure";
/// Left out, these are not managed. Empty, they remove what anyone else has added.
const EXCLUSIVE_SETS: &str = "ingress egress managedpolicyarns";

pub(super) fn fold(name: &str) -> String {
    let kept = name.chars().filter(|c| !matches!(c, '_' | '-'));
    kept.map(|c| c.to_ascii_lowercase()).collect()
}

fn is_in(list: &str, name: &str) -> bool {
    list.split(' ').any(|listed| listed == name)
}

impl Kind {
    /// From `aws_iot_policy`.
    pub(super) fn terraform(name: &str) -> Self {
        let (provider, name) = name.split_once('_').unwrap_or((name, ""));
        Self {
            tool: Tool::Terraform,
            provider: fold(provider),
            name: fold(name),
        }
    }

    /// From `aws:iot/policy:Policy`.
    pub(super) fn pulumi(token: &str) -> Self {
        let mut parts = token.split(':');
        let mut part = || parts.next().unwrap_or_default();
        let (provider, module, name) = (part(), part(), part());
        let module = module.split('/').next().filter(|module| *module != "index");
        Self {
            tool: Tool::Pulumi,
            provider: fold(provider),
            name: fold(module.unwrap_or_default()) + &fold(name),
        }
    }

    /// The type's name if it is the AWS provider's.
    pub(super) fn aws(&self) -> Option<&str> {
        (self.provider == "aws").then_some(&self.name)
    }

    pub(super) fn is_known(&self) -> bool {
        is_in(KNOWN, &self.provider)
    }

    fn is_fastly_service(&self) -> bool {
        self.provider == "fastly" && is_in("servicevcl servicecompute servicev1", &self.name)
    }

    pub(super) fn text(&self, attribute: &str, is_top: bool) -> Text {
        match (self.aws(), attribute) {
            (Some("ssmdocument"), "content")
            | (Some("apigatewayrestapi" | "apigatewayv2api"), "body")
                if is_top =>
            {
                Text::JsonOrYaml
            }
            (Some("sfnstatemachine"), "definition") => Text::Json,
            (Some(_), _) if is_in(POLICIES, attribute) => Text::Policy,
            (Some(_), _) if is_in(AWS_JSON, attribute) => Text::Json,
            (None, "policydata") if is_in("google gcp", &self.provider) => Text::Json,
            _ if is_in(VERBATIM, attribute) || !is_top => Text::Verbatim,
            _ => Text::Unlisted,
        }
    }

    pub(super) fn is_set(&self, attribute: &str, is_top: bool) -> bool {
        match self.aws() {
            Some("securitygroup" | "ec2securitygroup") if is_in("ingress egress", attribute) => {
                true
            }
            Some(_) => is_in(AWS_SETS, attribute),
            // Pulumi's names are plural.
            None => {
                is_top
                    && self.is_fastly_service()
                    && is_in(FASTLY_SETS, attribute.trim_end_matches('s'))
            }
        }
    }

    /// Terraform prints a set in a fixed order, so whatever it shows reordered is a list.
    pub(super) fn is_list(&self, attribute: &str) -> bool {
        self.tool == Tool::Terraform || is_in(LISTS, attribute)
    }

    /// Whether `empty` says no more than leaving the attribute out. An empty block can be a switch,
    /// as `allow: {}` is, and an empty allow-list can shut out everyone where none lets all in.
    pub(super) fn may_omit(&self, attribute: &str, is_top: bool, empty: &Value) -> bool {
        let is_plain_set = self.is_set(attribute, is_top) && !is_in(EXCLUSIVE_SETS, attribute);
        self.is_known()
            && match empty {
                Value::String(_) => is_in(REMARKS, attribute),
                Value::Object(_) => is_in(MAPS, attribute),
                _ => is_in(MAPS, attribute) || is_plain_set,
            }
    }

    /// The attributes that no one can set, and that Terraform shows as unknown in any update. With
    /// them come two versions that must be equal, or else the update also activates the later one.
    pub(super) fn computed(&self) -> Option<(&'static [&'static str], [&'static str; 2])> {
        const DOCUMENT: &[&str] = &[
            "default_version",
            "document_version",
            "latest_version",
            "hash",
            "parameter",
            "status",
        ];
        match self.aws() {
            Some("ssmdocument") => Some((DOCUMENT, ["default_version", "latest_version"])),
            Some("iotpolicy") => Some((&["default_version_id"], ["default_version_id"; 2])),
            None if self.is_fastly_service() => Some((
                &["active_version", "cloned_version"],
                ["active_version", "cloned_version"],
            )),
            _ => None,
        }
    }
}
