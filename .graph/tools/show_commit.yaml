name: show_commit
description: One commit's author, date and full message, and the files that it changed.
kind: exec
read_only: true
input_schema:
  type: object
  additionalProperties: false
  properties:
    ref:
      type: string
      default: HEAD
      description: A branch, tag or commit
command: git
# After --end-of-options, a ref that starts with a dash is still only a ref.
args: [log, --max-count=1, --stat, --no-color, --date=iso-strict, --end-of-options, "{{input.ref}}", --]
output: text
