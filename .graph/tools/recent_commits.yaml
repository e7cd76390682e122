name: recent_commits
description: The latest commits of this repository, newest first, each with its hash, author, date and subject.
kind: exec
read_only: true
input_schema:
  type: object
  additionalProperties: false
  properties:
    count:
      type: integer
      minimum: 1
      maximum: 10000
      default: 3
      description: How many commits to return
    ref:
      type: string
      default: HEAD
      description: A branch, tag, commit or range, such as v1.0..HEAD
command: sh
env:
  LC_ALL: C # awk copies bytes, whatever their encoding
args:
  - -ec
  # git can't quote for JSON, so it prints one field a line and awk quotes them.
  - |
    log=$(git log --no-show-signature --encoding=UTF-8 --format='%h%n%aN%n%aI%n%s%n.' \
      --max-count="$1" --end-of-options "$2" --)
    printf '%s\n' "$log" | awk '
      function quote(text,    i, c, out) {
        for (i = 1; i <= length(text); i++) {
          c = substr(text, i, 1)
          out = out (c in escaped ? escaped[c] : c)
        }
        return "\"" out "\""
      }
      BEGIN {
        for (i = 1; i <= 92; i++)
          if (i < 32 || i == 34 || i == 92) escaped[sprintf("%c", i)] = sprintf("\\u%04x", i)
        printf "["
      }
      NR % 5 { field[NR % 5] = quote($0); next }
      {
        printf "%s{\"sha\":%s,\"author\":%s,\"date\":%s,\"subject\":%s}", comma, field[1], field[2], field[3], field[4]
        comma = ","
      }
      END { print "]" }'
  # Input comes after the script, as $1 and $2, so the shell never reads it as code.
  - recent_commits
  - "{{input.count}}"
  - "{{input.ref}}"
