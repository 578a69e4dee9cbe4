//! What iot-policy watches, may do and may say. Run `cargo run -p aftercare-generate` after a change.

use aftercare_rules::{Manifest, Parameter, Permission, Setting};

use crate::reason;

const POLICIES: &[&str] = &["arn:aws:iot:REGION:ACCOUNT:policy/*"];

#[rustfmt::skip]
const REGIONS_WITHOUT_IOT: &[&str] = &[
    "af-south-1", "ap-east-2", "ap-northeast-3", "ap-south-2", "ap-southeast-3", "ap-southeast-4",
    "ap-southeast-6", "ap-southeast-7", "ca-west-1", "eu-central-2", "eusc-de-east-1",
    "mx-central-1", "sa-west-1",
];

pub(crate) const MANIFEST: Manifest = Manifest {
    name: "iot-policy",
    purpose: "Keeps a version slot free in IoT policies.",
    resources: "IoT policies",
    event_source: "iot.amazonaws.com",
    calls: &["CreatePolicyVersion", "SetDefaultPolicyVersion"],
    absent_from: REGIONS_WITHOUT_IOT,
    default_repair: "*",
    parameters: &[Parameter {
        name: "IotPolicyKeepVersions",
        description: "How many of a policy's five versions are kept.",
        setting: Setting::KeepVersions { least: 2, most: 4 },
    }],
    permissions: &[
        Permission::new("List", &["iot:ListPolicies"], &["*"]),
        Permission::new(
            "Observe",
            &[
                "iot:GetPolicy",
                "iot:GetPolicyVersion",
                "iot:ListPolicyVersions",
                "iot:ListTagsForResource",
            ],
            POLICIES,
        ),
        Permission::new("Repair", &["iot:DeletePolicyVersion"], POLICIES),
        Permission::new("Undo", &["iot:CreatePolicyVersion"], POLICIES),
    ],
    by_hand: &[Permission::new(
        "WriteContent",
        &["iot:SetDefaultPolicyVersion"],
        POLICIES,
    )],
    about_role: "`Undo` brings back a version that was deleted, from its copy in the ledger, and never as the \
        default. IAM cannot tell that from a new default, so whoever may both write to the table and \
        invoke this function can rewrite a policy. To undo a change of the default, which only the \
        CLI makes, use the CLI.",
    reasons: reason::ALL,
    overridable: &[reason::LOST_UPDATE],
    ..Manifest::EMPTY
};
