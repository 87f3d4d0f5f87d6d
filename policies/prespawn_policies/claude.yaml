# Run the task with Claude Code: headless, with JSON output, and free to write in the workdir.
#
# It may edit files in the workdir. A command that does more than look needs a permission of your own.
agent: [claude, -p, "{prompt}", --output-format, stream-json, --verbose, --permission-mode, acceptEdits]
