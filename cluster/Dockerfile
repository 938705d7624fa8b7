# Build from the root of the repository:
#
#   docker build -f cluster/Dockerfile --build-arg VERSION=v1.2.3 -t IMAGE:v1.2.3 .

FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY . .
ARG TARGETOS TARGETARCH
ARG VERSION=devel
# The image has no time zone files, and templates can name a zone.
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH GOTOOLCHAIN=auto \
    go build -trimpath -buildvcs=false -tags timetzdata \
      -ldflags "-s -w -X github.com/tenon-dev/tenon/internal/core/version.release=$VERSION" \
      -o /tenon-controller ./cmd/tenon-controller

FROM scratch
# For brokers, function endpoints and trace collectors with public certificates.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /tenon-controller /src/LICENSE /
USER 65532:65532
ENTRYPOINT ["/tenon-controller"]
