version: 1
eviction:
  guaranteeDelay: 10s
queues:
  analytics:
    guarantee: {cpu: 32}
  research:
    guarantee: {cpu: 32}
