# Run the task with Copilot CLI: headless, with JSON output, and free to write in the workdir.
#
# It may write files in the workdir. A command that does more than look needs a permission of your own.
agent: [copilot, -p, "{prompt}", --output-format, json, --allow-tool, write]
