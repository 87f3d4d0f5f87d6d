# Run the task with Qwen Code: headless, with JSON output, and free to write in the workdir.
#
# It may edit files in the workdir, and run no command.
agent: [qwen, -p, "{prompt}", --output-format, stream-json, --approval-mode, auto-edit]
