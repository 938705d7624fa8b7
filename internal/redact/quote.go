package redact

// Quote returns what may be repeated of a message that another controller wrote
// in a condition of the object about. The zero Secrets masks only credentials
// in URLs and DSNs.
func (s *Secrets) Quote(message string, about map[string]any) string {
	_ = about
	return s.Redact(message)
}
