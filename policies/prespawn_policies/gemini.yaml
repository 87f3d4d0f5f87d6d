# Run the task with Gemini CLI: headless, with JSON output, and free to write in the workdir.
#
# It may edit files in the workdir, and run no command. It starts only in a folder that you have trusted.
agent: [gemini, -p, "{prompt}", --output-format, stream-json, --approval-mode, auto_edit]
