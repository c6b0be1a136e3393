name: Agent permissions
description: Fail a change that lets agents do more without saying why, breaks a policy test, or leaves a generated file out of date.

inputs:
  out:
    description: The committed folder of rendered files. With none, they are not checked.
    default: ""
  base:
    description: The revision to compare with. By default, the base of the pull request, or the state before the push.
    default: ""
  baseline:
    description: A workspace whose policy tests must hold here too, such as a checkout of the company's. Relative to working-directory.
    default: ""
  working-directory:
    description: The workspace, which holds .contenox/.
    default: "."
  python:
    description: A Python of version 3.11 or later.
    default: python3

runs:
  using: composite
  steps:
    - name: Install contenox-render
      shell: bash
      env:
        PYTHON: ${{ inputs.python }}
      run: |
        # Without -I, a venv.py or a pip.py in the change under review would be run.
        "$PYTHON" -I -m venv "$RUNNER_TEMP/contenox-render"
        "$RUNNER_TEMP/contenox-render/bin/python" -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"

    - name: Review the policies
      shell: bash
      env:
        OUT: ${{ inputs.out }}
        BASE: ${{ inputs.base || github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
        BASELINE: ${{ inputs.baseline }}
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
        FOLDER: ${{ inputs.working-directory }}
      run: |
        cd -- "$FOLDER"
        results="$(mktemp -d "$RUNNER_TEMP/review.XXXXXX")"
        failed=0

        # What follows quotes the files under review, and must not be taken for workflow commands.
        resume="$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')"
        echo "::stop-commands::$resume"

        tool() { "$RUNNER_TEMP/contenox-render/bin/contenox-render" "$@" --no-home; }
        row() { printf '| %s | %s |\n' "$1" "$2" >> "$results/rows"; }
        fail() {
          row "$1" "**failed**: $2"
          failed=1
        }
        # Indented text is a code block that nothing in it can close. The limits keep the summary within GitHub's.
        explain() {
          {
            printf '### Why "%s" failed\n\n' "$1"
            awk 'NR <= 80 { print "    " substr($0, 1, 250) }
                 END { if (NR > 80) print "\nThis was cut: the log of this step has all " NR " lines." }' "$results/output"
            echo
          } >> "$results/reasons"
        }
        # check NAME ADVICE ARGUMENTS...
        check() {
          if tool "${@:3}" > "$results/output" 2>&1; then
            row "$1" passed
          else
            fail "$1" "$2"
            explain "$1"
          fi
          cat "$results/output"
        }
        : > "$results/reasons"

        if [ -n "$OUT" ]; then
          check 'Rendered files are up to date' 'render them again, and commit the result' render --check "--out=$OUT"
        else
          row 'Rendered files are up to date' 'skipped: no out folder is given'
        fi
        check 'Exports are up to date' 'export them again, and commit the result' export --check
        if [ -e .contenox/policy-tests.toml ] || [ -n "$BASELINE" ]; then
          check 'Policy tests' 'see below' test ${BASELINE:+"--baseline=$BASELINE"}
        else
          row 'Policy tests' 'skipped: there is no policy-tests.toml'
        fi
        check Lint 'see below' lint
        tool lint --format github > "$results/annotations" 2> /dev/null || true

        # A checkout of the baseline inside this repository is no part of the change. Tracked files still count.
        if [ -n "$BASELINE" ] && [ -e "$BASELINE/.git" ]; then
          top="$(git rev-parse --show-toplevel)"
          baseline="$(cd -- "$BASELINE" && pwd -P)"
          printf '%s/\n' "${baseline#"$top"}" | sed 's/[][*?\\]/\\&/g' > "$results/excluded"
          next="${GIT_CONFIG_COUNT:-0}"
          export "GIT_CONFIG_KEY_$next=core.excludesFile" "GIT_CONFIG_VALUE_$next=$results/excluded"
          export GIT_CONFIG_COUNT=$((next + 1))
        fi
        # A run by hand has no earlier commit, and a branch's first push has a row of zeros for one.
        if [[ "$BASE" =~ ^(0{40,})?$ ]]; then BASE="origin/$DEFAULT_BRANCH"; fi
        if ! git rev-parse --verify --quiet --end-of-options "$BASE^{tree}" > /dev/null; then
          depth=()
          if [ "$(git rev-parse --is-shallow-repository)" = true ]; then depth=(--depth=1); fi
          if git fetch --quiet --no-tags "${depth[@]}" origin -- "${BASE#origin/}"; then
            BASE="$(git rev-parse FETCH_HEAD)"
          fi
        fi
        status=0
        tool diff "--base=$BASE" --format markdown > "$results/diff" 2> "$results/output" || status=$?
        case "$status" in
          0) row 'Nothing is wider, or it is accepted' passed ;;
          1) fail 'Nothing is wider, or it is accepted' 'see "Agent permissions" below' ;;
          *)
            fail 'Nothing is wider, or it is accepted' 'the comparison could not be made'
            explain 'Nothing is wider, or it is accepted'
            ;;
        esac
        cat "$results/output" "$results/diff"

        echo "::$resume::"
        cat "$results/annotations"
        {
          printf '| Check | Result |\n|---|---|\n'
          cat "$results/rows"
          echo
          cat "$results/reasons" "$results/diff"
        } >> "$GITHUB_STEP_SUMMARY"
        exit "$failed"
