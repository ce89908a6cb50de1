# The stack for many workers: Postgres, S3-compatible storage, an API and two workers.
#
#   export LEAKAUDIT_API_KEY=$(openssl rand -hex 32) STACK_PASSWORD=$(openssl rand -hex 32)
#   docker compose up --build
#
# Keep STACK_PASSWORD: the database remembers the one that it was first started with.
name: leakaudit

x-leakaudit: &leakaudit
  build: .
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 20s
  depends_on:
    database: {condition: service_healthy}
    storage: {condition: service_healthy}
  environment:
    LEAKAUDIT_API_KEY: ${LEAKAUDIT_API_KEY:-}
    LEAKAUDIT_ENDPOINT_ALLOW: ${LEAKAUDIT_ENDPOINT_ALLOW:-}
    LEAKAUDIT_DATABASE_URL: postgresql://leakaudit:${STACK_PASSWORD:?}@database/leakaudit
    LEAKAUDIT_STORAGE_URL: s3://leakaudit
    AWS_ENDPOINT: http://storage:8333
    AWS_ALLOW_HTTP: "true"
    AWS_ACCESS_KEY_ID: leakaudit
    AWS_SECRET_ACCESS_KEY: ${STACK_PASSWORD:?}

services:
  api:
    <<: *leakaudit
    command: [serve, --no-worker]
    ports: ["127.0.0.1:8000:8000"]

  worker:
    <<: *leakaudit
    command: [worker]
    healthcheck: {disable: true}
    deploy: {replicas: 2}

  database:
    image: docker.io/library/postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: leakaudit
      POSTGRES_PASSWORD: ${STACK_PASSWORD:?set it to a long random hex string}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, leakaudit]
      interval: 2s
      retries: 60

  storage:
    image: docker.io/chrislusf/seaweedfs:4.18
    restart: unless-stopped
    # It makes the bucket on the first write. Only its S3 gateway is open to other containers.
    command: >-
      server -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -volume.max=0 -master.telemetry=false
      -s3 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0
    environment:
      AWS_ACCESS_KEY_ID: leakaudit
      AWS_SECRET_ACCESS_KEY: ${STACK_PASSWORD:?}
    volumes: ["storage:/data"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 2s
      retries: 60

volumes:
  database:
  storage:
