# Where the platform team runs every cache.
apiVersion: v1
kind: Namespace
metadata:
  name: caches
