FROM python:3.11-slim AS build
WORKDIR /src
COPY . .
RUN python -m venv /opt/venv && /opt/venv/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.11-slim
# `backup` and `restore` need the client programs of the server's own version, which docker-compose.yml names.
ARG POSTGRES_MAJOR=18
RUN apt-get update \
    && apt-get install -y --no-install-recommends postgresql-common \
    && /usr/share/postgresql-common/pgdg/apt.postgresql.org.sh -y \
    && apt-get install -y --no-install-recommends postgresql-client-$POSTGRES_MAJOR \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --create-home reasoningbank && install -d -m 700 -o reasoningbank -g reasoningbank /data
COPY --from=build /opt/venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH PYTHONUNBUFFERED=1 REASONINGBANK_HOME=/data
USER reasoningbank
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=10s --start-period=120s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz', timeout=8)"]
ENTRYPOINT ["reasoningbank"]
CMD ["serve", "--host", "0.0.0.0"]
