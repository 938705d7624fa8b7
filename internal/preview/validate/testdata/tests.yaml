apiVersion: tenon.dev/v1alpha1
kind: CompositionTest
metadata: {name: sound}
spec:
  cases:
  - {name: a, inputFile: claim.yaml, expect: {ready: true}}
---
apiVersion: tenon.dev/v1alpha1
kind: CompositionTest
metadata: {name: misspelt}
spec:
  cases:
  - name: a
    expcet: {ready: true} # error 5: unknown field
---
apiVersion: tenon.dev/v1alpha1
kind: CompositionTest
metadata: {name: idle}
spec:
  cases:
  - name: a
    inputFile: claim.yaml
    expect: {} # error 5: spec.cases[0].expect: the case expects nothing
---
apiVersion: tenon.dev/v1 # error 1: a test has apiVersion tenon.dev/v1alpha1
kind: CompositionTest
metadata: {name: versioned}
