package console

import (
	"net/http"
)

func (s *Server) routes() http.Handler {
	const claim = "/claims/{group}/{kind}/{namespace}/{name}"
	mux := http.NewServeMux()
	for pattern, h := range map[string]handler{
		"/":        notFound,
		"GET /{$}": home,

		// The pages for app teams.
		"GET /catalog":                        s.catalogList,
		"GET /catalog/order":                  s.order,
		"POST /catalog/order":                 s.order,
		"GET /claims":                         s.claimList,
		"GET " + claim:                        s.claim,
		"POST " + claim:                       s.claim, // This shows a Secret's value, which no link can ask for.
		"GET " + claim + "/edit":              s.edit,
		"POST " + claim + "/edit":             s.edit,
		"GET " + claim + "/delete":            s.remove,
		"POST " + claim + "/delete":           s.remove,
		"GET " + claim + "/actions/{action}":  s.runAction,
		"POST " + claim + "/actions/{action}": s.runAction,
		"POST " + claim + "/rotate":           s.rotate,
		"POST " + claim + "/bind":             s.bind,

		// The pages for platform teams.
		"GET /fleet":                    s.fleetOverview,
		"GET /apis":                     s.apiList,
		"GET /apis/{name}":              s.apiDetail,
		"GET /compositions/{name}":      s.compositionDetail,
		"GET /compositions/{name}/diff": s.revisionDiff,
		"GET /rollouts":                 s.rolloutList,
		"GET /rollouts/{name}":          s.rolloutDetail,
		"POST /rollouts/{name}/pause":   s.pauseRollout,
		"POST /rollouts/{name}/resume":  s.resumeRollout,
		"GET /rollouts/{name}/undo":     s.confirmUndo,
		"POST /rollouts/{name}/undo":    s.undoRollout,
		"GET /consent":                  s.consentList,
		"GET /consent/{digest}":         s.confirmConsent,
		"POST /consent/{digest}":        s.giveConsent,
		"GET /packages":                 s.packageList,
	} {
		mux.Handle(pattern, s.handle(h))
	}
	return mux
}

func home(r *request) (*view, error) {
	return redirect(link("/catalog", "namespace", r.Namespace), ""), nil
}

func notFound(*request) (*view, error) {
	return nil, refuse(http.StatusNotFound, "The console has no page at this address.")
}
