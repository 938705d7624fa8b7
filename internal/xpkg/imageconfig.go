package xpkg

import (
	"strings"

	"github.com/pkg/errors"

	pkgv1 "github.com/tenon-dev/tenon/apis/pkg/v1"
	"github.com/tenon-dev/tenon/apis/pkg/v1beta1"
)

// Settings are what ImageConfigs say about one package.
type Settings struct {
	// Image is where the package is pulled from.
	Image Reference
	// PullSecret and RuntimeConfig are names, or empty.
	PullSecret, RuntimeConfig string
	// Applied lists the configs that the settings came from.
	Applied []pkgv1.ImageConfigReference
}

// SettingsFor applies ImageConfigs to a package. It fails for one that must not be pulled, and then still returns
// the settings of a copy that is installed already.
func SettingsFor(ref Reference, configs []v1beta1.ImageConfig) (s Settings, err error) {
	s.Image = ref
	find := func(image Reference, reason string, sets func(*spec) bool) (*v1beta1.ImageConfig, string) {
		config, prefix := longestMatch(image.String(), configs, sets)
		if config != nil {
			s.Applied = append(s.Applied, pkgv1.ImageConfigReference{Name: config.Name, Reason: reason})
		}
		return config, prefix
	}
	if config, prefix := find(ref, v1beta1.ReasonRewrite, rewrites); config != nil {
		image, err := ParseReference(config.Spec.RewriteImage.Prefix + strings.TrimPrefix(ref.String(), prefix))
		if err != nil {
			return s, errors.Wrapf(err, "spec.rewriteImage.prefix of ImageConfig %s", config.Name)
		}
		s.Image = image
	}
	if config, _ := find(s.Image, v1beta1.ReasonPullSecret, authenticates); config != nil {
		s.PullSecret = config.Spec.Registry.Authentication.PullSecretRef.Name
	}
	if config, _ := find(s.Image, v1beta1.ReasonRuntime, configuresRuntime); config != nil {
		s.RuntimeConfig = config.Spec.Runtime.ConfigRef.Name
	}
	for _, image := range []Reference{s.Image, ref} {
		if config, _ := find(image, v1beta1.ReasonVerify, verifies); config != nil {
			return s, errors.Errorf("ImageConfig %s asks for its signature to be verified, which Tenon cannot do: "+
				"verify it yourself, pin its digest, and remove that spec.verification", config.Name)
		}
	}
	return s, nil
}

type spec = v1beta1.ImageConfigSpec

func rewrites(s *spec) bool          { return s.RewriteImage != nil }
func authenticates(s *spec) bool     { return s.Registry != nil && s.Registry.Authentication != nil }
func configuresRuntime(s *spec) bool { return s.Runtime != nil && s.Runtime.ConfigRef != nil }
func verifies(s *spec) bool          { return s.Verification != nil }

// longestMatch returns the config with the longest prefix of an image, among those that have some setting. Of two
// with the same prefix, the first by name wins.
func longestMatch(image string, configs []v1beta1.ImageConfig, sets func(*spec) bool) (*v1beta1.ImageConfig, string) {
	var best *v1beta1.ImageConfig
	var longest string
	for i := range configs {
		config := &configs[i]
		for _, match := range config.Spec.MatchImages {
			prefix := match.Prefix
			if strings.HasPrefix(prefix+"/", "docker.io/") {
				prefix = "index." + prefix // That is how a Reference spells it.
			}
			if sets(&config.Spec) && strings.HasPrefix(image, prefix) &&
				(best == nil || len(prefix) > len(longest) || prefix == longest && config.Name < best.Name) {
				best, longest = config, prefix
			}
		}
	}
	return best, longest
}
