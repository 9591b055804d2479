# Build from the repository's root: docker build -f docker/Dockerfile --target api .

FROM python:3.11-slim-bookworm AS base
ENV PYTHONUNBUFFERED=1 PIP_DISABLE_PIP_VERSION_CHECK=1 TTSJUDGE_DATA_DIR=/data HF_HOME=/weights
# A new volume takes its owner and mode from the folder that it covers.
RUN useradd --uid 10001 --create-home ttsjudge \
    && install -d -o ttsjudge -g ttsjudge -m 700 /data /weights

FROM base AS api
RUN apt-get update \
    && apt-get install -y --no-install-recommends espeak-ng \
    && rm -rf /var/lib/apt/lists/*
RUN --mount=type=bind,target=/src,rw --mount=type=cache,target=/root/.cache/pip \
    pip install --constraint /src/constraints.txt "/src[api,postgres]"
USER ttsjudge
EXPOSE 8000
CMD ["ttsjudge", "serve", "--workers", "0", "--host", "0.0.0.0"]

# torch's wheel brings its own CUDA libraries, so no CUDA base image is needed; the driver is the host's.
FROM base AS worker
# faster-whisper's CTranslate2 loads cuBLAS 12, whichever CUDA torch was built for.
RUN --mount=type=bind,target=/src,rw --mount=type=cache,target=/root/.cache/pip \
    pip install --constraint /src/constraints.txt "/src[server]" "nvidia-cublas-cu12>=12.8,<13"
ENV LD_LIBRARY_PATH=/usr/local/lib/python3.11/site-packages/nvidia/cublas/lib \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER ttsjudge
CMD ["ttsjudge", "worker"]
