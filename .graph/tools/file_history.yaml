name: file_history
description: The commits that changed a file, newest first and across renames, one a line.
kind: exec
read_only: true
input_schema:
  type: object
  required: [path]
  additionalProperties: false
  properties:
    path:
      type: string
      minLength: 1
      description: The file, from the project's directory, such as README.md
    count:
      type: integer
      minimum: 1
      default: 20
      description: How many commits to return
command: git
args:
  - --literal-pathspecs
  - log
  - --follow
  - --no-show-signature
  - "--format=%h %as %aN: %s"
  - --max-count={{input.count}}
  - --
  - "{{input.path}}"
output: text
