greeting: hello
limits: {cpu: "1", memory: 1Gi}
extras: {one: 1, two: 2, three: 3, four: 4, five: 5}
