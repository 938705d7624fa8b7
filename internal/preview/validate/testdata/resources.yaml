apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata: {name: legacy}
spec:
  compositeTypeRef: {apiVersion: example.org/v1, kind: XDatabase}
  environment:
    environmentConfigs:
    - type: Selector
      selector:
        matchLabels:
        - {key: a, valueFromFieldPath: spec.ownre} # error 20: did you mean "owner"?
    patches:
    - {fromFieldPath: spec.size, toFieldPath: any.thing}
    - {type: ToCompositeFieldPath, fromFieldPath: any.thing, toFieldPath: status.hots} # error 62: did you mean "host"?
  patchSets:
  - name: common
    patches:
    - {fromFieldPath: spec.onwer, toFieldPath: "metadata.labels[a.b/c]"} # error 8: did you mean "owner"?
  - name: unused
    patches:
    - {fromFieldPath: spec.onwer} # warning 8: did you mean "owner"?
  resources:
  - name: instance
    base:
      apiVersion: cloud.example.org/v1beta1
      kind: Instance
      spec:
        storage: PATCHED
        teir: small # error 9: did you mean "tier"?
    patches:
    - {type: PatchSet, patchSetName: common}
    - {type: PatchSet, patchSetName: comon} # error 24: did you mean "common"?
    - {fromFieldPath: spec.network.region, toFieldPath: spec.region}
    - {fromFieldPath: spec.replicas, toFieldPath: spec.storage}
    - {fromFieldPath: "spec.extra.a[0].b", toFieldPath: "spec.rules[*].zone"}
    - {fromFieldPath: spec.tags, toFieldPath: metadata.labels}
    - {fromFieldPath: spec.claimRef.namespace, toFieldPath: metadata.namespace}
    - {fromFieldPath: spec.region, toFieldPath: spec.region} # error 8: did you mean "spec.network.region"?
    - {fromFieldPath: spec.owner, toFieldPath: spec.reigon} # error 35: Instance has no field spec.reigon; did you mean "region"?
    - {fromFieldPath: spec.owner} # error 8: Instance has no field spec.owner
    - {fromFieldPath: spec.replicas, toFieldPath: spec.region} # error 38: add a convert transform with toType string
    - {fromFieldPath: spec.zones, toFieldPath: spec.rules} # error 35: an item of spec.rules of Instance is an object
    - {fromFieldPath: spec.zones.first, toFieldPath: spec.region} # error 8: is an array
    - {fromFieldPath: "spec.zones[*]", toFieldPath: spec.region} # error 8: works only in toFieldPath
    - {fromFieldPath: "spec.owner[0]", toFieldPath: spec.region} # error 8: not an array; did you mean "spec.owner"?
    - {fromFieldPath: metadata.labels.a.b/c, toFieldPath: spec.region} # error 8: did you mean "metadata.labels[a.b/c]"?
    - {fromFieldPath: spec.size, toFieldPath: spec.tier} # warning 34: may be "large"
    - {fromFieldPath: spec.network, toFieldPath: spec.location} # warning 37: may have port
    - {type: ToCompositeFieldPath, fromFieldPath: status.address, toFieldPath: status.host}
    - {type: ToCompositeFieldPath, fromFieldPath: status.port, toFieldPath: status.host} # error 64: status.port is an integer
    - {type: FromCompositeFeildPath, fromFieldPath: spec.owner} # error 8: did you mean "FromCompositeFieldPath"?
    - fromFieldPath: spec.size
      toFieldPath: spec.tier
      transforms:
      - type: map
        map: # warning 9: has no entry for "large"
          small: smal # error 11: did you mean "small"?
    - fromFieldPath: spec.replicas
      toFieldPath: spec.region
      transforms:
      - type: match # error 9: match needs a string, but spec.replicas is an integer
        match:
          patterns:
          - {type: literal, literal: a, result: 1} # error 41: must be a string, not an integer
          fallbackValue: eu
    - fromFieldPath: spec.owner
      toFieldPath: spec.storage
      transforms:
      - {type: math, math: {multiply: 2}} # error 9: math needs a number
      - {type: string, string: {fmt: "%d%%"}}
      - {type: convert, convert: {toType: int64}}
    - fromFieldPath: spec.tags
      toFieldPath: spec.storage # error 7: the result of convert is a string
      transforms:
      - {type: convert, convert: {toType: string}} # error 35: ToJson
    - fromFieldPath: spec.replicas
      toFieldPath: spec.region
      transforms:
      - {type: string, string: {fmt: "%t"}} # error 33: %t garbles spec.replicas
    - type: CombineFromComposite
      toFieldPath: spec.region
      combine:
        strategy: string
        variables:
        - fromFieldPath: spec.size
        - fromFieldPath: spec.repilcas # error 11: did you mean "replicas"?
        string: {fmt: "%s"} # error 18: too few verbs for 2 values
    readinessChecks:
    - {type: MatchString, fieldPath: status.state, matchString: Available}
    - {type: MatchString, fieldPath: status.state, matchString: available} # error 52: did you mean "Available"?
    - {type: MatchTrue, fieldPath: status.port} # error 8: never passes
    - {type: NonEmpty, fieldPath: status.adress} # error 24: did you mean "address"?
    connectionDetails:
    - {name: host, fromFieldPath: status.adress} # error 20: did you mean "address"?
    - {name: pasword, fromConnectionSecretKey: a} # warning 8: did you mean "password"?
  - name: unfilled
    base:
      apiVersion: cloud.example.org/v1beta1
      kind: Instance
      spec: {} # error 7: spec.region: is required
    patches:
    - {type: PatchSet, patchSetName: common}
  - name: workload
    base:
      apiVersion: apps/v1
      kind: Deployment
      spec:
        template:
          spec:
            containers:
            - {name: db, imag: postgres} # error 26: did you mean "image"?
    patches:
    - {fromFieldPath: spec.tags, toFieldPath: spec.selector.matchLabels}
    - {fromFieldPath: spec.replicas, toFieldPath: "spec.template.spec.containers[0].resources.limits.cpu"}
    - {fromFieldPath: spec.public, toFieldPath: spec.strategy.rollingUpdate.maxSurge} # error 36: an integer or a string
  - name: service
    base:
      apiVersion: v1
      kind: Service
      spec:
        ports:
        - port: 70000 # error 11: between 1 and 65535
          targetPort: db
  - name: foreign
    base:
      apiVersion: other.example.org/v1
      kind: Thing # note 7: not checked
    patches:
    - {fromFieldPath: spec.size, toFieldPath: any.thing}
    - {fromFieldPath: spec.sise, toFieldPath: any.thing} # error 8: did you mean "size"?
    readinessChecks:
    - {type: MatchInteger, fieldPath: a, matchInteger: one} # error 42: must be an integer
