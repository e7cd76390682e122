identifier: release_notes
name: Release notes
description: Write Markdown notes on what changed between two refs, from git alone.
input_schema:
  type: object
  required: [base]
  properties:
    base: { type: string, description: The tag of the previous release }
    head: { type: string, default: HEAD, description: What is being released }
steps:
  - id: log
    tool_name: builtin__git_log
    input: { base: "{{input.base}}", head: "{{input.head}}", max_commits: 500 }
  - id: changed
    tool_name: builtin__git_changed_files
    input: { base: "{{input.base}}", head: "{{input.head}}" }
output:
  commits: "{{log.total}}"
  files: "{{changed.count}}"
  notes: |
    ## Changes since {{input.base}}

    {{#log.commits}}- {{subject}} ({{short_sha}}, {{author}})
    {{/log.commits}}{{^log.commits}}Nothing has changed.
    {{/log.commits}}{{#log.truncated}}
    These are the latest {{log.count}} of {{log.total}} commits.
    {{/log.truncated}}
