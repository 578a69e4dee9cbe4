//! What people and their deployment tools do to buckets.

use aws_sdk_s3::types::{
    DeleteMarkerReplication, Destination, ReplicationConfiguration, ReplicationRule,
    ReplicationRuleFilter, Tag, Tagging, VersioningConfiguration,
};

use crate::User;

/// The one role that the function may pass, unless a test says otherwise.
pub const REPLICATION_ROLE: &str = "arn:aws:iam::111122223333:role/replication";

/// A rule that copies what is under `prefix`.
pub fn replication_rule(id: &str, prefix: &str) -> ReplicationRule {
    let destination = Destination::builder().bucket("arn:aws:s3:::vault");
    let markers = DeleteMarkerReplication::builder().status("Disabled".into());
    let rule = ReplicationRule::builder().id(id).status("Enabled".into());
    rule.priority(1)
        .filter(ReplicationRuleFilter::builder().prefix(prefix).build())
        .delete_marker_replication(markers.build())
        .destination(destination.build().unwrap())
        .build()
        .unwrap()
}

impl User {
    /// A bucket with versioning, which replication needs.
    pub async fn create_bucket(&self, name: &str) {
        self.s3.create_bucket().bucket(name).send().await.unwrap();
        let enabled = VersioningConfiguration::builder().status("Enabled".into());
        let put = self.s3.put_bucket_versioning().bucket(name);
        let put = put.versioning_configuration(enabled.build());
        put.send().await.unwrap();
    }

    pub async fn delete_bucket(&self, name: &str) {
        self.s3.delete_bucket().bucket(name).send().await.unwrap();
    }

    /// Sets the bucket's `aftercare` tag.
    pub async fn scope_bucket(&self, name: &str, value: &str) {
        let tag = Tag::builder().key("aftercare").value(value);
        let tagging = Tagging::builder().tag_set(tag.build().unwrap());
        let put = self.s3.put_bucket_tagging().bucket(name);
        put.tagging(tagging.build().unwrap()).send().await.unwrap();
    }

    /// Replaces the configuration by one with a rule for each of `ids`.
    pub async fn replicate(&self, bucket: &str, ids: &[&str]) {
        let rules = ids.iter().map(|id| replication_rule(id, &format!("{id}/")));
        self.put_replication(bucket, rules.collect()).await;
    }

    pub async fn put_replication(&self, bucket: &str, mut rules: Vec<ReplicationRule>) {
        for (priority, rule) in (1..).zip(&mut rules) {
            rule.priority = Some(priority);
        }
        let configuration = ReplicationConfiguration::builder().role(REPLICATION_ROLE);
        let configuration = configuration.set_rules(Some(rules)).build().unwrap();
        let put = self.s3.put_bucket_replication().bucket(bucket);
        let put = put.replication_configuration(configuration);
        put.send().await.unwrap();
    }

    /// A put with no rules, which S3 refuses.
    pub async fn botch_replication(&self, bucket: &str) {
        let configuration = ReplicationConfiguration::builder().role(REPLICATION_ROLE);
        let configuration = configuration.set_rules(Some(Vec::new())).build().unwrap();
        let put = self.s3.put_bucket_replication().bucket(bucket);
        let put = put.replication_configuration(configuration);
        put.send().await.unwrap_err();
    }

    pub async fn wipe_replication(&self, bucket: &str) {
        let delete = self.s3.delete_bucket_replication().bucket(bucket);
        delete.send().await.unwrap();
    }
}
