version: 1
eviction: {guaranteeDelay: 0s}
queues:
  analytics: {maximum: {cpu: 4}}
  research: {guarantee: {cpu: 12}}
  web: {maximum: {cpu: 500m}}
  interns: {}
placement: [{queue: "{requested}"}, {queue: interns}]
