//! The reasons that lambda-alias gives, besides those of any kind.

use aftercare_rules::reasons;

reasons! {
    /// In the order of the manual.
    ALL:
    /// The alias lacks changes that were made to its function
    ALIAS_BEHIND "alias-behind" [Repaired, WouldRepair, Attention]
        "If it is `attention`, no event explains them: repair `FUNCTION/ALIAS` by hand";
    /// The alias is not meant to follow its function, or serves `$LATEST`
    PINNED "pinned" [Healthy];
    /// Lambda is still updating the function, or preparing its new version
    FUNCTION_UPDATING "function-updating" [Waiting];
    /// The stack that changed the function is still at work
    STACK_IN_PROGRESS "stack-in-progress" [Waiting];
    /// The alias has weighted routing
    CANARY "canary" [Attention, Skipped] Info "Finish the shift with your own tool";
    /// CodeDeploy moves this alias
    CODE_DEPLOY "code-deploy" [Attention] "Have your tool publish a version, or `--override code-deploy`"
        => "Moves the alias at once, with none of CodeDeploy's hooks or alarms. Its next deployment may fail";
    /// A new version would bring back what a rollback, `undo` or an abandoned canary withdrew
    ROLLED_BACK "rolled-back" [Attention, Skipped] Info "Fix those parts, or `--override rolled-back`"
        => "Moves the alias, with what was withdrawn from it";
    /// A part comes from a run that died, or from a stack that rolled back
    CHANGE_FAILED "change-failed" [Attention] "Finish the change, or `--override change-failed`"
        => "Moves the alias, with the work of a run that did not finish";
    /// A part was changed in the console, or by a debugger
    CONSOLE_CHANGE "console-change" [Attention, Skipped] "Publish it there, or repair `FUNCTION/ALIAS` by hand"
        => "Moves the alias, with an edit that may be half done";
    /// Someone published a part, or moved an alias, and left this alias without it
    STAGED_ROLLOUT "staged-rollout" [Attention, Skipped] "Go on with the roll-out, or `--override staged-rollout`"
        => "Moves the alias, ahead of its roll-out";
    /// A script's update dropped a variable or a layer
    SETTING_REMOVED "setting-removed" [Attention] "Put it back, or `--override setting-removed`"
        => "Moves the alias, and its callers lose those variables or layers";
    /// The alias's version has provisioned concurrency or a pinned runtime, which a new version would lack
    VERSION_SETTING "version-setting" [Attention] "Publish with your own tool, or `--override version-setting`"
        => "Moves the alias to a version that starts cold, or has the runtime of `$LATEST`";
    /// Lambda does not show the variables, so nothing says what a new version would change
    CANNOT_COMPARE "cannot-compare" [Attention] "Allow `kms:Decrypt` on the function's key, or repair `FUNCTION/ALIAS` by hand"
        => "Moves the alias, with whatever the variables now are";
    /// A new version would also have parts that no event accounts for
    UNEXPLAINED_CHANGE "unexplained-change" [Attention] "Repair `FUNCTION/ALIAS` by hand, if they should be live"
        => "Moves the alias, with changes that nobody is known to have made";
    /// Lambda refused to publish the function or to move the alias, or the version failed, is inactive or gets no traffic
    DEPLOY_REFUSED "deploy-refused" [Attention] "Mend the cause, then repair `FUNCTION/ALIAS` by hand. After a failed version, change the code or a setting";
    /// An update failed, and your tool may have saved it as done
    LOST_UPDATE "lost-update" [Attention]
        "Mend the cause, then deploy again with a refresh. `--override lost-update` dismisses it"
        => "Closes this finding. The update stays undelivered";
    /// The function is one of Aftercare's own
    NOT_ELIGIBLE "not-eligible" [Skipped];
    /// In `verify`: the alias serves an earlier version than the state has
    ALIAS_DIFFERS "alias-differs" [Attention] "Deploy with a refresh, unless it was rolled back";
}
