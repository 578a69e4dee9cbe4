//! The reasons that rest-api gives, besides those of any kind.

use aftercare_rules::reasons;

reasons! {
    /// In the order of the manual.
    ALL:
    /// The stage lacks changes that were made to its API
    STAGE_BEHIND "stage-behind" [Repaired, WouldRepair, Attention]
 "If it is `attention`, only an export shows it: repair `API/STAGE` by hand";
    /// The stage serves other routes than the API has, and no event says why
    ROUTES_DIFFER "routes-differ" [Attention, WouldRepair, Repaired]
        "Repair `API/STAGE` by hand, if the definition should be live";
    /// Another part changed after the stage's deployment, or its export has another backend, and no event says why
    DEFINITION_DIFFERS "definition-differs" [Attention, WouldRepair, Repaired]
        "Repair `API/STAGE` by hand, if the definition should be live";
    /// Change and deployment are within a second, and AWS gave no summary
    CANNOT_COMPARE "cannot-compare" [Attention, WouldRepair]
        "Repair `API/STAGE` by hand, if the definition should be live";
    /// A deployment would also publish parts that no event accounts for
    UNEXPLAINED_CHANGE "unexplained-change" [Attention]
        "Repair `API/STAGE` by hand, if the definition should be live"
        => "Deploys the stage, with changes that nobody is known to have made";
    /// A part was changed in the console and not deployed
    CONSOLE_CHANGE "console-change" [Attention] "Deploy it there, or repair `API/STAGE` by hand"
        => "Deploys the stage, with an edit that may be half done";
    /// You named a stage that was not known to be behind
    REQUESTED "requested" [Repaired];
    /// The stack that changed the API is still at work
    STACK_IN_PROGRESS "stack-in-progress" [Waiting];
    /// The stage has canary settings
    CANARY "canary" [Attention] Info "Deploy with your own tool, or delete the canary";
    /// A deployment would bring back what a rollback, `undo` or an abandoned canary withdrew
    ROLLED_BACK "rolled-back" [Attention] Info "Fix those parts, or `--override rolled-back`"
        => "Deploys the stage, with what was withdrawn from it";
    /// A tool that changed nothing put the stage back on the deployment in its state
    STAGE_RESET "stage-reset" [Attention] "Widen the `triggers`, or with none add `ignore_changes`. Then `--override stage-reset`"
        => "Deploys the stage, until its tool moves it back again";
    /// A part comes from a run that died, or from a stack that rolled back
    CHANGE_FAILED "change-failed" [Attention] "Finish the change, or `--override change-failed`"
        => "Deploys the stage, with the work of a run that did not finish";
    /// A part's run deployed only to other stages
    STAGED_ROLLOUT "staged-rollout" [Attention]
        "Go on with the roll-out, or `--override staged-rollout`"
        => "Deploys the stage, ahead of its roll-out";
    /// A deployment would remove a route that nobody is known to have meant to remove
    ROUTE_REMOVED "route-removed" [Attention] "Put it back, or `--override route-removed`"
        => "Deploys the stage, and its callers lose those routes";
    /// A deployment would remove a setting that no patch asked to remove, or has done so
    SETTING_REMOVED "setting-removed" [Attention] "Put it back, or `--override setting-removed`"
        => "Accepts that the settings are gone, and deploys the stage if it is behind";
    /// An old value was patched back over an import's
    SETTING_REVERTED "setting-reverted" [Attention]
        "Set it again, or `--override setting-reverted` to deploy the old value"
        => "Accepts the old values, and deploys the stage if it is behind";
    /// AWS refused to deploy this definition. The summary has its words
    DEPLOY_REFUSED "deploy-refused" [Attention] "Mend the definition";
    /// A deployment would publish the API without its resource policy, or has done so
    POLICY_REMOVED "policy-removed" [Attention]
        "Put the policy back. `--override policy-removed` accepts the loss"
        => "Accepts that the API has no resource policy, so stages are deployed without one";
    /// An import may have wiped a policy that we never saw
    NO_BASELINE "no-baseline" [Attention] "Check that the API needs none, then `--override no-baseline`"
        => "Accepts that the API has no resource policy, so stages are deployed without one";
    /// Another policy replaced the imported one
    POLICY_REVERTED "policy-reverted" [Repaired, WouldRepair, Attention] Critical
        "`--override policy-reverted` restores the import's"
        => "Replaces the live policy with the import's, and deploys the stages that are opted in";
    /// A patch followed an import whose event shows no policy
    POLICY_NOT_COMPARED "policy-not-compared" [Skipped] "If the body has one, `repair --from` it";
    /// In `verify`: a Terraform API's `policy` differs from its body's, and may be reverted or declared
    POLICY_AMBIGUOUS "policy-ambiguous" [Attention] "`--override policy-ambiguous` delivers the body's";
    /// In `verify`: the state declares a route that the API lacks
    ROUTE_MISSING "route-missing" [Attention] "Deploy with a refresh, or edit the body so that it is imported again";
    /// In `verify`: the body is merged, and the API has a route that the state does not declare
    ROUTE_UNDECLARED "route-undeclared" [Attention] "Delete the route, or import with `overwrite`";
}
