version: "2"

run:
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - funlen
    - gochecknoinits
    - gocritic
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    funlen:
      lines: 70
      statements: -1
    misspell:
      ignore-rules: [cancelled, cancelling]
    nolintlint:
      require-explanation: true
      require-specific: true
    # Imports point down: cmd, executor, projections, catalog, events, shapes.
    depguard:
      rules:
        executor:
          files: ["**/executor/**"]
          deny:
            - { pkg: graph/cmd, desc: imports point down }
        executor-root:
          files: ["**/executor/*.go", "!$test"]
          deny:
            - { pkg: graph/executor/, desc: cmd wires the runners in }
        projections:
          files: ["**/projections/**"]
          deny:
            - { pkg: graph/cmd, desc: imports point down }
            - { pkg: graph/executor, desc: imports point down }
        catalog:
          files: ["**/catalog/**"]
          deny:
            - { pkg: graph/cmd, desc: imports point down }
            - { pkg: graph/executor, desc: imports point down }
            - { pkg: graph/projections, desc: imports point down }
        events:
          files: ["**/events/**"]
          deny:
            - { pkg: graph/cmd, desc: imports point down }
            - { pkg: graph/executor, desc: imports point down }
            - { pkg: graph/projections, desc: imports point down }
            - { pkg: graph/catalog, desc: imports point down }
        shapes:
          files: ["**/shapes/**"]
          deny:
            - { pkg: graph/cmd, desc: imports point down }
            - { pkg: graph/executor, desc: imports point down }
            - { pkg: graph/projections, desc: imports point down }
            - { pkg: graph/catalog, desc: imports point down }
            - { pkg: graph/events, desc: imports point down }
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: _test\.go
        linters: [funlen]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [graph/]
