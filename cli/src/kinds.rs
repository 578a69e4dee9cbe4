//! The kinds that the CLI knows.

use aftercare_core::{About, Call, Engine, Environment, Kind, Reconciler, Settings};
use anyhow::{Context, Result};
use clap::ValueEnum;
use clap::builder::PossibleValue;

pub(crate) const KINDS: &[AnyKind] = &[
    AnyKind::of::<aftercare_iot_policy::IotPolicy>(),
    AnyKind::of::<aftercare_ssm_document::SsmDocument>(),
    AnyKind::of::<aftercare_rest_api::RestApi>(),
    AnyKind::of::<aftercare_s3_replication::S3Replication>(),
];

#[derive(Clone, Copy)]
pub(crate) struct AnyKind {
    pub(crate) about: &'static About,
    pub(crate) goes_by_id: bool,
    pub(crate) relies_on: fn(&Call) -> &'static [&'static str],
    pub(crate) content_of: fn(&str) -> aftercare_core::Result<String>,
    pub(crate) engine: fn(&Environment, Settings) -> Box<dyn Reconciler>,
}

impl AnyKind {
    pub(crate) const fn of<K: Kind>() -> Self {
        Self {
            about: K::ABOUT,
            goes_by_id: K::GOES_BY_ID,
            relies_on: K::relies_on,
            content_of: K::content_of,
            engine: |environment, settings| Box::new(Engine::<K>::new(environment, settings)),
        }
    }

    pub(crate) fn named(name: &str) -> Result<Self> {
        let kind = KINDS.iter().find(|kind| kind.about.name == name);
        kind.copied().with_context(|| {
            format!("this program does not know the kind {name:?}; upgrade Aftercare")
        })
    }
}

impl ValueEnum for AnyKind {
    fn value_variants<'a>() -> &'a [Self] {
        KINDS
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.about.name))
    }
}
