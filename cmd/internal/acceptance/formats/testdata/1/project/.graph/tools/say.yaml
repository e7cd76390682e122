name: say
description: Prints its text as JSON.
kind: exec
command: printf
args: ['%s', '{{input.text}}']
read_only: true
