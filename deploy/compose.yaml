# Three NATS nodes, two replicas and some workers, on one machine. docs/deploy.md has the steps.
name: graph

x-node: &node
  image: nats:2.15
  command: [--config, /etc/graph-nats/node.conf]
  working_dir: /etc/graph-nats
  restart: unless-stopped
  stop_grace_period: 1m
  secrets:
    - {source: keys, target: /etc/graph-nats/secrets/keys.conf}
    - {source: node, target: /etc/graph-nats/secrets/node.pem}
    - {source: ca, target: /etc/graph-nats/secrets/ca.pem}
  configs:
    - {source: node, target: /etc/graph-nats/node.conf}
    - {source: users, target: /etc/graph-nats/users.conf}

x-node-environment: &node-environment
  CLIENT_LISTEN: 0.0.0.0:4222
  ROUTE_LISTEN: 0.0.0.0:6222
  ROUTES: '["tls://nats1:6222", "tls://nats2:6222", "tls://nats3:6222"]'
  STORE_DIR: /data

x-graph: &graph
  build: {context: .., dockerfile: deploy/Dockerfile}
  # Secrets are mounted with their owner and mode, so only that user can read them.
  user: ${GRAPH_UID:?set it to the owner of nats/secrets, as id -u prints it}
  restart: unless-stopped
  depends_on: [nats1, nats2, nats3]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    GRAPH_NATS_URL: tls://nats1:4222,tls://nats2:4222,tls://nats3:4222
    GRAPH_NATS_CA: /run/secrets/ca
    GRAPH_NATS_CREDS: /run/secrets/creds
    HOME: /tmp

x-serve: &serve
  <<: *graph
  command: [serve]
  secrets: [ca, {source: serve, target: creds}]

services:
  nats1:
    <<: *node
    environment: {<<: *node-environment, NODE_NAME: nats1}
    ports: ["127.0.0.1:4222:4222"]
    volumes: ["nats1:/data"]
  nats2:
    <<: *node
    environment: {<<: *node-environment, NODE_NAME: nats2}
    ports: ["127.0.0.1:4223:4222"]
    volumes: ["nats2:/data"]
  nats3:
    <<: *node
    environment: {<<: *node-environment, NODE_NAME: nats3}
    ports: ["127.0.0.1:4224:4222"]
    volumes: ["nats3:/data"]
  serve1:
    <<: *serve
    volumes: ["serve1:/data"]
  serve2:
    <<: *serve
    volumes: ["serve2:/data"]
  worker:
    <<: *graph
    command: [worker, run, --queue, jobs]
    depends_on: [serve1, serve2]
    deploy: {replicas: 2}
    # A worker that is told to stop finishes its calls first.
    stop_grace_period: 10m
    secrets: [ca, {source: worker, target: creds}]
    volumes: ["${GRAPH_TOOLS:?set it to the .graph folder that the workers serve}:/project/.graph:ro"]

configs:
  node: {file: nats/node.conf}
  users: {file: nats/users.conf}

secrets:
  ca: {file: nats/secrets/ca.pem}
  keys: {file: nats/secrets/keys.conf}
  node: {file: nats/secrets/node.pem}
  serve: {file: nats/secrets/serve.creds}
  worker: {file: nats/secrets/worker.creds}

volumes: {nats1: {}, nats2: {}, nats3: {}, serve1: {}, serve2: {}}
