version: "2"

run:
  timeout: 20m

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - ginkgolinter
    - gocritic
    - gocyclo
    - intrange
    - lll
    - loggercheck
    - makezero
    - misspell
    - modernize
    - nilnesserr
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    depguard:
      rules:
        runners:
          files: ["**/controllers/**", "**/internal/{gateway,service,intake,ledger,trigger}/**", "!$test"]
          deny:
            - pkg: github.com/offstage-dev/offstage/runner$
              desc: runner.Error is the failure of an attempt; the catalog fails with catalog.Problem
    errcheck:
      exclude-functions:
        - (*database/sql.Tx).Rollback
    ginkgolinter:
      forbid-focus-container: true
    gocyclo:
      min-complexity: 25
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      dot-import-whitelist:
        - github.com/onsi/ginkgo/v2
        - github.com/onsi/gomega
        - github.com/onsi/gomega/gstruct
  exclusions:
    presets:
      - comments
      - std-error-handling
    paths:
      - node_modules
    rules:
      - path: _test\.go
        linters: [revive]
        text: "^(dot-imports|context-as-argument):"
      - path: _test\.go
        linters: [bodyclose, gocyclo, lll]
      # A marker cannot be wrapped.
      - source: ^\s*// \+
        linters: [lll]

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/offstage-dev/offstage

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
