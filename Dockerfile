# Any Debian-based image with Python 3.11 or later, and its venv module, will do as a base.
ARG BASE=docker.io/library/python:3.12-slim-bookworm

FROM ${BASE} AS build
# The model libraries to carry. EXTRAS=onnx, for one, makes a much smaller image.
ARG EXTRAS=all
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY service service
RUN python3 -m venv /opt/leakaudit \
    && /opt/leakaudit/bin/pip install --no-cache-dir ".[${EXTRAS}]" \
    && /opt/leakaudit/bin/pip uninstall --yes pip

FROM ${BASE}
# libseccomp confines model files, LightGBM needs libgomp, and tini reaps orphaned processes.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 libseccomp2 tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --no-create-home --home-dir /data leakaudit \
    && install --directory --owner leakaudit --group leakaudit --mode 700 /data
COPY --from=build /opt/leakaudit /opt/leakaudit
ENV PATH=/opt/leakaudit/bin:$PATH \
    LEAKAUDIT_DATA_DIR=/data \
    LEAKAUDIT_HOST=0.0.0.0 \
    LEAKAUDIT_PORT=8000
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --start-period=60s CMD ["python", "-c", \
    "import os, urllib.request as r; r.urlopen(f'http://127.0.0.1:{os.environ[\"LEAKAUDIT_PORT\"]}/readyz')"]
ENTRYPOINT ["tini", "--", "leakaudit"]
CMD ["serve"]
