"""Presets for `extends` and `--policy`, one YAML file each."""
