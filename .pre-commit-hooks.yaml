# Each hook reads the whole workspace, and runs on every commit: deleting a file changes the policies too,
# and pre-commit shows a hook no deleted file. Home is left out, so that everyone gets the same result.
- id: contenox-render-check
  name: contenox policies are up to date
  description: Fails when the committed output folder differs from a fresh render.
  entry: contenox-render render --no-home --check
  args: [--out, policies]
  language: python
  pass_filenames: false
  always_run: true

- id: contenox-render-exports
  name: contenox exports are up to date
  description: Fails when the settings for Claude Code or Copilot CLI no longer match their policy, or turn the hook off.
  entry: contenox-render export --no-home --check
  language: python
  pass_filenames: false
  always_run: true

- id: contenox-render-test
  name: contenox policy tests
  description: Runs .contenox/policy-tests.toml.
  entry: contenox-render test --no-home
  language: python
  pass_filenames: false
  always_run: true

- id: contenox-render-lint
  name: contenox policy lint
  description: Finds rules that do not do what they seem to.
  entry: contenox-render lint --no-home
  language: python
  pass_filenames: false
  always_run: true

- id: contenox-render-fix
  name: contenox policy lint, with fixes
  description: Applies the fixes that are proved safe, and fails on what is left.
  entry: contenox-render lint --no-home --fix
  language: python
  pass_filenames: false
  always_run: true
