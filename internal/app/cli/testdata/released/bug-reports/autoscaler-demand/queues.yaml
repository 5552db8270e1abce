partitions:
  - name: default
    queues:
      - name: root
        submitacl: "*"
        queues:
          - name: research
            resources: {max: {vcore: 10}}
            queues:
              - {name: speech}
              - {name: vision, resources: {max: {vcore: 3}}}
