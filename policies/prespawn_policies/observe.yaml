# Deny and stop nothing in mid-run; record what would have been.
#
# For trying a policy on real work first: `extends: [documents-as-text, observe]`, then `prespawn show ID`.
enforce: observe
