version: "2"
run:
  timeout: 30m
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - intrange
    - lll
    - misspell
    - modernize
    - nilerr
    - noctx
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    lll: {line-length: 120, tab-width: 4}
    gocritic: {enabled-checks: [initClause]}
    # Imports go one way, as docs/internals/architecture.md lays out. Each rule bars one part from the parts that
    # come before it.
    depguard:
      rules:
        resource:
          files: ['**/internal/text/**', '!$test']
          deny:
            - {pkg: github.com/allot-scheduler/allot/internal/resource, desc: it comes later}
        policy:
          files: ['**/internal/{text,resource}/**', '!$test']
          deny:
            - {pkg: github.com/allot-scheduler/allot/internal/policy, desc: it comes later}
        engine:
          files: ['**/internal/{text,resource,policy}/**', '!$test']
          deny:
            - {pkg: github.com/allot-scheduler/allot/internal/engine, desc: it comes later}
        observe:
          files: ['**/internal/{text,resource,policy,engine}/**', '!$test']
          deny:
            - {pkg: github.com/allot-scheduler/allot/internal/observe, desc: it comes later}
        host:
          files: ['**/internal/{text,resource,policy,engine,observe}/**', '!$test']
          deny:
            - {pkg: github.com/allot-scheduler/allot/internal/host, desc: it comes later}
        app:
          files: ['**/internal/{text,resource,policy,engine,observe,host}/**', '!$test']
          deny:
            - {pkg: github.com/allot-scheduler/allot/internal/app, desc: it comes later}
        dev:
          files: ['**/internal/{text,resource,policy,engine,observe,host,app}/**', '!$test']
          deny:
            - {pkg: github.com/allot-scheduler/allot/internal/dev, desc: it comes later}
        engine-state:
          files: ['**/internal/engine/{model,heap,side,nodeindex,affinity,audit}/**', '!$test']
          deny:
            - {pkg: github.com/allot-scheduler/allot/internal/engine/state, desc: it comes later}
        engine-fit:
          files: ['**/internal/engine/{model,heap,side,nodeindex,affinity,state,audit}/**', '!$test']
          deny:
            - {pkg: github.com/allot-scheduler/allot/internal/engine/fit, desc: it comes later}
        engine-pending:
          files: ['**/internal/engine/{model,heap,side,nodeindex,affinity,state,fit,audit}/**', '!$test']
          deny:
            - {pkg: github.com/allot-scheduler/allot/internal/engine/pending, desc: it comes later}
        engine-reserve:
          files: ['**/internal/engine/{model,heap,side,nodeindex,affinity,state,fit,pending,audit}/**', '!$test']
          deny:
            - {pkg: github.com/allot-scheduler/allot/internal/engine/reserve, desc: it comes later}
        engine-share:
          files: ['**/internal/engine/{model,heap,side,nodeindex,affinity,state,fit,pending,reserve,demand,audit}/**', '!$test']
          deny:
            - {pkg: github.com/allot-scheduler/allot/internal/engine/share, desc: it comes later}
        engine-preempt:
          files: ['**/internal/engine/{model,heap,side,nodeindex,affinity,state,fit,pending,reserve,share,demand,audit}/**', '!$test']
          deny:
            - {pkg: github.com/allot-scheduler/allot/internal/engine/preempt, desc: it comes later}
        engine-demand:
          files: ['**/internal/engine/{model,heap,side,nodeindex,affinity,state,fit,pending,reserve,share,preempt,audit}/**', '!$test']
          deny:
            - {pkg: github.com/allot-scheduler/allot/internal/engine/demand, desc: it comes later}
        engine-root:
          files: ['**/internal/engine/*/**', '!$test']
          deny:
            - {pkg: github.com/allot-scheduler/allot/internal/engine$, desc: only the root calls across}
        engine-without-kubernetes:
          files: ['**/internal/engine/**']
          deny:
            - {pkg: k8s.io, desc: the engine and its tests know no Kubernetes}
            - {pkg: sigs.k8s.io, desc: the engine and its tests know no Kubernetes}
        engine-without-files:
          files: ['**/internal/engine/**']
          deny:
            - {pkg: github.com/allot-scheduler/allot/internal/policy/policyfile, desc: it knows no dialects}
        shared-by-hosts:
          files: ['**/internal/host/{loop,gang}/**', '!$test']
          deny:
            - {pkg: github.com/allot-scheduler/allot/internal/host/kube, desc: it is one host}
            - {pkg: github.com/allot-scheduler/allot/internal/host/sim, desc: it is one host}
        kube:
          files: ['**/internal/host/kube/**', '!$test']
          deny:
            - {pkg: github.com/allot-scheduler/allot/internal/host/sim, desc: it is another host}
        sim:
          list-mode: lax
          files: ['**/internal/host/sim/**', '!$test']
          allow: [github.com/allot-scheduler/allot/internal/host/kube/translate]
          deny:
            - {pkg: github.com/allot-scheduler/allot/internal/host/kube, desc: it is another host}
  exclusions:
    rules:
      # A test may build a few lines of input the plain way.
      - {path: _test\.go, linters: [modernize], text: stringsbuilder}
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
