# echo "POSTGRES_PASSWORD=$(openssl rand -hex 24)" > .env
# echo "REDIS_PASSWORD=$(openssl rand -hex 24)" >> .env
# docker compose up -d && docker compose logs init    # prints the sign-in link
name: reasoningbank

x-role: &role
  build: .
  init: true
  restart: unless-stopped
  volumes:
    - home:/data # the secret key and the embedding model
  extra_hosts:
    - host.docker.internal:host-gateway # for a model server on the host, such as Ollama
  env_file:
    - path: .env # All of it is passed on. The names that have no value below are taken from the shell too.
      required: false
  environment:
    REASONINGBANK_HOME: /data
    REASONINGBANK_CACHE: /data/cache
    REASONINGBANK_DATABASE_URL: postgres://reasoningbank:${POSTGRES_PASSWORD:?set it in .env}@postgres/reasoningbank
    REASONINGBANK_REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis/0
    REASONINGBANK_PUBLIC_URL: ${REASONINGBANK_PUBLIC_URL:-http://127.0.0.1:${PORT:-8000}}
    REASONINGBANK_ALLOWED_HOSTS: ${REASONINGBANK_ALLOWED_HOSTS:-web}
    REASONINGBANK_TRUSTED_PROXIES:
    REASONINGBANK_SECRET_KEY:
    REASONINGBANK_OIDC_ISSUER:
    REASONINGBANK_OIDC_CLIENT_ID:
    REASONINGBANK_OIDC_CLIENT_SECRET:
    REASONINGBANK_OIDC_BANK:
    REASONINGBANK_OIDC_ROLE:
    REASONINGBANK_LOG_LEVEL:
    REASONINGBANK_LOG_FORMAT:
    REASONINGBANK_RATE_LIMIT:
    REASONINGBANK_WEB_THREADS:
    REASONINGBANK_LEASE_SECONDS:
    REASONINGBANK_LOCK_SECONDS:
    REASONINGBANK_MAX_BODY_BYTES:
    REASONINGBANK_MAX_MESSAGES:
    REASONINGBANK_MAX_NESTING:
    REASONINGBANK_MAX_TITLE_CHARS:
    REASONINGBANK_MAX_CONTENT_CHARS:
    REASONINGBANK_LLM:
    REASONINGBANK_LLM_BASE_URL:
    REASONINGBANK_LLM_API_KEY:
    REASONINGBANK_LLM_CONTEXT_TOKENS:
    REASONINGBANK_LLM_REPLY_TOKENS:
    REASONINGBANK_LLM_EFFORT:
    REASONINGBANK_LLM_TIMEOUT_SECONDS:
    REASONINGBANK_EMBEDDER:
    REASONINGBANK_EMBEDDER_BASE_URL:
    REASONINGBANK_EMBEDDER_API_KEY:
    ANTHROPIC_API_KEY:
    OPENAI_API_KEY:
    HF_TOKEN:
    HF_ENDPOINT:
    HF_HUB_OFFLINE:
    HF_HUB_DISABLE_XET:
    HF_HUB_DISABLE_TELEMETRY:
    HF_HUB_DOWNLOAD_TIMEOUT:
    HF_HUB_ETAG_TIMEOUT:
  depends_on:
    init:
      condition: service_completed_successfully

x-reaches-redis: &reaches-redis
  test:
    - CMD
    - python
    - -c
    - import os, redis; redis.from_url(os.environ["REASONINGBANK_REDIS_URL"], socket_timeout=5).ping()
  interval: 30s
  timeout: 10s
  start_period: 20s

services:
  init:
    <<: *role
    command: init
    restart: "no"
    healthcheck:
      disable: true
    depends_on:
      postgres:
        condition: service_healthy
      redis:
        condition: service_healthy

  web: # the image's own health check asks /readyz
    <<: *role
    command: web --host 0.0.0.0
    ports:
      - ${BIND:-127.0.0.1}:${PORT:-8000}:8000

  worker:
    <<: *role
    command: worker --queues quick
    stop_grace_period: 1m
    healthcheck: *reaches-redis

  llm-worker: # mostly waits for the model, so it can have more processes than there are cores
    <<: *role
    command: worker --queues llm --concurrency ${LLM_CONCURRENCY:-4}
    stop_grace_period: 1m
    healthcheck: *reaches-redis

  beat:
    <<: *role
    command: beat
    healthcheck: *reaches-redis

  postgres:
    image: pgvector/pgvector:pg18
    restart: unless-stopped
    shm_size: 512mb
    command: >-
      postgres -c jit=off -c shared_buffers=256MB -c maintenance_work_mem=192MB -c random_page_cost=1.1
      -c log_min_error_statement=panic -c log_error_verbosity=terse
    environment:
      POSTGRES_USER: reasoningbank
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=reasoningbank]
      interval: 5s
      retries: 20

  redis: # carries only nudges, so it keeps nothing on disk
    image: redis:8-alpine
    restart: unless-stopped
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      retries: 20

volumes:
  home:
  postgres:
