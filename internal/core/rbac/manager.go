package rbac

// AnnotationKeptBy marks the roles that are deleted once their XRD is gone. It is
// no label, since Crossplane's RBAC manager rewrites a role whose labels differ.
const AnnotationKeptBy = "tenon.dev/kept-by"

// ManagerName names the role manager's Lease, its user agent and the source of its Events.
const ManagerName = "tenon-rbac-manager"
