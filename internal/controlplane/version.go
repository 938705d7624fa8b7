package controlplane

import (
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/component-base/compatibility"
)

// KubernetesVersion is the release of the embedded API server. A test keeps it
// equal to the version of k8s.io/kubernetes in go.mod.
const KubernetesVersion = "v1.37.2"

// releasedVersion corrects /version, which kubectl and Helm read. Kubernetes
// sets it with linker flags, and `go install` passes none.
type releasedVersion struct{ compatibility.EffectiveVersion }

func (v releasedVersion) Info() *version.Info {
	info := v.EffectiveVersion.Info()
	info.GitVersion = KubernetesVersion
	info.GitCommit = ""
	return info
}
