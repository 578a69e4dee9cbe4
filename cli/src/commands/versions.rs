//! `aftercare versions`

use aftercare_engine::Version;
use aftercare_rules::Next;
use anyhow::Result;
use clap::Args;
use serde::Serialize;

use super::Globals;
use crate::kinds::AnyKind;
use crate::output::{self, BOLD, DIM, Exit, Report, align, paint};
use crate::session::Session;

/// List what a resource can be rolled back to; writes nothing
#[derive(Args)]
#[command(after_help = "\
It lists an IoT policy's live and archived versions, an SSM document's versions, or the deployments
that a stage can be put on.

Examples:
  aftercare versions iot-policy fleet
  aftercare versions rest-api shop/prod --json")]
pub(super) struct Versions {
    /// The kind of resource
    kind: AnyKind,
    /// A name, id, ARN or API/STAGE
    name: String,
}

#[derive(Serialize)]
struct Listed {
    kind: &'static str,
    resource: String,
    versions: Vec<Version>,
    #[serde(skip)]
    next: Next,
}

impl Versions {
    pub(super) async fn run(self, globals: &Globals) -> Result<Exit> {
        let session = Session::connect(globals).await?;
        let (kind, engine) = (self.kind.manifest.name, session.engine(self.kind).await?);
        let resource = engine.resolve(self.name.trim()).await?;
        let (words, flags) = (["rollback", kind, &resource], ["--to", "VERSION"]);
        let listed = Listed {
            kind,
            versions: engine.versions(&resource).await?,
            next: Next::run("To go back to one:", session.ledger.place(), &words, &flags),
            resource,
        };
        output::print(&listed, globals.json)
    }
}

impl Report for Listed {
    fn text(&self, width: usize) -> String {
        let header = ["VERSION", "CREATED", "STATE", "NOTE"].map(String::from);
        let rows = self.versions.iter().map(|version| {
            let archive = version
                .archived_by
                .as_ref()
                .map(|id| format!("archived by {id}"));
            vec![
                version.version.clone(),
                version
                    .created
                    .map_or("-".into(), |time| format!("{time:.0}")),
                archive.unwrap_or(if version.in_force { "in force" } else { "-" }.into()),
                version.note.clone().unwrap_or_default(),
            ]
        });
        let mut lines = align([header.to_vec()].into_iter().chain(rows));
        lines[0] = paint(DIM, &lines[0]);
        for (line, version) in lines.iter_mut().skip(1).zip(&self.versions) {
            if version.in_force {
                *line = paint(BOLD, line);
            }
        }
        lines.push(String::new());
        lines.extend(output::suggestion(&self.next.text, &self.next, width));
        lines.join("\n") + "\n"
    }
}
