# Any doubt about an input blocks the task, instead of warning.
#
# For unattended runs, where nobody reads warnings and a wrong answer costs more than a late one.
# A task can lower any of these again under its own `severity:`.
references: block
severity:
  reference-unresolved: block   # the description names a file that is not there; list files to be made in `outputs`
  pdf-no-text: block            # a scan with no text layer
  pdf-restricted: block         # opens without a password, but providers may refuse it as encrypted
  image-wrong-extension: block  # a JPEG named .png can be sent with the wrong media type
  input-dropped: block          # the agent lost an input in mid-run, so its "success" is a failure
