partitions:
  - name: default
    queues:
      - name: root
        submitacl: "*"
        queues:
          - name: batch
            maxapplications: 3
            queues:
              - {name: a, maxapplications: 2}
              - {name: b, maxapplications: 2}
          - name: adhoc
            limits:
              - {users: ["*"], maxapplications: 1}
