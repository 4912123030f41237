name: crucible
description: Scores or hardens the tests of Rust modules with planted defects

inputs:
  command:
    description: "`score`, `harden` or `merge`"
    default: "score"
  directory:
    description: "A folder of the cargo project"
    default: "."
  modules:
    description: "Files, module paths or globs, one to a line. By default those in crucible.toml, or without that file the whole workspace"
    default: ""
  in-diff:
    description: "Only the lines changed since this revision, whose history must be checked out"
    default: ""
  shard:
    description: "K/N, where K counts from 0"
    default: ""
  shards:
    description: "For `merge`, the folder that holds every shard's run"
    default: ""
  compare:
    description: "An earlier run or its result.json. If it does not exist yet, there is no comparison and no ratchet"
    default: ""
  ratchet:
    description: "`true` or `false`: whether to fail on a survivor that the earlier run did not have"
    default: "false"
  fail-under:
    description: "Fail if a module's score is below this"
    default: ""
  tester:
    description: "The provider of the first tests. By default the built-in search"
    default: ""
  critic:
    description: "The provider that is handed the survivors. By default the Tester's"
    default: ""
  budget:
    description: "The most US dollars that this step may spend"
    default: ""
  comment:
    description: "With `true`, keep the report in one comment on the pull request. That needs `pull-requests: write`"
    default: "false"
  token:
    description: "The token for that comment. No other step gets it"
    default: ${{ github.token }}
  args:
    description: "Further arguments, one to a line"
    default: ""

outputs:
  exit-code:
    description: "crucible's"
    value: ${{ steps.run.outputs.exit-code }}
  run-dir:
    description: "The run's folder"
    value: ${{ steps.run.outputs.run-dir }}
  result:
    description: "Its result.json, if every module has a verdict"
    value: ${{ steps.run.outputs.result }}
  patch:
    description: "The new tests, if there are any"
    value: ${{ steps.run.outputs.patch }}
  markdown:
    description: "The report that went into the step summary"
    value: ${{ steps.run.outputs.markdown }}
  html:
    description: "The report as one page"
    value: ${{ steps.run.outputs.html }}

# Inputs reach the shell only as variables, so that none of them can become a command.
runs:
  using: composite
  steps:
    - id: tool
      shell: bash
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
      run: bash "$GITHUB_ACTION_PATH/action/install.sh" find
    - id: stored-tool
      if: steps.tool.outputs.key != ''
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/crucible-tool
        key: crucible-tool-${{ runner.os }}-${{ runner.arch }}-${{ steps.tool.outputs.key }}
    - if: steps.tool.outputs.key != ''
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/install.sh" build
    # Saved before any code of the project has run, since that could replace it.
    - if: steps.tool.outputs.key != '' && steps.stored-tool.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/crucible-tool
        key: crucible-tool-${{ runner.os }}-${{ runner.arch }}-${{ steps.tool.outputs.key }}
    - id: verdicts
      shell: bash
      working-directory: ${{ inputs.directory }}
      env:
        INPUT_DIRECTORY: ${{ inputs.directory }}
        INPUT_SHARD: ${{ inputs.shard }}
      run: bash "$GITHUB_ACTION_PATH/action/verdicts.sh" find
    - uses: actions/cache/restore@v5
      with:
        path: ${{ steps.verdicts.outputs.path }}
        key: ${{ steps.verdicts.outputs.key }}
        restore-keys: |
          ${{ steps.verdicts.outputs.job-prefix }}
          ${{ steps.verdicts.outputs.project-prefix }}
    - id: run
      shell: bash
      working-directory: ${{ inputs.directory }}
      env:
        CRUCIBLE_CACHE_DIR: ${{ steps.verdicts.outputs.cache-dir }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_MODULES: ${{ inputs.modules }}
        INPUT_IN_DIFF: ${{ inputs.in-diff }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_SHARDS: ${{ inputs.shards }}
        INPUT_COMPARE: ${{ inputs.compare }}
        INPUT_RATCHET: ${{ inputs.ratchet }}
        INPUT_FAIL_UNDER: ${{ inputs.fail-under }}
        INPUT_TESTER: ${{ inputs.tester }}
        INPUT_CRITIC: ${{ inputs.critic }}
        INPUT_BUDGET: ${{ inputs.budget }}
        INPUT_ARGS: ${{ inputs.args }}
      run: bash "$GITHUB_ACTION_PATH/action/run.sh"
    - if: ${{ !cancelled() && inputs.comment == 'true' && github.event.pull_request.number != '' }}
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
        REPORT: ${{ steps.run.outputs.markdown }}
        SCOPE: ${{ inputs.command }} ${{ inputs.directory }} ${{ inputs.modules }} ${{ inputs.shard }} ${{ inputs.args }}
      run: bash "$GITHUB_ACTION_PATH/action/comment.sh"
    # The verdicts of a run that failed a gate or was cancelled are as good as any.
    - id: keep
      if: always()
      shell: bash
      env:
        VERDICTS: ${{ steps.verdicts.outputs.path }}
      run: bash "$GITHUB_ACTION_PATH/action/verdicts.sh" keep
    - if: always() && steps.keep.outputs.save == 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.verdicts.outputs.path }}
        key: ${{ steps.verdicts.outputs.key }}
