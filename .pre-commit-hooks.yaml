# Both are serial: prespawn spreads its own work over the CPUs, and tasks are checked together for their outputs.
- id: prespawn-scan
  name: check PDFs, images and office files
  description: Fails on a file that is broken, locked, or not what its name says.
  entry: prespawn scan --allow-empty
  language: python
  files: (?i)\.(pdf|a?png|jpe?g|jpe|jfif|mpo|gif|webp|tiff?|bmp|avifs?|hei[cf]|xls[xmb]?|xlt[xm]|doc[xm]?|dot[xm]|ppt[xm]?|pps[xm]|pot[xm]|od[pst]|rtf|epub|ico|ipynb|mp[34]|wav|m4[av]|aac|flac|og[ag]|opus|aiff?|3gp|mov|webm|mkv|avi|mpe?g|wmv|flv)$
  require_serial: true

- id: prespawn-check
  name: check task files and their inputs
  description: Fails on a task file that is invalid, or that would be blocked on its inputs.
  entry: prespawn check --static
  language: python
  # Ansible keeps files of its own in roles/*/tasks/.
  files: ^(?!(.*/)?roles/.+/tasks/)(.*/)?(tasks/.*|(.*\.)?task|prespawn)\.ya?ml$
  require_serial: true
