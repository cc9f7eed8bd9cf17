# From the repository's root: docker build -f deploy/container/Dockerfile -t stele .
FROM gcc:16-trixie AS build
WORKDIR /source
COPY deploy/install-deps deploy/
RUN deploy/install-deps && apt-get install -y --no-install-recommends pipx && \
    pipx install --global 'cmake~=4.4'
ENV CC=/usr/local/bin/gcc CXX=/usr/local/bin/g++
COPY . .
RUN cmake -S . -B build && cmake --build build --parallel "$(nproc)" --target package

FROM debian:trixie-slim
RUN --mount=from=build,source=/source/build,target=/build \
    apt-get update && apt-get install -y --no-install-recommends /build/stele_*.deb && \
    rm -rf /var/lib/apt/lists/* && \
    useradd --uid 8086 --user-group --home-dir /var/lib/stele stele && \
    install -d -o stele -g stele -m 0700 /var/lib/stele
USER 8086:8086
VOLUME /var/lib/stele
ENV STELE_STORE=/var/lib/stele/store
CMD ["stele-standalone"]
