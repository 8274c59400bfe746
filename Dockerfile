FROM scratch AS runtime
LABEL org.opencontainers.image.title="chandler" \
      org.opencontainers.image.licenses="Apache-2.0"
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["/chandler"]
CMD ["run"]

# Packages a static binary that is already built. The context holds just these two files; see `make image-prebuilt`.
FROM runtime AS prebuilt
COPY ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY chandler /chandler

# Rust links statically on musl.
FROM docker.io/library/rust:1.95-alpine AS build
RUN apk add --no-cache ca-certificates musl-dev
WORKDIR /src
COPY . .
RUN cargo build --release --locked --bin chandler

FROM runtime
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY --from=build /src/target/release/chandler /chandler
