# The teams of queues.yaml as Apache YuniKorn would have them, and a small queue for each other namespace.
partitions:
  - name: default
    nodesortpolicy: {type: binpacking}
    placementrules:
      - name: provided
      - name: tag
        value: namespace
        create: true
        parent: {name: fixed, value: namespaces}
    queues:
      - name: root
        queues:
          - name: analytics
            submitacl: " analysts" # the leading blank makes this a group
            resources:
              guaranteed: {vcore: 32, memory: 128Gi}
            queues:
              - name: etl
                properties: {priority.offset: "10"}
                resources:
                  guaranteed: {vcore: 24, memory: 96Gi}
              - name: adhoc
                properties: {application.sort.policy: fair}
                resources:
                  max: {vcore: 32}
          - name: research
            submitacl: "*"
            resources:
              guaranteed: {nvidia.com/gpu: 8}
            limits:
              - limit: half of the guarantee for any one user
                users: ["*"]
                maxresources: {nvidia.com/gpu: 4}
          - name: ci
            submitacl: "*"
            maxapplications: 20
            resources:
              max: {vcore: 24}
          - name: namespaces
            parent: true
            submitacl: "*"
            childtemplate:
              resources:
                max: {vcore: 8, memory: 32Gi}
