apiVersion: v2
name: logins
version: 1.0.0
