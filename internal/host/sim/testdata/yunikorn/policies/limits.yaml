partitions:
  - name: default
    queues:
      - name: root
        submitacl: "*"
        queues:
          - name: by-user
            limits:
              - {users: [ann], maxresources: {vcore: 5}}
              - {users: ["*"], maxresources: {vcore: 2}}
          - name: by-group
            limits:
              - {groups: [dev, ops], maxresources: {vcore: 4}}
              - {groups: ["*"], maxresources: {vcore: 3}}
