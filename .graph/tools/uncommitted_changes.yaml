name: uncommitted_changes
description: The current branch, then each file that is staged, modified or untracked, in git's short status format.
kind: exec
read_only: true
command: git
args: [--no-optional-locks, -c, core.quotePath=false, status, --porcelain, --branch]
output: text
