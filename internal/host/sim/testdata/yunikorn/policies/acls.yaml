partitions:
  - name: default
    queues:
      - name: root
        adminacl: " admins"
        queues:
          - name: finance
            submitacl: "ann accountants"
            queues:
              - {name: reports, submitacl: bo}
              - {name: payroll}
          - name: default
            submitacl: "*"
            resources: {max: {vcore: 1}}
