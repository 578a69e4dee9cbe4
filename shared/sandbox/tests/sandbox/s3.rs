use aftercare_sandbox::Sandbox;
use aws_sdk_s3::Client;
use aws_sdk_s3::config::Region;
use aws_sdk_s3::error::ProvideErrorMetadata;
use aws_sdk_s3::types::{
    Destination, ReplicationConfiguration, ReplicationRule, VersioningConfiguration,
};

use crate::wait;

async fn account(buckets: &[&str]) -> (Sandbox, Client) {
    let aws = Sandbox::new();
    let s3 = Client::new(&aws.config("user"));
    for &name in buckets {
        s3.create_bucket().bucket(name).send().await.unwrap();
        let enabled = VersioningConfiguration::builder().status("Enabled".into());
        let put = s3.put_bucket_versioning().bucket(name);
        let put = put.versioning_configuration(enabled.build());
        put.send().await.unwrap();
    }
    (aws, s3)
}

fn configuration() -> ReplicationConfiguration {
    let destination = Destination::builder().bucket("arn:aws:s3:::vault");
    let rule = ReplicationRule::builder()
        .id("a&b")
        .status("Enabled".into());
    let rule = rule.destination(destination.build().unwrap());
    let configuration = ReplicationConfiguration::builder().role("role");
    configuration.rules(rule.build().unwrap()).build().unwrap()
}

#[tokio::test(start_paused = true)]
async fn replication_comes_back_as_put_until_it_is_deleted() {
    // A name with a dot goes in the path, and any other in the host name.
    for name in ["orders", "orders.example"] {
        let (aws, s3) = account(&[name]).await;
        let put = s3.put_bucket_replication().bucket(name);
        let put = put.replication_configuration(configuration());
        put.send().await.unwrap();
        let event = aws.take_events().pop().unwrap();
        let recorded = &event["detail"]["requestParameters"];
        assert_eq!(recorded["bucketName"], name);
        assert_eq!(recorded["ReplicationConfiguration"]["Rule"]["ID"], "a&b");

        let get = || s3.get_bucket_replication().bucket(name).send();
        let live = get().await.unwrap().replication_configuration;
        assert_eq!(live, Some(configuration()));
        let delete = s3.delete_bucket_replication().bucket(name);
        delete.send().await.unwrap();
        let gone = get().await.unwrap_err();
        assert_eq!(gone.code(), Some("ReplicationConfigurationNotFoundError"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_put_with_a_wrong_owner_length_or_checksum_is_refused() {
    let (aws, s3) = account(&["orders"]).await;
    for (header, value, code) in [
        (
            "x-amz-expected-bucket-owner",
            "444455556666",
            "AccessDenied",
        ),
        ("content-length", "7", "IncompleteBody"),
        ("x-amz-checksum-crc32", "AAAAAA==", "BadDigest"),
    ] {
        let put = s3.put_bucket_replication().bucket("orders");
        let put = put.replication_configuration(configuration()).customize();
        let put = put.mutate_request(move |request| {
            request.headers_mut().insert(header, value);
        });
        assert_eq!(put.send().await.unwrap_err().code(), Some(code));
    }
    assert_eq!(aws.state().buckets["orders"].replication, None);
}

#[tokio::test(start_paused = true)]
async fn buckets_are_listed_by_prefix_and_region_in_pages() {
    let (_, s3) = account(&["logs", "web-a", "web-b"]).await;
    let pages = s3.list_buckets().prefix("web").max_buckets(1);
    let pages = pages.into_paginator().send().try_collect().await.unwrap();
    let names = pages.iter().map(|page| page.buckets()[0].name().unwrap());
    assert_eq!(Vec::from_iter(names), ["web-a", "web-b"]);
    assert!(pages[0].buckets()[0].creation_date().is_some());
    let elsewhere = s3.list_buckets().bucket_region("us-east-1").send().await;
    assert_eq!(elsewhere.unwrap().buckets(), []);
}

#[tokio::test(start_paused = true)]
async fn only_us_east_1_gives_a_buckets_true_creation_date() {
    let (aws, s3) = account(&["orders"]).await;
    let created = aws.now().as_second();
    wait(60).await;
    let delete = s3.delete_bucket_replication().bucket("orders");
    delete.send().await.unwrap();
    for (region, age) in [("eu-west-1", 60), ("us-east-1", 0)] {
        let config = s3.config().to_builder().region(Region::new(region));
        let listed = Client::from_conf(config.build()).list_buckets().send();
        let date = listed.await.unwrap().buckets()[0].creation_date;
        assert_eq!(date.unwrap().secs(), created + age);
    }
}

#[tokio::test(start_paused = true)]
async fn creating_an_owned_bucket_makes_nothing_and_succeeds_only_in_us_east_1() {
    for (region, succeeds) in [("eu-west-1", false), ("us-east-1", true)] {
        let aws = Sandbox::in_region(region);
        let s3 = Client::new(&aws.config("user"));
        s3.create_bucket().bucket("orders").send().await.unwrap();
        let before = aws.state();
        let again = s3.create_bucket().bucket("orders").send().await;
        assert_eq!((again.is_ok(), aws.state()), (succeeds, before));
        assert_eq!(aws.take_events()[0]["region"], region);
    }
}
