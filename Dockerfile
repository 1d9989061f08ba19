# docker build --tag saidwhen .                        for a CPU
# docker build --tag saidwhen:cuda --target cuda .     for an NVIDIA GPU

FROM python:3.11-slim-bookworm AS base
ENV PIP_NO_CACHE_DIR=1 \
    PIP_DISABLE_PIP_VERSION_CHECK=1 \
    PIP_ROOT_USER_ACTION=ignore \
    HF_HOME=/models/huggingface \
    SAIDWHEN_CACHE_DIR=/models/converted \
    SAIDWHEN_DATA_DIR=/data \
    SAIDWHEN_HOST=0.0.0.0 \
    SAIDWHEN_PORT=8000
RUN useradd --uid 10001 --create-home saidwhen \
    && install --directory --owner saidwhen --group saidwhen /models /data
WORKDIR /src
COPY pyproject.toml constraints.txt README.md ./
COPY app app
VOLUME ["/models", "/data"]
EXPOSE 8000
# The first start downloads and converts a model.
HEALTHCHECK --start-period=20m --interval=15s --timeout=10s \
    CMD ["python", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.environ['SAIDWHEN_PORT'])); c.request('GET', '/ready'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["saidwhen"]
CMD ["serve"]

# The driver comes from the host. cuBLAS and NVRTC come as wheels, so no CUDA base image is needed.
FROM base AS cuda
RUN pip install --constraint constraints.txt ".[s3,cuda]"
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    CUPY_CACHE_DIR=/models/cupy \
    SAIDWHEN_DEVICE=cuda
WORKDIR /data
USER 10001

FROM base AS cpu
RUN pip install --constraint constraints.txt ".[s3]"
WORKDIR /data
USER 10001
