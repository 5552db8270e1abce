version: 1
queues: {analytics: {}, research: {}, web: {}, adhoc: {}}
placement: [{queue: "{requested}"}, {queue: adhoc}]
