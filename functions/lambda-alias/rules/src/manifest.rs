//! What lambda-alias watches, may do and may say. Run `cargo run -p aftercare-generate` after a change.

use aftercare_rules::{Manifest, Permission};

use crate::reason;

const FUNCTIONS: &[&str] = &["arn:aws:lambda:REGION:ACCOUNT:function:*"];

/// CloudTrail adds the API's version to Lambda's names. The bare ones are there should it stop.
#[rustfmt::skip]
const CALLS: &[&str] = &[
    "CreateFunction20150331", "CreateFunction", "DeleteFunction20150331", "DeleteFunction",
    "UpdateFunctionCode20150331v2", "UpdateFunctionCode",
    "UpdateFunctionConfiguration20150331v2", "UpdateFunctionConfiguration",
    "PublishVersion20150331", "PublishVersion", "CreateAlias20150331", "CreateAlias",
    "UpdateAlias20150331", "UpdateAlias", "DeleteAlias20150331", "DeleteAlias",
];

pub(crate) const MANIFEST: Manifest = Manifest {
    name: "lambda-alias",
    purpose: "Publishes a function's changes, and moves the aliases that they left behind.",
    resources: "Lambda aliases",
    event_source: "lambda.amazonaws.com",
    calls: CALLS,
    is_optional: true,
    reads_unnamed: true,
    permissions: &[
        Permission::new("List", &["lambda:ListFunctions"], &["*"]),
        Permission::new(
            "Observe",
            &[
                "lambda:ListAliases",
                "lambda:ListTags",
                "lambda:GetFunctionConfiguration",
                "lambda:ListVersionsByFunction",
                "lambda:ListProvisionedConcurrencyConfigs",
                "lambda:GetRuntimeManagementConfig",
            ],
            FUNCTIONS,
        ),
        Permission::OBSERVE_STACKS,
        Permission::new(
            "Repair",
            &["lambda:PublishVersion", "lambda:UpdateAlias"],
            FUNCTIONS,
        ),
    ],
    about_role: "`List` and `Observe` show every function's variables, unless your own KMS key encrypts \
        them. The function compares them in memory, and stores and prints only their names. The role \
        cannot download, change, invoke or delete a function, or delete a version.",
    reasons: reason::ALL,
    overridable: &[
        reason::CODE_DEPLOY,
        reason::ROLLED_BACK,
        reason::CHANGE_FAILED,
        reason::CONSOLE_CHANGE,
        reason::STAGED_ROLLOUT,
        reason::SETTING_REMOVED,
        reason::VERSION_SETTING,
        reason::CANNOT_COMPARE,
        reason::UNEXPLAINED_CHANGE,
        reason::LOST_UPDATE,
    ],
    ..Manifest::EMPTY
};
