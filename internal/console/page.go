package console

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/validation"
)

//go:embed assets templates
var files embed.FS

// A handler answers a request with a view. For a live page it is called again after each change.
type handler func(*request) (*view, error)

// A request is an HTTP request whose form has been parsed.
type request struct {
	*http.Request
	// Namespace is the one in the path or the query, or else the last one that was shown.
	Namespace string
}

// A view is a page to render.
type view struct {
	// Template is the name of a file in templates/pages, without its extension.
	Template string
	Title    string
	// Section is the path of the item of the navigation under which the page is, such as "/claims".
	Section string
	Data    any
	// Status is 200 if it is not set.
	Status int
	// Live, if it is set, keeps the page's elements with data-live current.
	Live feed

	location, notice string
}

// redirect returns a view that sends the browser to a path, where the notice, if any, is shown once.
func redirect(location, notice string) *view { return &view{location: location, notice: notice} }

// pages holds a set of templates for each file in templates/pages.
type pages map[string]*template.Template

func parsePages() (pages, error) {
	shared, err := template.New("").Funcs(funcs()).ParseFS(files, "templates/layout.html", "templates/parts/*.html")
	if err != nil {
		return nil, errors.Wrap(err, "cannot parse the console's templates")
	}
	names, _ := fs.Glob(files, "templates/pages/*.html") // The pattern is valid.
	all := pages{}
	for _, name := range names {
		page, err := shared.Clone()
		if err == nil {
			_, err = page.ParseFS(files, name)
		}
		if err != nil {
			return nil, errors.Wrap(err, "cannot parse the console's templates")
		}
		all[strings.TrimSuffix(path.Base(name), ".html")] = page
	}
	return all, nil
}

func (p pages) render(page, name string, data any) ([]byte, error) {
	if p[page] == nil {
		return nil, errors.Errorf("there is no template %q", page)
	}
	var out bytes.Buffer
	err := p[page].ExecuteTemplate(&out, name, data)
	return out.Bytes(), errors.Wrap(err, "cannot render the page")
}

func (s *Server) handle(h handler) http.HandlerFunc {
	return func(w http.ResponseWriter, raw *http.Request) {
		r, err := s.parse(raw)
		if err == nil && raw.Method == http.MethodGet && raw.Header.Get("Accept") == eventStream {
			s.stream(w, r, h)
			return
		}
		var v *view
		if err == nil {
			v, err = h.call(r)
		}
		if err != nil {
			v = problemView(err)
		}
		if v.location != "" {
			if v.notice != "" {
				s.setCookie(w, "notice", v.notice)
			}
			http.Redirect(w, raw, s.secretPath+v.location, http.StatusSeeOther)
			return
		}
		s.write(w, cmp.Or(v.Status, http.StatusOK), v.Template, "layout", s.frame(w, r, v))
	}
}

func (h handler) call(r *request) (*view, error) {
	ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
	defer cancel()
	return h(&request{r.WithContext(ctx), r.Namespace})
}

// parse returns a request even with an error, for the page that shows the error.
func (s *Server) parse(raw *http.Request) (*request, error) {
	r := &request{raw, s.namespace}
	if recent := recentNamespaces(raw); len(recent) > 0 {
		r.Namespace = recent[0]
	}
	if err := raw.ParseForm(); errors.As(err, new(*http.MaxBytesError)) {
		return r, refuse(http.StatusRequestEntityTooLarge, "The form is larger than %d MiB.", maxBody>>20)
	} else if err != nil {
		return r, refuse(http.StatusBadRequest, "The request cannot be read: %v.", err)
	}
	namespace := cmp.Or(raw.PathValue("namespace"), strings.TrimSpace(raw.URL.Query().Get("namespace")), r.Namespace)
	if !isNamespace(namespace) {
		return r, refuse(http.StatusBadRequest,
			"%q is not the name of a namespace, which has only lower-case letters, digits and dashes.", namespace)
	}
	r.Namespace = namespace
	return r, nil
}

func isNamespace(name string) bool { return len(validation.IsDNS1123Label(name)) == 0 }

func (s *Server) write(w http.ResponseWriter, status int, page, name string, data any) {
	body, err := s.pages.render(page, name, data)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = w.Write(body) // The browser has left.
}
