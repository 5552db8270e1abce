partitions:
  - name: default
    queues:
      - name: root
        submitacl: "*"
        queues:
          - {name: batch}
          - {name: prod, resources: {guaranteed: {vcore: 2, memory: 2Gi}}, properties: {preemption.delay: 10s}}
