greeting: hello
hooks: false
loop: 0
hoard: 0
cache: {enabled: true, size: 1}
