apiVersion: v2
name: shop
description: A chart for the tests, with each feature of Helm that Chandler has to handle.
version: 1.0.0
dependencies:
  - {name: cache, version: 1.0.0, condition: cache.enabled}
