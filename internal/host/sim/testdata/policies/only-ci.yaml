version: 1
queues:
  ci: {}
