# This file has never been run: no container engine was at hand. Choose one profile:
#
#   TRANSCRIBE_API_KEY=... docker compose -f deploy/compose.yaml --profile cpu|cuda|fleet up

x-image: &image
  build: { context: .., dockerfile: deploy/Dockerfile, target: cpu }
  volumes: [data:/data]
  restart: unless-stopped
  stop_grace_period: 40s

x-server: &server
  <<: *image
  ports: ["8080:8080"]
  environment:
    TRANSCRIBE_API_KEY: ${TRANSCRIBE_API_KEY:?choose a key}

services:
  cpu:
    <<: *server
    profiles: [cpu]

  cuda:
    <<: *server
    profiles: [cuda]
    build: { context: .., dockerfile: deploy/Dockerfile, target: cuda }
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: all, capabilities: [gpu] }]

  server:
    <<: *server
    profiles: [fleet]
    command: [serve, --nats, "nats://nats:4222"]
    depends_on: [nats]

  worker:
    <<: *image
    profiles: [fleet]
    command: [worker, --nats, "nats://nats:4222"]
    depends_on: [nats]
    healthcheck: { disable: true }
    deploy: { replicas: 2 }

  # Its port is not published. Give it a password and TLS before workers on other hosts are let in.
  nats:
    profiles: [fleet]
    image: nats:2
    command: [--jetstream, --store_dir, /data]
    volumes: [nats:/data]
    restart: unless-stopped

volumes:
  data:
  nats:
