# From the repository's root: docker build -f deploy/Dockerfile -t graph .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /graph ./cmd/graph

# Workers run commands, so the image has a shell. Build on it to add what your tools need.
FROM debian:trixie-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates git tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home graph \
    && install -d -o graph -g graph /project \
    && install -d -m 1777 /data
COPY --from=build /graph /usr/local/bin/graph
USER 10001
# /data is open so that a container may run as any user; graph makes its own folder there private.
ENV GRAPH_DATA_DIR=/data/graph
WORKDIR /project
# tini reaps the processes that tools leave behind.
ENTRYPOINT ["tini", "--", "graph"]
CMD ["serve"]
