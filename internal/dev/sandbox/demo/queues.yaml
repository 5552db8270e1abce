# The sandbox's policy. Edits take effect while the sandbox runs.
# A queue without "submit" takes pods only from the namespace of its name.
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
  training:
    submit: everyone
    maximum: {nvidia.com/gpu: 8}
  trial:
    submit: everyone
    guarantee: {cpu: 4}
    maximum: {cpu: 4}
placement:
  - {queue: "{requested}", final: true}
  - {queue: "{namespace}", create: true}
