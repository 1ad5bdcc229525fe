FROM golang:1.27.5-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /byline ./cmd/byline

# This image holds no search engine: give it one with BYLINE_SEARCH.
FROM alpine:3.22.2
RUN apk add --no-cache ca-certificates tzdata \
    && adduser -S -u 10001 byline \
    && install -d -o byline -m 700 /data
COPY --from=build /byline /usr/local/bin/byline
USER 10001
ENV BYLINE_DATA=/data BYLINE_LISTEN=0.0.0.0:8080
EXPOSE 8080
ENTRYPOINT ["byline"]
CMD ["serve"]
