version: 2
identifier: latest_changes
name: Latest changes
description: The latest commits, each with its full message and the files that it changed.
exemplars:
  - What happened in this repository lately?
input_schema:
  type: object
  additionalProperties: false
  properties:
    count: {type: integer, minimum: 1, default: 3, description: How many commits to describe}
steps:
  - id: commits
    tool_name: user__recent_commits
    input: {count: "{{input.count}}"}
  - id: described
    tool_name: map
    input:
      over: "{{commits}}"
      concurrency: 4
      do:
        - id: shown
          tool_name: user__show_commit
          input: {ref: "{{item.sha}}"}
        - id: row
          tool_name: builtin__reshape
          input:
            shape: {sha: "{{item.sha}}", subject: "{{item.subject}}", details: "{{shown.text}}"}
finish:
  output:
    commits: "{{described.results}}"
