version: 2
identifier: total
name: Total
description: Adds up some numbers.
input_schema:
  type: object
  properties:
    numbers: {type: array, default: [1, 2, 3]}
steps:
  - id: sum
    tool_name: builtin__jq
    input:
      data: '{{input.numbers}}'
      query: '{total: add}'
output:
  sum: '{{sum}}'
