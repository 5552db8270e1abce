version: 1
queues:
  analytics:
    weight: 2
    guarantee: {cpu: 32}
  research:
    guarantee: {cpu: 16}
    submit: {namespaces: [research, ml]}
template:
  maximum: {cpu: 8}
placement:
  - {queue: "{requested}", final: true}
  - {queue: research, when: {namespaces: [ml]}}
  - {queue: "{namespace}", create: true}
