//! The stack's table.

use std::collections::HashMap;
use std::str::FromStr;

use aftercare_rules::text::quoted;
use aftercare_rules::{Error, Result};
use async_trait::async_trait;
use aws_sdk_dynamodb::Client;
use aws_sdk_dynamodb::types::AttributeValue::{self, N, S};
use aws_types::SdkConfig;

use super::{Expect, Item, Key, Store};
use crate::aws::{During, optional};

type Attributes = HashMap<String, AttributeValue>;

/// A store in the stack's table.
pub struct DynamoDb {
    client: Client,
    table: String,
}

impl DynamoDb {
    pub fn new(config: &SdkConfig, table: &str) -> Self {
        Self {
            client: Client::new(config),
            table: table.into(),
        }
    }

    /// Whether the table exists. Being denied access is an error, not absence.
    pub async fn exists(&self) -> Result<bool> {
        let probe = Key {
            pk: "probe".into(),
            sk: "probe".into(),
        };
        let found = optional(self.fetch(&probe).await, "ResourceNotFound");
        Ok(self.named(found)?.is_some())
    }

    async fn fetch(&self, key: &Key) -> Result<Option<Attributes>> {
        let request = self.client.get_item().table_name(&self.table);
        let request = request.set_key(Some(attributes(key))).consistent_read(true);
        Ok(request.send().await.during("GetItem")?.item)
    }

    /// Keeps a missing table from being mistaken for a missing resource.
    fn named<T>(&self, result: Result<T>) -> Result<T> {
        result.map_err(|error| {
            let named = Error::Ledger(format!("table {}: {error}", quoted(&self.table)));
            if error.passes() {
                named.passing()
            } else {
                named
            }
        })
    }

    fn item(&self, mut attributes: Attributes) -> Result<Item> {
        fn number<T: FromStr>(attributes: &Attributes, name: &str) -> Option<T> {
            attributes.get(name)?.as_n().ok()?.parse().ok()
        }
        let format = number(&attributes, "format");
        let revision = number(&attributes, "revision");
        let expires_at = number(&attributes, "expires_at");
        let mut text = |name| match attributes.remove(name) {
            Some(S(text)) => text,
            _ => String::new(),
        };
        let key = Key {
            pk: text("pk"),
            sk: text("sk"),
        };
        let Some(format) = format else {
            let foreign = format!(
                "item {} {} was not written by Aftercare",
                key.pk,
                quoted(&key.sk)
            );
            return self.named(Err(Error::Input(foreign)));
        };
        Ok(Item {
            key,
            format,
            revision: revision.unwrap_or_default(),
            body: text("body"),
            expires_at,
        })
    }
}

fn attributes(key: &Key) -> Attributes {
    [
        ("pk".into(), S(key.pk.clone())),
        ("sk".into(), S(key.sk.clone())),
    ]
    .into()
}

#[async_trait(?Send)]
impl Store for DynamoDb {
    async fn get(&self, key: &Key) -> Result<Option<Item>> {
        let found = self.named(self.fetch(key).await)?;
        found.map(|attributes| self.item(attributes)).transpose()
    }

    async fn put(&self, item: &Item, expect: Expect) -> Result<bool> {
        let mut request = (self.client.put_item().table_name(&self.table))
            .set_item(Some(attributes(&item.key)))
            .item("format", N(item.format.to_string()))
            .item("revision", N(item.revision.to_string()))
            .item("body", S(item.body.clone()));
        if let Some(expires_at) = item.expires_at {
            request = request.item("expires_at", N(expires_at.to_string()));
        }
        request = match expect {
            Expect::Anything => request,
            Expect::Absent => request.condition_expression("attribute_not_exists(pk)"),
            Expect::Revision(revision) => request
                .condition_expression("revision = :revision")
                .expression_attribute_values(":revision", N(revision.to_string())),
        };
        let answer = request.send().await.during("PutItem");
        Ok(self
            .named(optional(answer, "ConditionalCheckFailed"))?
            .is_some())
    }

    async fn after(&self, key: &Key, limit: usize) -> Result<Vec<Item>> {
        let mut request = (self.client.query().table_name(&self.table))
            .consistent_read(true)
            .key_condition_expression("pk = :pk")
            .expression_attribute_values(":pk", S(key.pk.clone()));
        if !key.sk.is_empty() {
            request = request
                .key_condition_expression("pk = :pk AND sk > :sk")
                .expression_attribute_values(":sk", S(key.sk.clone()));
        }
        // DynamoDB also ends a page at 1 MB.
        let request = request.set_limit(i32::try_from(limit).ok());
        let (mut found, mut items) = (request.into_paginator().items().send(), Vec::new());
        while items.len() < limit
            && let Some(attributes) = self.named(found.try_next().await.during("Query"))?
        {
            items.push(self.item(attributes)?);
        }
        Ok(items)
    }

    async fn delete(&self, key: &Key) -> Result<()> {
        let request = self.client.delete_item().table_name(&self.table);
        let answer = request.set_key(Some(attributes(key))).send().await;
        self.named(answer.during("DeleteItem")).map(drop)
    }
}
