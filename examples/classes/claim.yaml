# The one file that an app team ships. It names no namespace and no provider.
apiVersion: data.example.org/v1alpha1
kind: Postgres
metadata:
  name: orders
spec:
  classRef:
    name: standard
  version: 17
