# The whole service on one GPU box: docker compose up -d. Settings go in .env; see docs/operations.md.
name: ttsjudge

x-ttsjudge: &ttsjudge
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file:
    - path: .env
      required: false
  environment:
    TTSJUDGE_DATA_DIR: /data
    TTSJUDGE_REDIS_URL: ${TTSJUDGE_REDIS_URL:-redis://redis:6379/0}
    TTSJUDGE_PORT: "8000"
    HF_HOME: /weights
  volumes:
    - data:/data
    - weights:/weights
    - ${CHECKPOINTS:-checkpoints}:/models:ro
  stop_grace_period: 150s # The supervisor gives the drain 120 s.
  logging:
    driver: local # It rotates, which the default driver does not.

services:
  api:
    <<: *ttsjudge
    build: { context: ., dockerfile: docker/Dockerfile, target: api }
    command: [ttsjudge, serve, --workers, "0", --host, 0.0.0.0]
    ports:
      - ${PUBLISH:-127.0.0.1:8000}:8000
    healthcheck:
      test: [CMD, ttsjudge, health, api]
      interval: 15s
      timeout: 15s
      start_period: 1m
    depends_on:
      redis: { condition: service_healthy }

  worker:
    <<: *ttsjudge
    build: { context: ., dockerfile: docker/Dockerfile, target: worker }
    command: [ttsjudge, worker] # One process for each GPU.
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: all, capabilities: [gpu] }
    healthcheck:
      test: [CMD, ttsjudge, health, worker]
      interval: 30s
      timeout: 20s
      start_period: 1h # The first start downloads the judges.
    depends_on:
      api: { condition: service_healthy }

  redis:
    image: redis:8-alpine
    user: redis
    restart: unless-stopped
    command: [redis-server, --save, "", --appendonly, "no"] # SQL is the record.
    tmpfs: [/data]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s
      timeout: 5s

volumes:
  data:
  weights:
  checkpoints:
