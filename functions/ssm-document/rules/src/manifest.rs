//! What ssm-document watches, may do and may say. Run `cargo run -p aftercare-generate` after a change.

use aftercare_rules::{Manifest, Permission};

use crate::reason;

const DOCUMENTS: &[&str] = &["arn:aws:ssm:REGION:ACCOUNT:document/*"];

pub(crate) const MANIFEST: Manifest = Manifest {
    name: "ssm-document",
    purpose: "Makes an SSM document's new version its default.",
    resources: "SSM documents",
    event_source: "ssm.amazonaws.com",
    calls: &["UpdateDocument", "UpdateDocumentDefaultVersion"],
    permissions: &[
        Permission::new("List", &["ssm:ListDocuments"], &["*"]),
        Permission::new("Observe", &["ssm:DescribeDocument"], DOCUMENTS),
        Permission::new("Repair", &["ssm:UpdateDocumentDefaultVersion"], DOCUMENTS),
    ],
    by_hand: &[
        Permission::new("ObserveVersions", &["ssm:ListDocumentVersions"], DOCUMENTS),
        Permission::new("ReadContent", &["ssm:GetDocument"], DOCUMENTS),
        Permission::new("WriteContent", &["ssm:UpdateDocument"], DOCUMENTS),
    ],
    about_role: "It cannot change or delete a document's content.",
    reasons: reason::ALL,
    overridable: &[
        reason::ROLLED_BACK,
        reason::CONSOLE_CHANGE,
        reason::LOST_UPDATE,
    ],
    ..Manifest::EMPTY
};
