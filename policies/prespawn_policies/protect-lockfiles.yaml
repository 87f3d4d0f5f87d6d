# Lock files are changed by their package manager, never by hand.
#
# Edits, patches and shell redirects are denied; `uv lock`, `cargo update` and `yarn install` stay allowed.
# Rules go by extension, so package-lock.json and pnpm-lock.yaml are not covered.
forbid_tool_on_extension:
  write: [.lock, .lockb, .lockfile, .lock.hcl]
