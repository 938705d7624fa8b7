# Run with: tenon test examples/quickstart
# It has a folder of its own, which kubectl apply -f examples/quickstart leaves out.
apiVersion: tenon.dev/v1alpha1
kind: CompositionTest
metadata:
  name: database
spec:
  files: [../definition.yaml, ../composition.yaml]
  cases:
  - name: defaults
    inputFile: ../claim.yaml
    # What the API server adds to the Service.
    observed:
      service: {spec: {clusterIP: 10.0.0.7}}
    expect:
      ready: true
      warnings: []
      connectionDetails: {username: app, port: "5432"}
      composite:
        spec: {size: small, version: 17}
      resources:
        credentials:
          stringData: {POSTGRES_USER: app}
    snapshot: defaults.snapshot

  - name: large
    input:
      apiVersion: platform.example.org/v1alpha1
      kind: Database
      metadata: {name: reports}
      spec: {size: large, version: 16}
    expect:
      ready: false
      resources:
        settings:
          data: {MAX_CONNECTIONS: "800"}
        server:
          spec:
            template:
              spec:
                containers:
                - image: postgres:16
                  resources: {requests: {memory: 8Gi}, limits: null}

  - name: unknown-size
    input:
      apiVersion: platform.example.org/v1alpha1
      kind: Database
      metadata: {name: reports}
      spec: {size: huge}
    expect:
      error: 'spec.size: Unsupported value: "huge"'
