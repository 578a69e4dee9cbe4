//! From what people call an API to its id.

use aftercare_engine::aws::{During, optional};
use aftercare_rules::text::quoted;
use aftercare_rules::{AccountRegion, Error, Result};

use super::{NOT_FOUND, PAGE_SIZE, QUOTA, RestApi};

impl RestApi {
    pub(crate) async fn ids_and_names(&self) -> Result<Vec<(String, String)>> {
        let request = self.client.get_rest_apis().limit(PAGE_SIZE);
        let pages = request.into_paginator().send();
        let pages = self.pacer.pages(QUOTA, pages, |page| page.position());
        let pages = pages.await.during("GetRestApis")?.into_iter();
        let apis = pages.flat_map(|page| page.items.unwrap_or_default());
        Ok(apis.filter_map(|api| api.id.zip(api.name)).collect())
    }

    /// `ID` or `ID/STAGE`.
    pub(crate) async fn find(&self, given: &str, place: &AccountRegion) -> Result<String> {
        let name = if given.starts_with("arn:") {
            from_arn(given, place)?
        } else {
            given.into()
        };
        let (api, stage) = name
            .rsplit_once('/')
            .map_or((&*name, None), |(api, stage)| (api, Some(stage)));
        let with_stage = |id: &str| stage.map_or(id.into(), |stage| format!("{id}/{stage}"));
        if api.is_empty() || stage == Some("") {
            return Err(Error::Input(format!(
                "{given} is neither an API nor API/STAGE",
                given = quoted(given)
            )));
        }
        if api
            .chars()
            .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit())
        {
            let by_id = self.call(
                "GetRestApi",
                self.client.get_rest_api().rest_api_id(api).send(),
            );
            if optional(by_id.await, NOT_FOUND)?.is_some() {
                return Ok(with_stage(api));
            }
        }

        let mut matches = Vec::new();
        for (id, called) in self.ids_and_names().await? {
            // An API's own name may have a slash in it.
            if called == name {
                matches.push(id);
            } else if called == api || id == api {
                matches.push(with_stage(&id));
            }
        }
        match &matches[..] {
            [only] => Ok(only.clone()),
            [] => Err(Error::NotFound(format!(
                "there is no REST API {api} in account {}, region {}; check the name and the region",
                place.account,
                place.region,
                api = quoted(api)
            ))),
            _ => Err(Error::Input(format!(
                "{given} is ambiguous; use one of {}",
                matches.join(", "),
                given = quoted(given)
            ))),
        }
    }
}

fn from_arn(arn: &str, place: &AccountRegion) -> Result<String> {
    if arn.contains(":execute-api:") {
        let path = place.resource_of(arn, "execute-api")?.split('/');
        let named: Vec<_> = path
            .take(2)
            .take_while(|part| !matches!(*part, "" | "*"))
            .collect();
        return Ok(named.join("/"));
    }
    match place
        .resource_of(arn, "apigateway")?
        .split('/')
        .collect::<Vec<_>>()[..]
    {
        ["", "restapis", id] => Ok(id.into()),
        ["", "restapis", id, "stages", stage] => Ok(format!("{id}/{stage}")),
        _ => Err(Error::Input(format!(
            "{arn} is not the ARN of a REST API or of its stage",
            arn = quoted(arn)
        ))),
    }
}
