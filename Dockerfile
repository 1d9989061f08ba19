# docker build --tag saidwhen .                        for a CPU
# docker build --tag saidwhen:cuda --target cuda .     for an NVIDIA GPU

FROM python:3.14-slim-bookworm AS base
ENV PIP_NO_CACHE_DIR=1 \
    PIP_DISABLE_PIP_VERSION_CHECK=1 \
    PATH=/opt/saidwhen/bin:$PATH \
    HF_HOME=/models/huggingface \
    SAIDWHEN_CACHE_DIR=/models/converted \
    SAIDWHEN_DATA_DIR=/data \
    SAIDWHEN_HOST=0.0.0.0 \
    SAIDWHEN_PORT=8000
RUN useradd --uid 10001 --create-home saidwhen \
    && install --directory --owner saidwhen --group saidwhen /models /data
WORKDIR /src
COPY .python-version install.py pyproject.toml constraints.txt README.md ./
COPY app app
VOLUME ["/models", "/data"]
EXPOSE 8000
# The first start downloads and converts a model.
HEALTHCHECK --start-period=20m --interval=15s --timeout=10s \
    CMD ["python", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.environ['SAIDWHEN_PORT'])); c.request('GET', '/ready'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["saidwhen"]
CMD ["serve"]

# The driver comes from the host. CUDA's libraries come as wheels, so no CUDA base image is needed.
FROM base AS cuda
RUN python install.py --venv /opt/saidwhen s3 cuda && python -m compileall -q app
# Code that is compiled for the card, by its driver or by CuPy, stays in the volume.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    CUDA_CACHE_PATH=/models/cuda \
    CUPY_CACHE_DIR=/models/cupy \
    SAIDWHEN_DEVICE=cuda
WORKDIR /data
USER 10001

FROM base AS cpu
RUN python install.py --venv /opt/saidwhen s3 && python -m compileall -q app
WORKDIR /data
USER 10001
