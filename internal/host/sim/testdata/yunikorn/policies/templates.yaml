partitions:
  - name: default
    placementrules:
      - name: user
        create: true
        filter: {groups: [students]}
        parent:
          name: tag
          value: namespace
          create: true
          parent: {name: fixed, value: courses}
      - {name: tag, value: namespace, create: true}
    queues:
      - name: root
        submitacl: "*"
        childtemplate:
          maxapplications: 1
          resources: {max: {vcore: 4}}
        queues:
          - name: courses
            parent: true
            childtemplate:
              resources: {max: {vcore: 2}}
          - name: declared
