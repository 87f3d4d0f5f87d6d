# Run the task with OpenCode: headless, with JSON output, and free to write in the workdir.
#
# Its own default permissions let it work in the workdir, and refuse what lies outside.
agent: [opencode, run, --format, json, "{prompt}"]
