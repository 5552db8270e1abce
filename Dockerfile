# For those who build with a container engine. scripts/release makes the same image without one, and with its version.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /source
COPY go.mod go.sum ./
RUN go mod download
COPY cmd cmd
COPY internal internal
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /allot ./cmd/allot

# allot writes no file, and has the API server's certificate from its service account.
FROM scratch
COPY --from=build /allot /allot
COPY LICENSE /LICENSE
USER 65532:65532
ENTRYPOINT ["/allot"]
CMD ["serve"]
