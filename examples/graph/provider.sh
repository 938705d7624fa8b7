#!/bin/sh
# Plays the cloud provider, once: gives each resource that exists and has no ID
# an ID, and marks it ready.
set -eu

waiting=$(kubectl get cloud -o go-template='{{range .items}}{{if not .status}}{{.kind}}.cloud.example.org/{{.metadata.name}} {{end}}{{end}}')
for resource in $waiting; do
	kubectl patch "$resource" --subresource status --type merge --patch \
		"{\"status\": {\"id\": \"id-${resource##*-}\", \"conditions\": [{\"type\": \"Ready\", \"status\": \"True\"}]}}"
done
