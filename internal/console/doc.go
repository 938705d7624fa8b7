// Package console is the web console: pages that are rendered here, over the packages that the commands use.
// It has one user, the one whose credentials it was given, and keeps no state of the cluster.
//
// # Adding a page
//
//  1. Write a handler, func (s *Server) things(r *request) (*view, error), and add it to routes.go. A handler
//     that changes something is a POST route, and ends with redirect. An error becomes a page of its own, which
//     says whether the object is missing, the user may not read it, or the cluster does not answer.
//  2. Write templates/pages/NAME.html, which defines "content". Its dot is the view's Data. What several pages
//     share is in templates/parts, and the functions that templates can call are in funcs.go.
//  3. Offer only what s.may allows. The navigation is in layout.go.
//  4. To keep the page current, set the view's Live, usually to s.onChange(queries...), and give each part that
//     changes an id and the attribute data-live. The browser then asks for the page's own address as an event
//     stream, and the handler runs again after each change.
//
// Handlers and templates use plain paths, such as /claims. The guard and the script add the secret path to which the
// session's cookie is bound.
//
// The content security policy allows no inline script and no style attribute. The classes are described in
// assets/console.css, and the attributes that the script acts on in assets/console.js. Every page loads every
// stylesheet in assets.
package console
