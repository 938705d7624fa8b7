# Where the platform team runs every team's databases.
apiVersion: v1
kind: Namespace
metadata:
  name: databases
