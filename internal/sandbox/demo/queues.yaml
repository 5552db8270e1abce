# The sandbox's policy. Change it while the sandbox runs, and allot follows.
version: 1
queues:
  analytics:
    weight: 2
    guarantee: {cpu: 32}
    maximum: {cpu: 64}
  research:
    guarantee: {nvidia.com/gpu: 8}
    order: fair
  ci:
    maximum: {cpu: 24}
  trial:
    guarantee: {cpu: 4}
    maximum: {cpu: 4}
placement:
  - {queue: "{requested}", final: true}
  - {queue: "{namespace}", create: true}
