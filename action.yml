name: prespawn scan
description: Fail on a PDF, image or office file that is broken, locked, or not what its name says.

inputs:
  paths:
    description: Files, folders and globs to scan, one a line.
    default: .
  args:
    description: More flags for `prespawn scan`, separated by white space, such as `--deep --strict`.
    default: ""

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false

    - name: Install prespawn
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      # Without -I, Python would import a venv.py from the repository that is scanned.
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/prespawn-venv"
        "$RUNNER_TEMP/prespawn-venv/bin/pip" install --quiet "$GITHUB_ACTION_PATH"

    # A saved cache never changes, so each run saves a new one and restores the newest.
    - id: cache
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/prespawn-cache
        key: prespawn-${{ runner.os }}-${{ github.job }}-${{ strategy.job-index }}-${{ github.run_id }}
        restore-keys: |
          prespawn-${{ runner.os }}-${{ github.job }}-${{ strategy.job-index }}-
          prespawn-${{ runner.os }}-

    - name: Scan
      shell: bash
      env:
        SCAN_PATHS: ${{ inputs.paths }}
        SCAN_ARGS: ${{ inputs.args }}
      run: |
        read -ra flags <<< "${SCAN_ARGS//$'\n'/ }"
        printf '%s\n' "$SCAN_PATHS" |
          "$RUNNER_TEMP/prespawn-venv/bin/prespawn" scan - --format github --cache-dir "$RUNNER_TEMP/prespawn-cache" "${flags[@]}"

    # Also after a scan that failed, since the next run is then the one that people wait for.
    - if: ${{ !cancelled() && steps.cache.outcome == 'success' && steps.cache.outputs.cache-hit != 'true' }}
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/prespawn-cache
        key: ${{ steps.cache.outputs.cache-primary-key }}
