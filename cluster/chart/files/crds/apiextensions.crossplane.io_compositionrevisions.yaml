---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: compositionrevisions.apiextensions.crossplane.io
spec:
  group: apiextensions.crossplane.io
  names:
    categories:
    - crossplane
    kind: CompositionRevision
    listKind: CompositionRevisionList
    plural: compositionrevisions
    shortNames:
    - comprev
    singular: compositionrevision
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.revision
      name: REVISION
      type: string
    - jsonPath: .spec.compositeTypeRef.kind
      name: XR-KIND
      type: string
    - jsonPath: .spec.compositeTypeRef.apiVersion
      name: XR-APIVERSION
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: |-
          A CompositionRevision is a snapshot of a Composition. Tenon makes one for
          each change of a Composition's spec, labels or annotations.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: CompositionRevisionSpec is a Composition's spec with its
              place in history.
            properties:
              compositeTypeRef:
                description: |-
                  CompositeTypeRef is the kind of composite that this Composition implements. Its steps see the composite at
                  this version. Only the version can be changed.
                properties:
                  apiVersion:
                    description: APIVersion is the group and version.
                    maxLength: 317
                    type: string
                  kind:
                    description: Kind is the name of the kind.
                    type: string
                required:
                - apiVersion
                - kind
                type: object
                x-kubernetes-validations:
                - message: Value is immutable, but for its version
                  rule: self.kind == oldSelf.kind && (self.apiVersion == oldSelf.apiVersion
                    || self.apiVersion.startsWith(oldSelf.apiVersion.split('/', 2)[0]
                    + '/'))
              environment:
                description: Environment gathers the data of environment patches,
                  in mode Resources.
                properties:
                  defaultData:
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                    description: DefaultData is what the environment holds before
                      any config is merged in.
                    type: object
                  environmentConfigs:
                    description: EnvironmentConfigs are merged in order; later ones
                      win.
                    items:
                      description: An EnvironmentSource chooses EnvironmentConfigs
                        by name or by labels.
                      properties:
                        ref:
                          description: Ref names one config.
                          properties:
                            name:
                              description: Name of the EnvironmentConfig.
                              type: string
                          required:
                          - name
                          type: object
                        selector:
                          description: Selector chooses configs by their labels.
                          properties:
                            matchLabels:
                              description: MatchLabels are the labels that a config
                                must have.
                              items:
                                description: An EnvironmentLabelMatcher is one label
                                  of a selector.
                                properties:
                                  fromFieldPathPolicy:
                                    default: Required
                                    description: |-
                                      FromFieldPathPolicy says whether a missing field is an error, or drops
                                      this label from the selector.
                                    enum:
                                    - Optional
                                    - Required
                                    type: string
                                  key:
                                    description: Key of the label.
                                    type: string
                                  type:
                                    default: FromCompositeFieldPath
                                    description: Type says where the label's value
                                      comes from.
                                    enum:
                                    - FromCompositeFieldPath
                                    - Value
                                    type: string
                                  value:
                                    description: Value is the label's value, for type
                                      Value.
                                    type: string
                                  valueFromFieldPath:
                                    description: ValueFromFieldPath is the composite's
                                      field that holds the value.
                                    type: string
                                required:
                                - key
                                type: object
                              type: array
                            maxMatch:
                              description: MaxMatch is the most configs to use, in
                                mode Multiple.
                              format: int64
                              type: integer
                            minMatch:
                              description: MinMatch is the fewest configs that must
                                match, in mode Multiple.
                              format: int64
                              type: integer
                            mode:
                              default: Single
                              description: Mode Single needs exactly one match; Multiple
                                merges all of them.
                              enum:
                              - Single
                              - Multiple
                              type: string
                            sortByFieldPath:
                              default: metadata.name
                              description: SortByFieldPath is the field by which matches
                                are ordered.
                              type: string
                          type: object
                        type:
                          default: Reference
                          description: Type says whether ref or selector applies.
                          enum:
                          - Reference
                          - Selector
                          type: string
                      type: object
                    type: array
                  patches:
                    description: |-
                      Patches run between the composite and the environment, before any
                      resource is rendered.
                    items:
                      description: A Patch copies a value from one object to another.
                      properties:
                        combine:
                          description: Combine builds the value from several fields,
                            in the Combine types.
                          properties:
                            strategy:
                              description: Strategy is "string".
                              type: string
                            string:
                              description: String formats the variables.
                              properties:
                                fmt:
                                  description: Format is a Go format string with one
                                    verb for each variable.
                                  type: string
                              required:
                              - fmt
                              type: object
                            variables:
                              description: Variables are the fields to read.
                              items:
                                description: A CombineVariable is one field to combine.
                                properties:
                                  fromFieldPath:
                                    description: FromFieldPath is the field to read.
                                    type: string
                                required:
                                - fromFieldPath
                                type: object
                              type: array
                          type: object
                        fromFieldPath:
                          description: |-
                            FromFieldPath is the field to read, such as spec.ports[0] or
                            metadata.labels[example.org/team].
                          type: string
                        patchSetName:
                          description: PatchSetName is the set that a patch of type
                            PatchSet includes.
                          type: string
                        policy:
                          description: Policy says what to do about a missing source
                            and an occupied target.
                          properties:
                            fromFieldPath:
                              description: |-
                                FromFieldPath is Optional (the default), which skips the patch while its
                                source is missing, or Required, which reports it.
                              type: string
                            mergeOptions:
                              description: |-
                                MergeOptions merges the value into the target, and into the live
                                resource's value there. It applies in mode Resources.
                              properties:
                                appendSlice:
                                  description: AppendSlice adds to arrays instead
                                    of replacing them.
                                  type: boolean
                                keepMapValues:
                                  description: KeepMapValues lets values that are
                                    already there win.
                                  type: boolean
                              type: object
                            toFieldPath:
                              description: |-
                                ToFieldPath is Replace (the default), MergeObjects,
                                MergeObjectsAppendArrays, ForceMergeObjects or
                                ForceMergeObjectsAppendArrays.
                              type: string
                          type: object
                        toFieldPath:
                          description: |-
                            ToFieldPath is the field to write. It defaults to fromFieldPath. [*]
                            stands for every existing element.
                          type: string
                        transforms:
                          description: Transforms change the value, in order, before
                            it is written.
                          items:
                            description: A Transform changes a value on its way through
                              a patch.
                            properties:
                              convert:
                                description: Convert changes the value's type.
                                properties:
                                  format:
                                    description: |-
                                      Format is none (the default); quantity, to read text such as 500Mi as a
                                      float64; or json, to read text as an object or array.
                                    type: string
                                  toType:
                                    description: ToType is string, bool, int, int64,
                                      float64, object or array.
                                    type: string
                                required:
                                - toType
                                type: object
                              map:
                                additionalProperties:
                                  x-kubernetes-preserve-unknown-fields: true
                                description: |-
                                  Map replaces a string with the value under that key. A string that is
                                  not a key is an error.
                                type: object
                              match:
                                description: Match replaces a string with the result
                                  of the first pattern it fits.
                                properties:
                                  fallbackTo:
                                    description: |-
                                      FallbackTo is Value (the default) to use fallbackValue, or Input to leave
                                      the value as it is.
                                    type: string
                                  fallbackValue:
                                    description: FallbackValue is the result when
                                      no pattern fits. It defaults to null.
                                    x-kubernetes-preserve-unknown-fields: true
                                  patterns:
                                    description: Patterns are tried in order.
                                    items:
                                      description: A MatchTransformPattern is one
                                        case of a match.
                                      properties:
                                        literal:
                                          description: Literal is the exact text to
                                            look for.
                                          type: string
                                        regexp:
                                          description: Regexp is a Go regular expression,
                                            which may match any part of the text.
                                          type: string
                                        result:
                                          description: Result is the value when the
                                            pattern fits.
                                          x-kubernetes-preserve-unknown-fields: true
                                        type:
                                          description: Type is literal (the default)
                                            or regexp.
                                          type: string
                                      type: object
                                    type: array
                                type: object
                              math:
                                description: Math multiplies or clamps a number.
                                properties:
                                  clampMax:
                                    description: ClampMax is the largest result.
                                    format: int64
                                    type: integer
                                  clampMin:
                                    description: ClampMin is the smallest result.
                                    format: int64
                                    type: integer
                                  multiply:
                                    description: Multiply is the factor.
                                    format: int64
                                    type: integer
                                  type:
                                    description: Type is Multiply (the default), ClampMin
                                      or ClampMax.
                                    type: string
                                type: object
                              string:
                                description: String turns the value into text, or
                                  edits text.
                                properties:
                                  convert:
                                    description: |-
                                      Convert is ToUpper, ToLower, ToJson, ToBase64, FromBase64, ToSha1,
                                      ToSha256, ToSha512 or ToAdler32.
                                    type: string
                                  fmt:
                                    description: Format is a Go format string with
                                      one verb.
                                    type: string
                                  join:
                                    description: Join makes one string of an array.
                                    properties:
                                      separator:
                                        description: Separator goes between the elements.
                                        type: string
                                    type: object
                                  regexp:
                                    description: Regexp extracts part of the text.
                                    properties:
                                      group:
                                        description: Group is the capture group to
                                          keep. The default, 0, is the whole match.
                                        type: integer
                                      match:
                                        description: Match is a Go regular expression.
                                          Text that it misses is an error.
                                        type: string
                                    required:
                                    - match
                                    type: object
                                  replace:
                                    description: Replace substitutes one text for
                                      another.
                                    properties:
                                      replace:
                                        description: Replace takes its place. Empty
                                          removes it.
                                        type: string
                                      search:
                                        description: Search is the text to look for.
                                        type: string
                                    required:
                                    - search
                                    type: object
                                  trim:
                                    description: Trim is the prefix or suffix to remove.
                                    type: string
                                  type:
                                    description: |-
                                      Type is Format (the default), Convert, TrimPrefix, TrimSuffix, Regexp,
                                      Join or Replace.
                                    type: string
                                type: object
                              type:
                                description: |-
                                  Type is map, match, math, string or convert. The field of that name
                                  configures it.
                                type: string
                            type: object
                          type: array
                        type:
                          description: |-
                            Type is FromCompositeFieldPath (the default), ToCompositeFieldPath,
                            CombineFromComposite, CombineToComposite, FromEnvironmentFieldPath,
                            ToEnvironmentFieldPath, CombineFromEnvironment, CombineToEnvironment or
                            PatchSet.
                          type: string
                      type: object
                    type: array
                  policy:
                    description: Policy says how the EnvironmentConfigs are looked
                      up.
                    properties:
                      resolution:
                        default: Required
                        description: Resolution says whether a missing config is an
                          error.
                        enum:
                        - Required
                        - Optional
                        type: string
                      resolve:
                        description: 'Resolve is ignored: configs are selected again
                          whenever they change.'
                        enum:
                        - Always
                        - IfNotPresent
                        type: string
                    type: object
                type: object
              mode:
                description: |-
                  Mode chooses between pipeline and resources. When unset it is Pipeline
                  if there is a pipeline, and Resources otherwise.
                enum:
                - Resources
                - Pipeline
                type: string
              patchSets:
                description: PatchSets are named lists of patches that resources can
                  include.
                items:
                  description: A PatchSet is a list of patches that several resources
                    can include.
                  properties:
                    name:
                      description: Name is what patchSetName refers to.
                      type: string
                    patches:
                      description: Patches run in order. They cannot include another
                        set.
                      items:
                        description: A Patch copies a value from one object to another.
                        properties:
                          combine:
                            description: Combine builds the value from several fields,
                              in the Combine types.
                            properties:
                              strategy:
                                description: Strategy is "string".
                                type: string
                              string:
                                description: String formats the variables.
                                properties:
                                  fmt:
                                    description: Format is a Go format string with
                                      one verb for each variable.
                                    type: string
                                required:
                                - fmt
                                type: object
                              variables:
                                description: Variables are the fields to read.
                                items:
                                  description: A CombineVariable is one field to combine.
                                  properties:
                                    fromFieldPath:
                                      description: FromFieldPath is the field to read.
                                      type: string
                                  required:
                                  - fromFieldPath
                                  type: object
                                type: array
                            type: object
                          fromFieldPath:
                            description: |-
                              FromFieldPath is the field to read, such as spec.ports[0] or
                              metadata.labels[example.org/team].
                            type: string
                          patchSetName:
                            description: PatchSetName is the set that a patch of type
                              PatchSet includes.
                            type: string
                          policy:
                            description: Policy says what to do about a missing source
                              and an occupied target.
                            properties:
                              fromFieldPath:
                                description: |-
                                  FromFieldPath is Optional (the default), which skips the patch while its
                                  source is missing, or Required, which reports it.
                                type: string
                              mergeOptions:
                                description: |-
                                  MergeOptions merges the value into the target, and into the live
                                  resource's value there. It applies in mode Resources.
                                properties:
                                  appendSlice:
                                    description: AppendSlice adds to arrays instead
                                      of replacing them.
                                    type: boolean
                                  keepMapValues:
                                    description: KeepMapValues lets values that are
                                      already there win.
                                    type: boolean
                                type: object
                              toFieldPath:
                                description: |-
                                  ToFieldPath is Replace (the default), MergeObjects,
                                  MergeObjectsAppendArrays, ForceMergeObjects or
                                  ForceMergeObjectsAppendArrays.
                                type: string
                            type: object
                          toFieldPath:
                            description: |-
                              ToFieldPath is the field to write. It defaults to fromFieldPath. [*]
                              stands for every existing element.
                            type: string
                          transforms:
                            description: Transforms change the value, in order, before
                              it is written.
                            items:
                              description: A Transform changes a value on its way
                                through a patch.
                              properties:
                                convert:
                                  description: Convert changes the value's type.
                                  properties:
                                    format:
                                      description: |-
                                        Format is none (the default); quantity, to read text such as 500Mi as a
                                        float64; or json, to read text as an object or array.
                                      type: string
                                    toType:
                                      description: ToType is string, bool, int, int64,
                                        float64, object or array.
                                      type: string
                                  required:
                                  - toType
                                  type: object
                                map:
                                  additionalProperties:
                                    x-kubernetes-preserve-unknown-fields: true
                                  description: |-
                                    Map replaces a string with the value under that key. A string that is
                                    not a key is an error.
                                  type: object
                                match:
                                  description: Match replaces a string with the result
                                    of the first pattern it fits.
                                  properties:
                                    fallbackTo:
                                      description: |-
                                        FallbackTo is Value (the default) to use fallbackValue, or Input to leave
                                        the value as it is.
                                      type: string
                                    fallbackValue:
                                      description: FallbackValue is the result when
                                        no pattern fits. It defaults to null.
                                      x-kubernetes-preserve-unknown-fields: true
                                    patterns:
                                      description: Patterns are tried in order.
                                      items:
                                        description: A MatchTransformPattern is one
                                          case of a match.
                                        properties:
                                          literal:
                                            description: Literal is the exact text
                                              to look for.
                                            type: string
                                          regexp:
                                            description: Regexp is a Go regular expression,
                                              which may match any part of the text.
                                            type: string
                                          result:
                                            description: Result is the value when
                                              the pattern fits.
                                            x-kubernetes-preserve-unknown-fields: true
                                          type:
                                            description: Type is literal (the default)
                                              or regexp.
                                            type: string
                                        type: object
                                      type: array
                                  type: object
                                math:
                                  description: Math multiplies or clamps a number.
                                  properties:
                                    clampMax:
                                      description: ClampMax is the largest result.
                                      format: int64
                                      type: integer
                                    clampMin:
                                      description: ClampMin is the smallest result.
                                      format: int64
                                      type: integer
                                    multiply:
                                      description: Multiply is the factor.
                                      format: int64
                                      type: integer
                                    type:
                                      description: Type is Multiply (the default),
                                        ClampMin or ClampMax.
                                      type: string
                                  type: object
                                string:
                                  description: String turns the value into text, or
                                    edits text.
                                  properties:
                                    convert:
                                      description: |-
                                        Convert is ToUpper, ToLower, ToJson, ToBase64, FromBase64, ToSha1,
                                        ToSha256, ToSha512 or ToAdler32.
                                      type: string
                                    fmt:
                                      description: Format is a Go format string with
                                        one verb.
                                      type: string
                                    join:
                                      description: Join makes one string of an array.
                                      properties:
                                        separator:
                                          description: Separator goes between the
                                            elements.
                                          type: string
                                      type: object
                                    regexp:
                                      description: Regexp extracts part of the text.
                                      properties:
                                        group:
                                          description: Group is the capture group
                                            to keep. The default, 0, is the whole
                                            match.
                                          type: integer
                                        match:
                                          description: Match is a Go regular expression.
                                            Text that it misses is an error.
                                          type: string
                                      required:
                                      - match
                                      type: object
                                    replace:
                                      description: Replace substitutes one text for
                                        another.
                                      properties:
                                        replace:
                                          description: Replace takes its place. Empty
                                            removes it.
                                          type: string
                                        search:
                                          description: Search is the text to look
                                            for.
                                          type: string
                                      required:
                                      - search
                                      type: object
                                    trim:
                                      description: Trim is the prefix or suffix to
                                        remove.
                                      type: string
                                    type:
                                      description: |-
                                        Type is Format (the default), Convert, TrimPrefix, TrimSuffix, Regexp,
                                        Join or Replace.
                                      type: string
                                  type: object
                                type:
                                  description: |-
                                    Type is map, match, math, string or convert. The field of that name
                                    configures it.
                                  type: string
                              type: object
                            type: array
                          type:
                            description: |-
                              Type is FromCompositeFieldPath (the default), ToCompositeFieldPath,
                              CombineFromComposite, CombineToComposite, FromEnvironmentFieldPath,
                              ToEnvironmentFieldPath, CombineFromEnvironment, CombineToEnvironment or
                              PatchSet.
                            type: string
                        type: object
                      type: array
                  required:
                  - name
                  type: object
                type: array
              pipeline:
                description: Pipeline lists the steps to run in order, in mode Pipeline.
                items:
                  description: A PipelineStep is one call of a function.
                  properties:
                    credentials:
                      description: Credentials name the Secrets whose data is handed
                        to the function.
                      items:
                        description: FunctionCredentials are secret data that a function
                          needs.
                        properties:
                          name:
                            description: Name is the key under which the function
                              receives the data.
                            type: string
                          secretRef:
                            description: SecretRef names the Secret, for source Secret.
                            properties:
                              name:
                                description: Name of the Secret.
                                type: string
                              namespace:
                                description: Namespace of the Secret.
                                type: string
                            required:
                            - name
                            - namespace
                            type: object
                          source:
                            description: Source says where the data comes from.
                            enum:
                            - None
                            - Secret
                            type: string
                        required:
                        - name
                        - source
                        type: object
                        x-kubernetes-validations:
                        - message: source Secret needs secretRef
                          rule: self.source != 'Secret' || has(self.secretRef)
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                    functionRef:
                      description: FunctionRef names the function to call.
                      properties:
                        name:
                          description: Name of the Function.
                          type: string
                      required:
                      - name
                      type: object
                    input:
                      description: Input is handed to the function. It has an apiVersion
                        and a kind.
                      type: object
                      x-kubernetes-embedded-resource: true
                      x-kubernetes-preserve-unknown-fields: true
                    requirements:
                      description: Requirements name objects and schemas that Tenon
                        fetches for the function before it first calls it.
                      properties:
                        requiredResources:
                          description: RequiredResources selects objects to hand to
                            the function.
                          items:
                            description: A RequiredResourceSelector selects objects
                              by name or by labels.
                            properties:
                              apiVersion:
                                description: APIVersion of the objects.
                                type: string
                              kind:
                                description: Kind of the objects.
                                type: string
                              matchLabels:
                                additionalProperties:
                                  type: string
                                description: MatchLabels selects every object that
                                  has these labels.
                                type: object
                              name:
                                description: Name selects one object.
                                type: string
                              namespace:
                                description: Namespace to look in, for a namespaced
                                  kind.
                                type: string
                              requirementName:
                                description: RequirementName is the key under which
                                  the function receives the objects.
                                type: string
                            required:
                            - apiVersion
                            - kind
                            - requirementName
                            type: object
                            x-kubernetes-validations:
                            - message: set name or matchLabels, not both
                              rule: '!(has(self.name) && has(self.matchLabels))'
                          type: array
                          x-kubernetes-list-map-keys:
                          - requirementName
                          x-kubernetes-list-type: map
                        requiredSchemas:
                          description: RequiredSchemas selects OpenAPI schemas to
                            hand to the function.
                          items:
                            description: A RequiredSchemaSelector selects the schema
                              of one type.
                            properties:
                              apiVersion:
                                description: APIVersion of the type.
                                type: string
                              kind:
                                description: Kind of the type.
                                type: string
                              requirementName:
                                description: RequirementName is the key under which
                                  the function receives the schema.
                                type: string
                            required:
                            - apiVersion
                            - kind
                            - requirementName
                            type: object
                          type: array
                          x-kubernetes-list-map-keys:
                          - requirementName
                          x-kubernetes-list-type: map
                      type: object
                    step:
                      description: Step is a name that is unique within the pipeline.
                      type: string
                  required:
                  - functionRef
                  - step
                  type: object
                maxItems: 99
                type: array
                x-kubernetes-list-map-keys:
                - step
                x-kubernetes-list-type: map
              publishConnectionDetailsWithStoreConfigRef:
                description: |-
                  PublishConnectionDetailsWithStoreConfigRef is stored, and has no effect:
                  external secret stores are not supported.
                properties:
                  name:
                    description: Name of the StoreConfig.
                    type: string
                required:
                - name
                type: object
              resources:
                description: Resources are the templates of the composed resources,
                  in mode Resources.
                items:
                  description: A ComposedTemplate describes one composed resource.
                  properties:
                    base:
                      description: |-
                        Base is the resource before any patch. In a pipeline, a template without
                        one patches the resource of the same name from an earlier step.
                      type: object
                      x-kubernetes-embedded-resource: true
                      x-kubernetes-preserve-unknown-fields: true
                    connectionDetails:
                      description: |-
                        ConnectionDetails are this resource's keys in the composite's connection
                        Secret.
                      items:
                        description: A ConnectionDetail is one key of the composite's
                          connection Secret.
                        properties:
                          fromConnectionSecretKey:
                            description: FromConnectionSecretKey is a key of the resource's
                              own connection Secret.
                            type: string
                          fromFieldPath:
                            description: |-
                              FromFieldPath is a field of the live resource. Anything but a string is
                              written as JSON.
                            type: string
                          name:
                            description: Name is the key to write. It defaults to
                              fromConnectionSecretKey.
                            type: string
                          type:
                            description: |-
                              Type is FromConnectionSecretKey, FromFieldPath or FromValue. When left
                              out, it follows from which of the other fields is set.
                            type: string
                          value:
                            description: Value is fixed text.
                            type: string
                        type: object
                      type: array
                    name:
                      description: |-
                        Name identifies the resource within its composite. A pipeline requires
                        it. In mode Resources, one unnamed template makes position the identity
                        of all of them, so that they can no longer be reordered.
                      type: string
                    patches:
                      description: Patches run in order.
                      items:
                        description: A Patch copies a value from one object to another.
                        properties:
                          combine:
                            description: Combine builds the value from several fields,
                              in the Combine types.
                            properties:
                              strategy:
                                description: Strategy is "string".
                                type: string
                              string:
                                description: String formats the variables.
                                properties:
                                  fmt:
                                    description: Format is a Go format string with
                                      one verb for each variable.
                                    type: string
                                required:
                                - fmt
                                type: object
                              variables:
                                description: Variables are the fields to read.
                                items:
                                  description: A CombineVariable is one field to combine.
                                  properties:
                                    fromFieldPath:
                                      description: FromFieldPath is the field to read.
                                      type: string
                                  required:
                                  - fromFieldPath
                                  type: object
                                type: array
                            type: object
                          fromFieldPath:
                            description: |-
                              FromFieldPath is the field to read, such as spec.ports[0] or
                              metadata.labels[example.org/team].
                            type: string
                          patchSetName:
                            description: PatchSetName is the set that a patch of type
                              PatchSet includes.
                            type: string
                          policy:
                            description: Policy says what to do about a missing source
                              and an occupied target.
                            properties:
                              fromFieldPath:
                                description: |-
                                  FromFieldPath is Optional (the default), which skips the patch while its
                                  source is missing, or Required, which reports it.
                                type: string
                              mergeOptions:
                                description: |-
                                  MergeOptions merges the value into the target, and into the live
                                  resource's value there. It applies in mode Resources.
                                properties:
                                  appendSlice:
                                    description: AppendSlice adds to arrays instead
                                      of replacing them.
                                    type: boolean
                                  keepMapValues:
                                    description: KeepMapValues lets values that are
                                      already there win.
                                    type: boolean
                                type: object
                              toFieldPath:
                                description: |-
                                  ToFieldPath is Replace (the default), MergeObjects,
                                  MergeObjectsAppendArrays, ForceMergeObjects or
                                  ForceMergeObjectsAppendArrays.
                                type: string
                            type: object
                          toFieldPath:
                            description: |-
                              ToFieldPath is the field to write. It defaults to fromFieldPath. [*]
                              stands for every existing element.
                            type: string
                          transforms:
                            description: Transforms change the value, in order, before
                              it is written.
                            items:
                              description: A Transform changes a value on its way
                                through a patch.
                              properties:
                                convert:
                                  description: Convert changes the value's type.
                                  properties:
                                    format:
                                      description: |-
                                        Format is none (the default); quantity, to read text such as 500Mi as a
                                        float64; or json, to read text as an object or array.
                                      type: string
                                    toType:
                                      description: ToType is string, bool, int, int64,
                                        float64, object or array.
                                      type: string
                                  required:
                                  - toType
                                  type: object
                                map:
                                  additionalProperties:
                                    x-kubernetes-preserve-unknown-fields: true
                                  description: |-
                                    Map replaces a string with the value under that key. A string that is
                                    not a key is an error.
                                  type: object
                                match:
                                  description: Match replaces a string with the result
                                    of the first pattern it fits.
                                  properties:
                                    fallbackTo:
                                      description: |-
                                        FallbackTo is Value (the default) to use fallbackValue, or Input to leave
                                        the value as it is.
                                      type: string
                                    fallbackValue:
                                      description: FallbackValue is the result when
                                        no pattern fits. It defaults to null.
                                      x-kubernetes-preserve-unknown-fields: true
                                    patterns:
                                      description: Patterns are tried in order.
                                      items:
                                        description: A MatchTransformPattern is one
                                          case of a match.
                                        properties:
                                          literal:
                                            description: Literal is the exact text
                                              to look for.
                                            type: string
                                          regexp:
                                            description: Regexp is a Go regular expression,
                                              which may match any part of the text.
                                            type: string
                                          result:
                                            description: Result is the value when
                                              the pattern fits.
                                            x-kubernetes-preserve-unknown-fields: true
                                          type:
                                            description: Type is literal (the default)
                                              or regexp.
                                            type: string
                                        type: object
                                      type: array
                                  type: object
                                math:
                                  description: Math multiplies or clamps a number.
                                  properties:
                                    clampMax:
                                      description: ClampMax is the largest result.
                                      format: int64
                                      type: integer
                                    clampMin:
                                      description: ClampMin is the smallest result.
                                      format: int64
                                      type: integer
                                    multiply:
                                      description: Multiply is the factor.
                                      format: int64
                                      type: integer
                                    type:
                                      description: Type is Multiply (the default),
                                        ClampMin or ClampMax.
                                      type: string
                                  type: object
                                string:
                                  description: String turns the value into text, or
                                    edits text.
                                  properties:
                                    convert:
                                      description: |-
                                        Convert is ToUpper, ToLower, ToJson, ToBase64, FromBase64, ToSha1,
                                        ToSha256, ToSha512 or ToAdler32.
                                      type: string
                                    fmt:
                                      description: Format is a Go format string with
                                        one verb.
                                      type: string
                                    join:
                                      description: Join makes one string of an array.
                                      properties:
                                        separator:
                                          description: Separator goes between the
                                            elements.
                                          type: string
                                      type: object
                                    regexp:
                                      description: Regexp extracts part of the text.
                                      properties:
                                        group:
                                          description: Group is the capture group
                                            to keep. The default, 0, is the whole
                                            match.
                                          type: integer
                                        match:
                                          description: Match is a Go regular expression.
                                            Text that it misses is an error.
                                          type: string
                                      required:
                                      - match
                                      type: object
                                    replace:
                                      description: Replace substitutes one text for
                                        another.
                                      properties:
                                        replace:
                                          description: Replace takes its place. Empty
                                            removes it.
                                          type: string
                                        search:
                                          description: Search is the text to look
                                            for.
                                          type: string
                                      required:
                                      - search
                                      type: object
                                    trim:
                                      description: Trim is the prefix or suffix to
                                        remove.
                                      type: string
                                    type:
                                      description: |-
                                        Type is Format (the default), Convert, TrimPrefix, TrimSuffix, Regexp,
                                        Join or Replace.
                                      type: string
                                  type: object
                                type:
                                  description: |-
                                    Type is map, match, math, string or convert. The field of that name
                                    configures it.
                                  type: string
                              type: object
                            type: array
                          type:
                            description: |-
                              Type is FromCompositeFieldPath (the default), ToCompositeFieldPath,
                              CombineFromComposite, CombineToComposite, FromEnvironmentFieldPath,
                              ToEnvironmentFieldPath, CombineFromEnvironment, CombineToEnvironment or
                              PatchSet.
                            type: string
                        type: object
                      type: array
                    readinessChecks:
                      description: |-
                        ReadinessChecks must all pass for the resource to be ready. Without any,
                        it needs the condition Ready=True.
                      items:
                        description: A ReadinessCheck tests the live resource.
                        properties:
                          fieldPath:
                            description: FieldPath is the field to test. None and
                              MatchCondition do not use it.
                            type: string
                          matchCondition:
                            description: MatchCondition is the condition that the
                              resource must have.
                            properties:
                              status:
                                description: Status defaults to "True".
                                type: string
                              type:
                                description: Type defaults to Ready.
                                type: string
                            type: object
                          matchInteger:
                            description: MatchInteger is the number that the field
                              must hold.
                            format: int64
                            type: integer
                          matchString:
                            description: MatchString is the text that the field must
                              hold.
                            type: string
                          type:
                            description: |-
                              Type is None, NonEmpty, MatchString, MatchInteger, MatchTrue, MatchFalse
                              or MatchCondition.
                            type: string
                        type: object
                      type: array
                  type: object
                type: array
              revision:
                description: |-
                  Revision counts from 1; the highest is the latest. A revision is given a
                  new number when its Composition returns to it.
                format: int64
                type: integer
              revisionHistoryLimit:
                description: |-
                  RevisionHistoryLimit is how many unused revisions to keep. Without it, all are kept. Editing it makes no new
                  revision.
                format: int32
                minimum: 0
                type: integer
              rollout:
                description: |-
                  Rollout releases each new revision in waves. Without it, a revision reaches every composite whose update policy
                  is Automatic at once. Editing it makes no new revision.
                properties:
                  onFailure:
                    description: |-
                      OnFailure says what happens when a wave fails. Halt, the default, leaves each composite on the revision that it
                      has. Rollback puts them all back on the stable revision.
                    enum:
                    - Halt
                    - Rollback
                    type: string
                  paused:
                    description: 'Paused freezes the rollout: it does not start, advance
                      or fail.'
                    type: boolean
                  soak:
                    description: |-
                      Soak is how long a wave must stay healthy before the next begins. The
                      default is 2m.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration such as 30s or 10m
                      rule: duration(self) >= duration('0s')
                  timeout:
                    description: |-
                      Timeout is how long a wave may take to become healthy. The default
                      is 10m.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration such as 30s or 10m
                      rule: duration(self) > duration('0s')
                  waves:
                    description: |-
                      Waves say which composites get a new revision first. A wave is a label selector of composites, a count such as 1,
                      or a share such as "10%". Counts and shares are running totals. A last wave takes all the composites that remain.
                    items:
                      x-kubernetes-preserve-unknown-fields: true
                    maxItems: 50
                    type: array
                type: object
              writeConnectionSecretsToNamespace:
                description: |-
                  WriteConnectionSecretsToNamespace is the namespace for the connection
                  Secret of a composite that names no Secret itself.
                type: string
            required:
            - compositeTypeRef
            - revision
            type: object
            x-kubernetes-validations:
            - fieldPath: .pipeline
              message: mode Pipeline needs at least one step
              rule: '!has(self.mode) || self.mode != ''Pipeline'' || (has(self.pipeline)
                && size(self.pipeline) > 0)'
          status:
            description: CompositionRevisionStatus says whether a revision compiles.
            properties:
              conditions:
                description: Conditions of the resource.
                items:
                  description: A Condition that may apply to a resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        LastTransitionTime is the last time this condition transitioned from one
                        status to another.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        A Message containing details about this condition's last transition from
                        one status to another, if any.
                      type: string
                    observedGeneration:
                      description: |-
                        ObservedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: A Reason for this condition's last transition from
                        one status to another.
                      type: string
                    status:
                      description: Status of this condition; is it currently True,
                        False, or Unknown?
                      type: string
                    type:
                      description: |-
                        Type of this condition. At most one of each condition type may apply to
                        a resource at any point in time.
                      type: string
                  required:
                  - lastTransitionTime
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
