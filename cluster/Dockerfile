# From the repository's root: docker build -f cluster/Dockerfile -t YOUR_IMAGE .
FROM python:3.11-slim-bookworm

# `ray up` needs rsync and ssh, KubeRay's probes need wget, and Ray reads process lists.
RUN apt-get update \
    && apt-get install -y --no-install-recommends openssh-client procps rsync wget \
    && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml constraints.txt README.md LICENSE /src/
COPY hnsc_dist /src/hnsc_dist
RUN pip install --no-cache-dir --constraint /src/constraints.txt "/src[cells]" boto3 && rm -rf /src

RUN useradd --create-home --uid 1000 ray
USER ray
WORKDIR /home/ray
COPY jobs /home/ray/jobs
# Ray's launcher reads HOME from the image's environment, and puts the token under it.
ENV HOME=/home/ray NUMBA_CACHE_DIR=/home/ray/.cache/numba RAY_USAGE_STATS_ENABLED=0 \
    OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1 NUMBA_NUM_THREADS=1

# Checks the image, and fills the kernels' cache for nodes with this machine's kind of processor.
RUN hnsc-dist demo /tmp/demo && rm -rf /tmp/demo
