# For benchmarks: named files only warn, the gate guards each read, and rounds are unbounded.
#
# A benchmark's tasks cannot be edited, and some name a broken file on purpose, so every trial starts. The gate still
# keeps broken files, and images on a text-only model, out of the conversation. Set `timeout` as the real limit.
references: warn
max_rounds: 0       # a cap ends trials that are doing good work
retry:
  max_attempts: 1   # a second attempt would change the score
