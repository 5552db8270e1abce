# The teams of queues.yaml, as Apache YuniKorn would have them.
partitions:
  - name: default
    nodesortpolicy: {type: binpacking}
    queues:
      - name: root
        submitacl: "*"
        queues:
          - name: analytics
            resources:
              guaranteed: {vcore: 32, memory: 128Gi}
            queues:
              - name: etl
                resources:
                  guaranteed: {vcore: 24, memory: 96Gi}
              - name: adhoc
                properties: {application.sort.policy: fair}
                resources:
                  max: {vcore: 32}
          - name: research
            resources:
              guaranteed: {nvidia.com/gpu: 8}
          - name: ci
            resources:
              max: {vcore: 24}
