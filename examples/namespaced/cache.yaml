apiVersion: apps.example.org/v1alpha1
kind: Cache
metadata:
  name: sessions
  namespace: default
spec:
  megabytes: 128
  crossplane:
    compositionRef:
      name: cache
