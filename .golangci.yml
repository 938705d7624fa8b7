version: "2"
run:
  timeout: 20m
linters:
  default: standard
  enable:
  - bodyclose
  - copyloopvar
  - errorlint
  - gocritic
  - misspell
  - nilerr
  - nolintlint
  - revive
  - unconvert
  - unparam
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      # Errors start with the kind that they are about, which has a capital.
      checks: [all, -ST1005]
  exclusions:
    generated: strict
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/tenon-dev/tenon]
