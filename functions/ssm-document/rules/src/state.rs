//! How Terraform and Pulumi declare a document.

use aftercare_rules::plan::{Computed, InPlan};
use aftercare_rules::state::{Claim, InState, Knows, Problem, Resource, ResourceType, unusable};
use aftercare_rules::{Reason, Rules};

use crate::SsmDocumentRules;
use crate::reason::{NOT_ELIGIBLE, ROLLED_BACK};

/// The other types may be plain text, and the rules compare them but never write them.
const RUNNABLE: [&str; 5] = ["Command", "Automation", "Policy", "Session", "Package"];

pub(crate) struct Declared;

impl InState for Declared {
    fn types(&self) -> &'static [ResourceType] {
        &[ResourceType {
            terraform: "aws_ssm_document",
            pulumi: &["aws:ssm/document:Document", "aws-native:ssm:Document"],
            content: &["content"],
            inline: None,
            part_of: &[],
        }]
    }

    fn claim(&self, owner: &Resource, _: &[&Resource]) -> Result<Claim, Problem> {
        let (declared, seen) = (owner.declared(), &owner.seen);
        let mut content = declared.get("content").required()?;
        let sort = declared.get("document_type").word();
        if sort.is_none_or(|sort| RUNNABLE.contains(&&*sort)) {
            content = SsmDocumentRules::content_of(&content).map_err(unusable)?;
        }
        let knows = Knows::Version {
            in_force: seen.get("default_version").parsed(),
            latest: seen.get("latest_version").parsed(),
            hash: seen.get("hash").word(),
            created: seen.get("created_date").parsed(),
        };
        let why = "Its content differs, and a version that we made would lack its attachments.";
        let problem = Problem::new(NOT_ELIGIBLE, why, "Deploy again with a refresh.");
        let has_attachments = !declared
            .any(&["attachments_source", "attachments"])
            .is_empty();
        let bars = has_attachments.then_some(("update-document", problem));
        Ok(Claim {
            content,
            knows,
            bars,
        })
    }

    fn overridable(&self) -> &'static [Reason] {
        &[ROLLED_BACK]
    }
}

impl InPlan for Declared {
    fn is_document(&self, of: &str, attribute: &str) -> bool {
        (of, attribute) == ("ssmdocument", "content")
    }

    fn computed(&self, of: &str) -> Option<Computed> {
        const NAMES: &[&str] = &[
            "default_version",
            "document_version",
            "latest_version",
            "hash",
            "parameter",
            "status",
        ];
        (of == "ssmdocument").then_some((NAMES, ["default_version", "latest_version"]))
    }
}
