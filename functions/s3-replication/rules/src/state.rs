//! How a Terraform or Pulumi state declares a bucket's replication.

use aftercare_rules::Change;
use aftercare_rules::state::{
    Attributes, Claim, InState, Knows, Problem, Resource, ResourceType, unusable,
};
use serde_json::Value;

use crate::reason::ROLE_NOT_PASSABLE;
use crate::{state_xml, xml};

const INLINE: &str = "replication_configuration";
const BUCKET: ResourceType = ResourceType {
    terraform: "aws_s3_bucket",
    pulumi: &[
        "aws:s3/bucket:Bucket",
        "aws:s3/bucketV2:BucketV2",
        "aws-native:s3:Bucket",
    ],
    content: &[INLINE],
    inline: Some(INLINE),
    part_of: &[],
};
const REPLICATION: ResourceType = ResourceType {
    terraform: "aws_s3_bucket_replication_configuration",
    pulumi: &["aws:s3/bucketReplicationConfig:BucketReplicationConfig"],
    content: &["role", "rule"],
    inline: None,
    part_of: &[],
};

pub(crate) struct Declared;

impl InState for Declared {
    fn types(&self) -> &'static [ResourceType] {
        &[BUCKET, REPLICATION]
    }

    fn claim(&self, owner: &Resource, _: &[&Resource]) -> Result<Claim, Problem> {
        let xml = |side: &Attributes| {
            let (role, rules) = if *owner.of == BUCKET {
                let inline = side.get(INLINE).open()?;
                let inline = inline.get(0).unwrap_or(&inline);
                let field = |name| inline.get(name).cloned().unwrap_or_default();
                (field("role"), field("rules"))
            } else {
                (side.get("role").open()?, side.get("rule").open()?)
            };
            let Value::String(role) = role else {
                return Err(unusable("it has no role"));
            };
            let xml = state_xml::to_xml(&role, &rules).map_err(unusable)?;
            xml::from_file(&xml).map_err(|_| unusable("it is not a replication configuration"))
        };
        let knows = Knows::Contents {
            explained: xml(&owner.seen).into_iter().collect(),
            // A Terraform bucket also mirrors replication that is declared, and removed, elsewhere.
            absence_explained: owner.owns_setting(),
            rival: None,
        };
        Ok(Claim::new(xml(owner.declared())?, knows))
    }

    fn is_critical(&self, difference: &Change) -> bool {
        difference.before.is_empty()
    }

    fn has_global_ids(&self) -> bool {
        true
    }

    fn is_covered(&self, resource: &Resource) -> bool {
        *resource.of != BUCKET || !resource.declared().get(INLINE).is_empty()
    }

    fn afterwards(&self) -> Option<&'static str> {
        Some(
            "Objects written meanwhile need Batch Replication. If the bucket's own resource wiped \
             it, have that resource ignore changes to its replication configuration.",
        )
    }

    fn discreetly(&self, reason: &str) -> Option<&'static str> {
        (reason == ROLE_NOT_PASSABLE.code())
            .then_some("Its role is not in the stack's ReplicationRoles.")
    }
}
