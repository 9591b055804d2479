# For a machine with no GPU: docker compose -f docker-compose.yml -f docker-compose.cpu.yml up -d
services:
  worker:
    deploy: !reset null
    environment:
      TTSJUDGE_DEVICE: cpu
