package v1alpha1

// Metadata that Tenon puts on the catalog's objects, and on what they create.
const (
	// Finalizer holds a Broker, Instance or Binding until it is cleaned up.
	Finalizer = "catalog.tenon.dev/finalizer"
	// AnnotationRecord repeats the IDs in an Instance's or Binding's status,
	// which a backup may not restore.
	AnnotationRecord = "catalog.tenon.dev/record"
	// AnnotationOrderedBy names the user who creates an Instance or a Binding. It has the username, and may go on
	// with the UID and each group, one to a line. An admission policy refuses any other user's.
	AnnotationOrderedBy = "catalog.tenon.dev/ordered-by"
	// LabelBound is "true" on the Secrets, Services and EndpointSlices of
	// Bindings. It never proves ownership.
	LabelBound = "catalog.tenon.dev/bound"
)

// Condition types.
const (
	// ConditionReady is on Brokers, Instances and Bindings.
	ConditionReady = "Ready"
	// ConditionFailed is there, and True, while a request has failed and will
	// not be repeated without an edit.
	ConditionFailed = "Failed"
	// ConditionOrphanMitigation is there, and True, while what a failed request
	// may have created is being deleted.
	ConditionOrphanMitigation = "OrphanMitigation"
	// ConditionServiceReady says whether a Binding has a Service.
	ConditionServiceReady = "ServiceReady"
	// ConditionRotating is there, and True, while a Binding's credentials are
	// being replaced, until the old ones are unbound.
	ConditionRotating = "Rotating"
)

// Reasons of a Broker's conditions.
const (
	ReasonFetchedCatalog             = "FetchedCatalog"
	ReasonErrorFetchingCatalog       = "ErrorFetchingCatalog"
	ReasonErrorSyncingCatalog        = "ErrorSyncingCatalog"
	ReasonDeletionBlockedByInstances = "DeletionBlockedByInstances"
)

// Reasons of an Instance's conditions.
const (
	ReasonProvisioning                            = "Provisioning"
	ReasonProvisionedSuccessfully                 = "ProvisionedSuccessfully"
	ReasonProvisionCallFailed                     = "ProvisionCallFailed"
	ReasonUpdatingInstance                        = "UpdatingInstance"
	ReasonUpdateInstanceCallFailed                = "UpdateInstanceCallFailed"
	ReasonDeprovisioning                          = "Deprovisioning"
	ReasonDeprovisionCallFailed                   = "DeprovisionCallFailed"
	ReasonDeprovisionBlockedByExistingCredentials = "DeprovisionBlockedByExistingCredentials"
	ReasonReferencesNonexistentServiceClass       = "ReferencesNonexistentServiceClass"
	ReasonReferencesNonexistentServicePlan        = "ReferencesNonexistentServicePlan"
	ReasonReferencesDeletedServiceClass           = "ReferencesDeletedServiceClass"
	ReasonReferencesDeletedServicePlan            = "ReferencesDeletedServicePlan"
	ReasonAmbiguousServiceClass                   = "AmbiguousServiceClass"
	ReasonAmbiguousServicePlan                    = "AmbiguousServicePlan"
	ReasonPlanNotUpdatable                        = "PlanNotUpdatable"
	ReasonUpgradeNotAvailable                     = "UpgradeNotAvailable"
	ReasonInstanceUnusable                        = "InstanceUnusable"
)

// Reasons of a Binding's conditions.
const (
	ReasonBinding                       = "Binding"
	ReasonInjectedBindResult            = "InjectedBindResult"
	ReasonBindCallFailed                = "BindCallFailed"
	ReasonUnbinding                     = "Unbinding"
	ReasonUnbindCallFailed              = "UnbindCallFailed"
	ReasonReferencesNonexistentInstance = "ReferencesNonexistentInstance"
	ReasonErrorInstanceNotReady         = "ErrorInstanceNotReady"
	ReasonErrorNonbindableServiceClass  = "ErrorNonbindableServiceClass"
	ReasonErrorInjectingBindResult      = "ErrorInjectingBindResult"
	ReasonCredentialsExpired            = "CredentialsExpired"
	ReasonGracePeriod                   = "GracePeriod"
	ReasonWaitingForRollout             = "WaitingForRollout"
	ReasonCredentialsUnchanged          = "CredentialsUnchanged"
	ReasonServiceCreated                = "ServiceCreated"
	ReasonNoAddress                     = "NoAddress"
	ReasonErrorCreatingService          = "ErrorCreatingService"
)

// Reasons that Instances and Bindings share.
const (
	ReasonReferencesNonexistentBroker     = "ReferencesNonexistentBroker"
	ReasonBrokerNotUsable                 = "BrokerNotUsable"
	ReasonErrorWithParameters             = "ErrorWithParameters"
	ReasonErrorPollingLastOperation       = "ErrorPollingLastOperation"
	ReasonErrorReconciliationRetryTimeout = "ErrorReconciliationRetryTimeout"
	ReasonAdoptionNotAllowed              = "AdoptionNotAllowed"
	ReasonAdoptionFailed                  = "AdoptionFailed"
	ReasonMitigatingOrphan                = "MitigatingOrphan"
	ReasonOrphanMitigationFailed          = "OrphanMitigationFailed"
)
