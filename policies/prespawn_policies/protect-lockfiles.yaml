# Lock files are changed by their package manager, never by hand.
#
# Edits, patches and shell redirects are denied; `uv lock`, `cargo update` and `npm install` stay allowed.
forbid_tool_on_extension:
  write: [.lock, .lockb, .lockfile, .lock.hcl, .lock.json, package-lock.json, npm-shrinkwrap.json, pnpm-lock.yaml,
          go.sum, go.work.sum, Package.resolved, conda-lock.yml, pylock.toml]
