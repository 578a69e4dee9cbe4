//! What is known about providers' attributes. A plan has no schema, and what is not listed here is
//! never assumed to be harmless.
//!
//! Names are folded to lower case without punctuation, so that one entry serves both tools.

use aftercare_rules::plan::{Computed, Tool, TypeName};
use serde_json::Value;

use crate::kinds::in_plans;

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

const POLICIES: &str =
    "policy assumerolepolicy accesspolicy accesspolicies policydocument resourcepolicy";
const AWS_JSON: &str = "eventpattern containerdefinitions containerproperties dashboardbody \
    redrivepolicy redriveallowpolicy deliverypolicy filterpolicy";
const VERBATIM: &str = "content contents userdata userdatabase64 customdata metadatastartupscript \
    value secretstring source data body script input";
const AWS_SETS: &str = "securitygroups securitygroupids vpcsecuritygroupids subnets subnetids \
    cidrblocks ipv6cidrblocks prefixlistids vpcendpointids managedpolicyarns binarymediatypes \
    alarmactions okactions insufficientdataactions";
/// Besides every block whose name has `logging`. The last five are its logging blocks before 1.0.
const FASTLY_SETS: &str = "backend domain header condition snippet dynamicsnippet vcl gzip \
    healthcheck director acl cachesetting requestsetting responseobject dictionary dictionarie \
    ratelimiter resourcelink productenablement imageoptimizerdefaultsetting \
    logentrie papertrail splunk sumologic syslog";
const LISTS: &str = "command commands args entrypoint layers orderedcachebehaviors";
const MAPS: &str = "tags tagsall labels annotations";
const REMARKS: &str = "description comment";
/// Providers that act on their attributes alone. Another may pass values on as they are, or look at
/// files and commands beyond them.
const KNOWN: &str = "aws fastly google gcp azurerm azure";
/// Left out, these are not managed. Empty, they remove what anyone else has added.
const EXCLUSIVE_SETS: &str = "ingress egress managedpolicyarns";

fn is_in(list: &str, name: &str) -> bool {
    list.split(' ').any(|listed| listed == name)
}

/// What is known of one type of resource.
#[derive(Clone, Copy)]
pub(super) struct Schema<'a>(pub(super) &'a TypeName);

impl Schema<'_> {
    pub(super) fn is_known(&self) -> bool {
        is_in(KNOWN, &self.0.provider)
    }

    fn is_fastly_service(&self) -> bool {
        self.0.provider == "fastly" && is_in("servicevcl servicecompute servicev1", &self.0.name)
    }

    pub(super) fn text(&self, attribute: &str, is_top: bool) -> Text {
        match (self.0.aws(), attribute) {
            (Some("apigatewayv2api"), "body") if is_top => Text::JsonOrYaml,
            (Some(of), _) if is_top && in_plans().any(|kind| kind.is_document(of, attribute)) => {
                Text::JsonOrYaml
            }
            (Some("sfnstatemachine"), "definition") => Text::Json,
            (Some(_), _) if is_in(POLICIES, attribute) => Text::Policy,
            (Some(_), _) if is_in(AWS_JSON, attribute) => Text::Json,
            (None, "policydata") if is_in("google gcp", &self.0.provider) => Text::Json,
            _ if is_in(VERBATIM, attribute) || !is_top => Text::Verbatim,
            _ => Text::Unlisted,
        }
    }

    pub(super) fn is_set(&self, attribute: &str, is_top: bool) -> bool {
        match self.0.aws() {
            Some("securitygroup" | "ec2securitygroup") if is_in("ingress egress", attribute) => {
                true
            }
            Some(_) => is_in(AWS_SETS, attribute),
            // Pulumi's names are plural.
            None => {
                is_top
                    && self.is_fastly_service()
                    && (attribute.contains("logging")
                        || is_in(FASTLY_SETS, attribute.trim_end_matches('s')))
            }
        }
    }

    /// Terraform prints a set in a fixed order, so whatever it shows reordered is a list.
    pub(super) fn is_list(&self, attribute: &str) -> bool {
        self.0.tool == Tool::Terraform || is_in(LISTS, attribute)
    }

    /// Whether `empty` says no more than leaving the attribute out. An empty block can be a switch,
    /// as `allow: {}` is, and an empty allow-list can shut out everyone where none lets all in.
    pub(super) fn may_omit(&self, attribute: &str, is_top: bool, empty: &Value) -> bool {
        let is_plain_set = self.is_set(attribute, is_top) && !is_in(EXCLUSIVE_SETS, attribute);
        self.is_known()
            && match empty {
                // Fastly's provider is given an empty string for one that is left out.
                Value::String(_) => is_in(REMARKS, attribute) || self.is_fastly_service(),
                Value::Object(_) => is_in(MAPS, attribute),
                _ => is_in(MAPS, attribute) || is_plain_set,
            }
    }

    pub(super) fn computed(&self) -> Option<Computed> {
        match self.0.aws() {
            Some(of) => in_plans().find_map(|kind| kind.computed(of)),
            None if self.is_fastly_service() => Some((
                &["active_version", "cloned_version", "staged_version"],
                ["active_version", "cloned_version"],
            )),
            _ => None,
        }
    }
}
