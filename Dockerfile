FROM python:3.11-slim-bookworm AS build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY gateway gateway
RUN python -m venv /opt/pgintent \
    && /opt/pgintent/bin/pip install --no-cache-dir --constraint constraints.txt . \
    && cp -RL "$(/opt/pgintent/bin/pgintent download)" /opt/pgintent/model \
    && chmod -R a+rX /opt/pgintent

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --create-home pgintent
COPY --from=build /opt/pgintent /opt/pgintent
ENV PATH=/opt/pgintent/bin:$PATH \
    PGINTENT_EMBEDDING_MODEL=/opt/pgintent/model \
    PGINTENT_LISTEN=0.0.0.0:6543 \
    PGINTENT_ADMIN_LISTEN=0.0.0.0:9543
USER 10001
WORKDIR /home/pgintent
EXPOSE 6543 9543
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import http.client, os, sys; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['PGINTENT_ADMIN_LISTEN'].rpartition(':')[2])); c.request('GET', '/readyz'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["pgintent"]
CMD ["serve"]
