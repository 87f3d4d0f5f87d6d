"""From YAML and flags to a Task."""
