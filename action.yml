name: Agent permissions
description: Check, test and lint contenox policies, and fail on a widening that nobody has accepted.

inputs:
  out:
    description: The committed folder of rendered files. With none, drift is not checked.
    default: ""
  base:
    description: The revision to compare with. By default, the base of the pull request, or the state before the push.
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
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
        FOLDER: ${{ inputs.working-directory }}
      run: |
        cd -- "$FOLDER"
        results="$(mktemp -d "$RUNNER_TEMP/review.XXXXXX")"
        failed=0

        # What follows quotes the files under review, and must not be taken for workflow commands.
        resume="$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')"
        echo "::stop-commands::$resume"

        row() { printf '| %s | %s |\n' "$1" "$2" >> "$results/rows"; }
        check() {
          if "$RUNNER_TEMP/contenox-render/bin/contenox-render" "${@:2}" --no-home; then
            row "$1" passed
          else
            row "$1" '**failed**'
            failed=1
          fi
        }

        if [ -n "$OUT" ]; then
          check 'Rendered files' render --check "--out=$OUT"
        else
          row 'Rendered files' 'skipped: no out folder is given'
        fi
        if [ -e .contenox/policy-tests.toml ]; then
          check Tests test
        else
          row Tests 'skipped: there is no policy-tests.toml'
        fi
        check Lint lint --format github > "$results/annotations"

        # A run by hand has no earlier commit, and a branch's first push has a row of zeros for one.
        if [[ "$BASE" =~ ^(0{40,})?$ ]]; then BASE="origin/$DEFAULT_BRANCH"; fi
        if ! git rev-parse --verify --quiet --end-of-options "$BASE^{tree}" > /dev/null; then
          depth=()
          if [ "$(git rev-parse --is-shallow-repository)" = true ]; then depth=(--depth=1); fi
          if git fetch --quiet --no-tags "${depth[@]}" origin -- "${BASE#origin/}"; then
            BASE="$(git rev-parse FETCH_HEAD)"
          fi
        fi
        check 'Nothing wider, or accepted' diff "--base=$BASE" --format markdown > "$results/diff"
        cat "$results/diff"

        echo "::$resume::"
        cat "$results/annotations"
        {
          printf '| Check | Result |\n|---|---|\n'
          cat "$results/rows"
          echo
          cat "$results/diff"
        } >> "$GITHUB_STEP_SUMMARY"
        exit "$failed"
