# Run with: tenon test examples/pipeline
# It has a folder of its own, which kubectl apply -f examples/pipeline leaves out.
apiVersion: tenon.dev/v1alpha1
kind: CompositionTest
metadata:
  name: workspace
spec:
  files: [../definition.yaml, ../composition.yaml, ../environment.yaml]
  cases:
  - name: dev
    inputFile: ../claim.yaml
    expect:
      ready: true
      resources:
        settings: {data: {domain: dev.example.org}}
        account-web: {metadata: {name: web}}
        account-worker: {metadata: {name: worker}}

  - name: prod-without-accounts
    input:
      apiVersion: platform.example.org/v1alpha1
      kind: Workspace
      metadata: {name: shop}
      spec: {stage: prod}
    observed:
      # With a type, it exists from the start, and so must be pruned.
      account-web: {apiVersion: v1, kind: ServiceAccount, metadata: {name: web}}
    expect:
      absent: [account-web]
      resources:
        quota: {spec: {hard: {cpu: "32"}}}

  - name: two-environments-for-a-stage
    inputFile: ../claim.yaml
    objects:
    - apiVersion: apiextensions.crossplane.io/v1beta1
      kind: EnvironmentConfig
      metadata:
        name: rival
        labels: {platform.example.org/stage: dev}
    expect:
      error: needs exactly one
