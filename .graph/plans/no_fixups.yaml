version: 2
identifier: no_fixups
name: No fixup commits
description: A check for CI. Exits 4 if a commit is still waiting to be squashed into another.
input_schema:
  type: object
  additionalProperties: false
  properties:
    ref: {type: string, default: HEAD, description: "A branch or a range, such as main..HEAD"}
steps:
  - id: commits
    tool_name: user__recent_commits
    input: {ref: "{{input.ref}}", count: 200}
  - id: fixups
    tool_name: filter
    input:
      over: "{{commits}}"
      where: {value: "{{item.subject}}", op: contains, to: "fixup! "}
  - id: verdict
    tool_name: exit
    input:
      when: {value: "{{fixups.items}}", op: not_empty}
      status: error
      message: "Squash before merging:{{#fixups.items}} {{sha}}{{/fixups.items}}"
finish:
  output:
    checked: "{{commits.length}}"
