package console

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon-dev/tenon/internal/catalog/ordering"
	"github.com/tenon-dev/tenon/internal/core/text"
)

type deletePage struct {
	subject
	deletionPreview
	// Digest is that of the preview. Changed says that the user has confirmed another.
	UID, Digest string
	Changed     bool
	// Refusal is the server's answer to a dry run.
	Refusal  string
	Mistyped bool
}

// remove asks for a confirmation, and then deletes the object that was confirmed.
func (s *Server) remove(r *request) (*view, error) {
	ctx := r.Context()
	c, err := s.subjectFor(r, "delete")
	if err != nil {
		return nil, err
	}
	p := &deletePage{subject: c, UID: string(c.live.GetUID())}
	posted := r.Method == http.MethodPost
	if posted && r.PostForm.Get("uid") != p.UID {
		return nil, refuse(http.StatusConflict, "%s is not the one that you saw, so nothing was deleted.", c.Ref)
	}
	dryRun := metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}
	err = s.kube.Resource(c.kind, c.Namespace).Delete(ctx, c.Name, dryRun)
	if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) {
		// An admission policy's own words come after its name.
		_, said, _ := strings.Cut(err.Error(), "denied request: ")
		p.Refusal = cmp.Or(said, err.Error())
	} else if err != nil {
		return nil, err
	}

	bound := false
	if c.IsInstance() {
		all, err := s.bindingsOf(ctx, c)
		if err != nil {
			return nil, err
		}
		p.deletionPreview, bound = previewInstanceDeletion(c.live, all), len(all) > 0
	} else {
		p.add(s.kube.NewWalker().Walk(ctx, c.Ref))
	}
	p.Digest = text.Digest(fmt.Sprintf("%#v", p.deletionPreview), 8)
	p.Changed = posted && r.PostForm.Get("digest") != p.Digest
	p.Mistyped = posted && !p.Changed
	if r.PostForm.Get("confirm") != c.Name || p.Changed || p.Refusal != "" || len(p.Protected) > 0 {
		return &view{Template: "delete", Title: "Delete " + c.Name, Section: "/claims", Data: p}, nil
	}

	client, err := ordering.New(s.config, c.Namespace)
	if err == nil {
		_, err = client.Deprovision(ctx, ordering.Removal{Target: c.target(), UID: c.live.GetUID(), Unbind: bound})
	}
	return redirect(link("/claims", "namespace", c.Namespace), "Deleting "+c.Name+"."), err
}
