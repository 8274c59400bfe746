apiVersion: v2
name: facts
version: 1.0.0
