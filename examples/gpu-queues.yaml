# The policy of gpus.yaml.
version: 1
nodes:
  topology: [block, rack]
submit: everyone
queues:
  serving: {guarantee: {nvidia.com/gpu: 16}}
  training: {guarantee: {nvidia.com/gpu: 48}}
