name: Aftercare
description: Checks a Terraform or Pulumi plan for conflicts, or a state against AWS.
inputs:
  command:
    description: explain or verify
    required: true
  file:
    description: The plan for explain, or the state for verify, as JSON
    required: true
  saved-plan:
    description: For explain, the file of Pulumi's --save-plan
  fail-on:
    description: The verdicts that fail explain (by default, conflict), or the least severity that fails verify
  wait:
    description: For verify, how long the installed functions get to finish, such as 5m
  archive:
    description: The path or URL of a release archive
  sha256:
    description: That archive's SHA-256 sum
  binary:
    description: The path of the aftercare program, in place of an archive
outputs:
  status:
    description: The exit status. 0 passes, 1 is a finding, and 2 an error
    value: ${{ steps.aftercare.outputs.status }}
  json:
    description: The path of the report as JSON
    value: ${{ steps.aftercare.outputs.json }}
  markdown:
    description: The path of the report as Markdown, for a pull request
    value: ${{ steps.aftercare.outputs.markdown }}
runs:
  using: composite
  steps:
    - id: aftercare
      shell: bash
      # Inputs reach the script only as variables, so none is ever read as shell.
      run: '"$GITHUB_ACTION_PATH/infra/action"'
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_FILE: ${{ inputs.file }}
        INPUT_SAVED_PLAN: ${{ inputs.saved-plan }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_WAIT: ${{ inputs.wait }}
        INPUT_ARCHIVE: ${{ inputs.archive }}
        INPUT_SHA256: ${{ inputs.sha256 }}
        INPUT_BINARY: ${{ inputs.binary }}
