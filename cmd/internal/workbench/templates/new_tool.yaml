name: greet
description: Greets somebody by name.
kind: exec
command: printf
args: ['Hello, %s!', '{{input.name}}']
output: text
read_only: true
input_schema:
  type: object
  properties:
    name: {type: string, default: world}
