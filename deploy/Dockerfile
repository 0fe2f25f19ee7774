# This file has never been built: no container engine was at hand.
#
#   docker build -f deploy/Dockerfile --target cpu -t transcribe .
#   docker build -f deploy/Dockerfile --target cuda -t transcribe:cuda .
#
# The first start fetches ONNX Runtime, NVIDIA's libraries for the host's driver, and the model into /data/cache.

FROM rust:1-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path . --root /usr/local

FROM debian:bookworm-slim AS cpu
# pip only downloads the runtime's wheels.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl ffmpeg python3-pip \
    && rm -r /var/lib/apt/lists/* \
    && useradd --uid 1000 --home-dir /data --create-home transcribe
COPY --from=build /usr/local/bin/transcribe /usr/local/bin/
USER transcribe
ENV TRANSCRIBE_CACHE=/data/cache TRANSCRIBE_DATA_DIR=/data/jobs TRANSCRIBE_HOST=0.0.0.0
VOLUME /data
EXPOSE 8080
HEALTHCHECK CMD ["curl", "--fail", "--silent", "http://127.0.0.1:8080/health"]
ENTRYPOINT ["transcribe"]
CMD ["serve"]

# NVIDIA's container toolkit mounts the driver and NVML.
FROM cpu AS cuda
ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility
CMD ["serve", "--device", "cuda"]
