# Workers are asked for once their driver runs, and a driver without a duration ends with them.
until: 100s
nodes:
  - {name: node, resources: {cpu: 4}}
jobs:
  - name: done
    tasks:
      - {name: driver, driver: true, resources: {cpu: 1}}
      - {name: worker, count: 6, duration: 50s, resources: {cpu: 1}}
  - name: blocked
    tasks:
      - {name: driver, driver: true, resources: {cpu: 5}}
      - {name: worker, count: 3}
  - name: alone
    tasks:
      - {name: driver, driver: true}
expect:
  - {job: done, finished: 7, running: 0}
  - {job: blocked, pending: 1, needsNode: 1, running: 0}
  - {job: alone, running: 1}
