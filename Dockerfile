FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH VERSION
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath \
        -ldflags "-s -w -X chiusa/internal/version.release=$VERSION" -o /out/chiusa ./cmd/chiusa \
    && mkdir -p -m 0700 /out/root/data

# Nothing but the program: there is no shell for anything to call.
FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /usr/share/zoneinfo /usr/share/zoneinfo
COPY --from=build /out/chiusa /usr/local/bin/chiusa
# The parent is copied, so that the folder keeps its mode; a new volume takes both mode and owner.
COPY --from=build --chown=65532:65532 /out/root/ /
USER 65532:65532
ENV CHIUSA_DATA=/data HOME=/data TMPDIR=/data CHIUSA_LISTEN=:8025 CHIUSA_LOG_FORMAT=json
VOLUME /data
EXPOSE 8025
HEALTHCHECK CMD ["chiusa", "ready"]
ENTRYPOINT ["chiusa"]
CMD ["serve"]
