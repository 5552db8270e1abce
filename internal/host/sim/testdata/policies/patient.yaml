version: 1
nodes: {nodeDelay: 30s}
