partitions:
  - name: default
    queues:
      - name: root
        submitacl: "*"
        queues:
          - name: fenced
            properties: {priority.offset: "5"}
            queues:
              - name: leaf
                properties: {priority.offset: "3", priority.policy: fence}
          - name: open
            properties: {priority.offset: "5"}
            queues:
              - name: leaf
                properties: {priority.offset: "3"}
          - name: plain
