FROM scratch AS runtime
LABEL org.opencontainers.image.title="chandler" \
      org.opencontainers.image.licenses="Apache-2.0"
USER 65532:65532
ENV PATH=/usr/local/bin
# Helm reads a chart from a file. With a read-only root, mount a volume here.
WORKDIR /tmp
EXPOSE 8080
ENTRYPOINT ["/chandler"]
CMD ["run"]

# Packages static binaries that are already built. The context holds just these three files; see `make image-prebuilt`.
FROM runtime AS prebuilt
COPY ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY helm /usr/local/bin/helm
COPY chandler /chandler

# Rust links statically on musl.
FROM docker.io/library/rust:1.95-alpine AS build
ARG TARGETARCH
RUN apk add --no-cache ca-certificates curl musl-dev
WORKDIR /src
COPY . .
RUN hack/fetch-helm.sh "$TARGETARCH" /helm && cargo build --release --locked --bin chandler

FROM runtime
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY --from=build /helm /usr/local/bin/helm
COPY --from=build /src/target/release/chandler /chandler
