//! Why an outcome is what it is. The codes are stable, and `docs/reasons.md` is made from these.

use std::fmt;

use serde::Serialize;

use crate::{Severity, Status};

/// A reason code with its entry in the manual. Kinds may give one code their own words, so two
/// reasons are equal if their codes are.
#[derive(Debug, Clone, Copy, Serialize)]
#[serde(transparent)]
pub struct Reason(pub &'static Entry);

/// What the manual says of a reason.
#[derive(Debug, Serialize)]
pub struct Entry {
    pub code: &'static str,
    pub statuses: &'static [Status],
    /// Of a finding with this reason, unless the facts say otherwise.
    pub severity: Severity,
    pub meaning: &'static str,
    pub advice: &'static str,
    /// What `--override` with this code does, if it can be given.
    pub overridden: &'static str,
}

impl Reason {
    pub fn code(self) -> &'static str {
        self.0.code
    }

    /// That of an outcome with this reason, unless the facts say otherwise.
    pub fn severity(self, status: Status) -> Severity {
        match status.is_finding() {
            true => self.0.severity,
            false => Severity::Info,
        }
    }
}

impl PartialEq for Reason {
    fn eq(&self, other: &Self) -> bool {
        self.code() == other.code()
    }
}

/// Outcomes and overrides hold codes as text, since another release may have written them.
impl PartialEq<Reason> for String {
    fn eq(&self, reason: &Reason) -> bool {
        self == reason.code()
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.code())
    }
}

/// Declares reasons, and a list of them. Each is its meaning as a doc comment, then
/// `NAME "code" [statuses] Severity "advice" => "what its override does";`. The last three may be
/// left out, and the severity is then `Warning`.
#[macro_export]
macro_rules! reasons {
    (@severity) => { $crate::Severity::Warning };
    (@severity $severity:ident) => { $crate::Severity::$severity };
    (#[$about:meta] $list:ident:
     $($(#[doc = $meaning:literal])+ $name:ident $code:literal [$($status:ident),*]
       $($severity:ident)? $($advice:literal)? $(=> $overridden:literal)?;)*) => {
        #[$about]
        pub const $list: &[$crate::Reason] = &[$($name),*];
        $($(#[doc = $meaning])+
        pub const $name: $crate::Reason = $crate::Reason(&$crate::reason::Entry {
            code: $code,
            statuses: &[$($crate::Status::$status),*],
            severity: $crate::reasons!(@severity $($severity)?),
            meaning: concat!($($meaning),+),
            advice: concat!($($advice)?),
            overridden: concat!($($overridden)?),
        });)*
    };
}

reasons! {
    /// What the engine or any kind may say.
    OF_ANY_KIND:
    /// Nothing is wrong
    IN_ORDER "in-order" [Healthy];
    /// The deployment tool gets the settle time to finish
    SETTLING "settling" [Waiting];
    /// The repair waits for its turn at an AWS quota, or AWS was too busy to answer
    QUEUED "queued" [Waiting];
    /// Another worker holds the resource's lease
    BUSY "busy" [Waiting];
    /// AWS accepted a write and does not show it yet
    READING_BACK "reading-back" [Waiting];
    /// The invocation ran out of time, and handed the resource on to the next
    OUT_OF_TIME "out-of-time" [Waiting];
    /// The sweep carries on through the queue
    SWEEP_CONTINUES "sweep-continues" [Waiting];
    /// The sweep ran out of time and has no queue
    SWEEP_UNFINISHED "sweep-unfinished" [Waiting] "Set `AFTERCARE_QUEUE_URL`";
    /// It has been waiting for over an hour
    WAIT_EXPIRED "wait-expired" [Attention]
        "Find what keeps changing the resource, or what uses up the quota";
    /// It was already wrong when it was opted in
    NOT_RETROACTIVE "not-retroactive" [Attention] "Repair it by hand, if that is still wanted";
    /// AWS accepted a write that did not show within a minute. It is said once, and no outcome closes
    /// it
    NOT_READ_BACK "not-read-back" [Attention] "Look in CloudTrail for who overwrote it";
    /// A repair took some steps, and nothing will take the rest. It is said once, and no outcome closes
    /// it
    UNFINISHED "unfinished" [Attention] "Run the repair again, or the `undo` that it names";
    /// You pressed Ctrl-C
    INTERRUPTED "interrupted" [Waiting] "Run the command again";
    /// The resource changed while you read the plan
    PLAN_CHANGED "plan-changed" [Attention] Info "Run the command again";
    /// The event does not say which resource it concerns
    RESOURCE_HIDDEN "resource-hidden" [Attention] "Run `aftercare check KIND`";
    /// What is in force is not the content that was given
    CONTENT_DIFFERS "content-differs" [Repaired, WouldRepair];
    /// An earlier repair was taken back
    UNDO "undo" [Repaired];
    /// A person chose an earlier version or deployment
    ROLLBACK "rollback" [Repaired];
    /// A late event shows that a repair rested on old facts
    OVERTAKEN "overtaken" [Attention]
        "Run the `undo` that it names, or keep the repair with `--override overtaken`"
        => "Keeps the repair as it is, and closes this finding";
    /// `undo` found the resource changed since that repair, or what it would go back to deleted
    CHANGED_SINCE "changed-since" [Attention] "Use `versions` and `rollback`, or your own tool";
    /// A repair was begun, and then was no longer called for
    SUPERSEDED "superseded" [Skipped];
    /// AWS refused a write that cannot succeed as it is. This closes its entry in the journal; the
    /// kind's own finding is the message
    WRITE_REFUSED "write-refused" [Skipped];
    /// A sweep had too much to tell for a message each. Each outcome is still journalled and published
    SWEEP_SUMMARY "sweep-summary" [Attention, Healthy] "Run `aftercare status`";
    /// A configuration was copied to the ledger. Only `history` shows this
    COPY_KEPT "copy-kept" [Healthy];
    /// The resource is tagged `off` or is on the ignore list
    OFF "off" [Skipped];
    /// The call is not one that this kind watches
    NOT_WATCHED "not-watched" [Skipped];
    /// The event is of a write that Aftercare made, and has dealt with
    OWN_CALL "own-call" [Skipped];
    /// The event is from another account or region
    FOREIGN_EVENT "foreign-event" [Skipped] "Install Aftercare there";
    /// Somebody's call failed and left nothing to repair, or names no resource
    CALL_FAILED "call-failed" [Skipped];
    /// The resource does not exist. It is `failed` if you named it
    NOT_FOUND "not-found" [Skipped, Failed] "Check the name and the region";
    /// A name, id or override is wrong
    BAD_INPUT "bad-input" [Failed] "Follow the summary";
    /// An AWS call failed. The summary has its code
    AWS_ERROR "aws-error" [Failed] "Mend the cause. Retries and sweeps finish the repair";
    /// The function's role lacks a permission. It is told once for all the resources that need it
    PERMISSION_MISSING "permission-missing" [Failed]
        "Allow the action that it names. The next sweep finishes the work";
    /// The ledger cannot be read or written
    LEDGER_ERROR "ledger-error" [Failed] "Check the table and access to it, or upgrade if it says so";
    /// The resource changed under every try
    KEPT_CHANGING "kept-changing" [Failed] "Try again when it is quiet";
    /// Twice in a row, reading the resource took over 30 seconds, so no write was made
    READS_TOO_SLOW "reads-too-slow" [Failed]
        "Try again when AWS answers faster, or make the change yourself";
}

reasons! {
    /// What only `verify` says.
    OF_VERIFY:
    /// What is in force may be a hotfix or a rollback
    NEWER_THAN_STATE "newer-than-state" [Attention]
        "Put it in your program, or `--override newer-than-state`";
    /// Several resources in the state own one setting
    TWO_OWNERS "two-owners" [Attention]
        "Keep one. Take the others out of the state without destroying them";
    /// The state has it, and AWS does not
    RESOURCE_GONE "resource-gone" [Attention] "Deploy with a refresh, or take it out of the state";
    /// Its content is an encrypted Pulumi secret
    ENCRYPTED "encrypted" [Attention] "Export with `--show-secrets`";
    /// It belongs to another account
    OTHER_ACCOUNT "other-account" [Attention] "Verify again with that account's credentials";
    /// Its content in the state is unusable, or AWS refused a read
    UNREADABLE "unreadable" [Attention] "Follow the summary";
    /// A declared stage is behind while another is current, or has a canary
    ROLL_OUT "roll-out" [Skipped];
    /// The API exists, and the state has no resource policy and no route for it
    NOTHING_DECLARED "nothing-declared" [Skipped];
}

reasons! {
    /// What `doctor`, `status`, `ack`, `pause` and `resume` say.
    OF_THE_STACK:
    /// No trail covers this region, so only sweeps run
    NO_TRAIL "no-trail" [Attention] "Start one, or deploy with `CreateTrail=true`";
    /// The trail is not logging, so only sweeps run
    TRAIL_STOPPED "trail-stopped" [Attention] "Start it";
    /// No trail logs write events, so only sweeps run
    TRAIL_OMITS_WRITES "trail-omits-writes" [Attention]
        "Have one log them, or deploy with `CreateTrail=true`";
    /// The stack, the kind's function or the service that it watches is not in this region
    NOT_INSTALLED "not-installed" [Attention, Skipped] "Install the stack, or switch the kind on";
    /// The table was not found
    NO_LEDGER "no-ledger" [Attention] "Set `AFTERCARE_TABLE`, or restore the table";
    /// The function's variables stop it from starting
    BAD_SETTING "bad-setting" [Attention] "Correct the stack's parameter";
    /// The function only reports. In `status` it is `skipped`, since it is no fault
    DRY_RUN "dry-run" [Attention, Skipped] "Set `DryRun` to `false`";
    /// An EventBridge rule was switched off by hand
    RULE_DISABLED "rule-disabled" [Attention] "Run the outcome's command";
    /// The queue's mapping was switched off by hand
    MAPPING_DISABLED "mapping-disabled" [Attention] "Run the outcome's command";
    /// The queue's mapping does not retry the messages that failed
    MAPPING_DROPS_FAILURES "mapping-drops-failures" [Attention] "Run the outcome's command";
    /// A rule, queue or mapping was deleted by hand
    PART_MISSING "part-missing" [Attention] "Reinstall. The ledger is kept";
    /// A rule's target was deleted by hand
    TARGET_MISSING "target-missing" [Attention] "Reinstall. The ledger is kept";
    /// The function keeps an older ledger format, so this CLI refuses every write but `pause`
    FUNCTION_OUTDATED "function-outdated" [Attention] "Upgrade the stack";
    /// A rule misses a call that this version watches
    RULE_OUTDATED "rule-outdated" [Attention] "Upgrade the stack";
    /// Messages failed five times
    DEAD_LETTERS "dead-letters" [Attention] "Mend the cause, then send them back";
    /// The topic has no confirmed subscription, and outcomes go to no hub
    NOBODY_TOLD "nobody-told" [Attention] "Set `NotificationEmail` or `HubBusArn`, or subscribe to the topic";
    /// No sweep has finished in two periods, or in `status` for `MissedSweepHours`
    SWEEP_OVERDUE "sweep-overdue" [Attention] "Run one, and read its answer";
    /// A pause is in force. In `check` and `status` it is `skipped`, since it is no fault
    PAUSED "paused" [Attention, Healthy, Skipped] "Resume when it is safe";
    /// A pause was lifted
    RESUMED "resumed" [Healthy];
    /// `resume` found no such pause
    NOT_PAUSED "not-paused" [Skipped];
    /// A person acknowledged a finding
    ACKNOWLEDGED "acknowledged" [Healthy];
    /// A person took an acknowledgement back
    UNACKNOWLEDGED "unacknowledged" [Healthy];
    /// An account or a region of the fleet could not be reached
    UNREACHABLE "unreachable" [Failed] "Check the role's trust policy and permissions there";
}
