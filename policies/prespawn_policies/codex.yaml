# Run the task with Codex: headless, with JSON output, and free to write in the workdir.
#
# Its sandbox lets commands write in the workdir, with no network. The workdir need not be a git repository.
agent: [codex, exec, --json, --sandbox, workspace-write, --skip-git-repo-check, "{prompt}"]
