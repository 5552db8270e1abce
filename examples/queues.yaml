# Three teams share a cluster. docs/reference/policy.md explains each key.
# A team's queues take pods from the namespace of its name. For others, add "submit: {namespaces: [...]}" to a queue.
version: 1
queues:
  analytics:
    weight: 2                          # twice the others' share of whatever is contended
    guarantee: {cpu: 32, memory: 128Gi}
    queues:
      etl:
        guarantee: {cpu: 24, memory: 96Gi}
      adhoc:
        order: fair                    # a small query need not wait for a large one to end
        maximum: {cpu: 32}
  research:
    guarantee: {nvidia.com/gpu: 8}
  ci:
    maximum: {cpu: 24}
