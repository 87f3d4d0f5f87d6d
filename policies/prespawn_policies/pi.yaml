# Run the task with Pi: headless, with JSON output, and free to write in the workdir.
#
# Pi has no permissions of its own, so it can do whatever you can.
agent: [pi, -p, --mode, json, "{prompt}"]
