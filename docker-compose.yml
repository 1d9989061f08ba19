# docker compose up               one server on the CPU, at http://127.0.0.1:8000
# docker compose up gpu           one server on a GPU, at http://127.0.0.1:8001
# docker compose up api worker    the cluster, at http://127.0.0.1:8002
#
# The cluster needs POSTGRES_PASSWORD and SAIDWHEN_API_KEYS, in the environment or in .env.
name: saidwhen

x-service: &service
  build: {context: ., target: cpu}
  restart: unless-stopped
  init: true
  stop_grace_period: 130s  # requests in flight get 120 s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-model: &model
  SAIDWHEN_MODEL: ${SAIDWHEN_MODEL:-}

x-one-server: &one-server
  <<: *model
  # Safe only while the port is published on loopback. Keys, if given, are still required.
  SAIDWHEN_PUBLISHED_ON_LOOPBACK: "true"
  SAIDWHEN_API_KEYS: ${SAIDWHEN_API_KEYS:-}

x-cluster: &cluster
  SAIDWHEN_DATABASE_URL: postgresql://saidwhen@postgres/saidwhen
  SAIDWHEN_STORAGE_URL: /data/files
  PGPASSWORD: ${POSTGRES_PASSWORD:-}  # outside the URL, where it would need escaping

services:
  cpu:
    <<: *service
    environment: *one-server
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["models:/models", "data:/data"]

  gpu:
    <<: *service
    profiles: [gpu]
    build: {context: ., target: cuda}
    environment: *one-server
    ports: ["127.0.0.1:8001:8000"]
    volumes: ["models:/models", "data:/data"]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

  api:
    <<: *service
    profiles: [cluster]
    command: [serve, --api-only]
    environment:
      <<: *cluster
      SAIDWHEN_API_KEYS: ${SAIDWHEN_API_KEYS:-}  # it refuses to start with none
    ports: ["127.0.0.1:8002:8000"]
    volumes: ["cluster-data:/data"]
    depends_on:
      postgres: {condition: service_healthy}

  worker:
    <<: *service
    profiles: [cluster]
    # On the image's own port, which answers the health check once the worker is ready.
    command: [worker, --metrics-host, 0.0.0.0, --metrics-port, "8000"]
    environment:
      <<: [*model, *cluster]
    volumes: ["models:/models", "cluster-data:/data"]
    deploy: {replicas: 2}
    depends_on:
      postgres: {condition: service_healthy}

  postgres:
    profiles: [cluster]
    image: postgres:15-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: saidwhen
      # The image refuses an empty one. Compose's own check, `:?`, would stop every other profile.
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, saidwhen]
      interval: 5s
      retries: 12

volumes:
  models:
  data:
  cluster-data:
  postgres:
