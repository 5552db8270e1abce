version: 1
eviction: {guaranteeDelay: 5s}
pools:
  h100: {selector: {nvidia.com/gpu.product: H100}}
  a100: {selector: {nvidia.com/gpu.product: A100}}
queues:
  research:
    guarantee: {nvidia.com/gpu: 8}
    inPools:
      h100: {guarantee: {nvidia.com/gpu: 8}}
  students:
    maximum: {nvidia.com/gpu: 12}
