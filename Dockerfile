FROM rust:1.95-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --bin ptxlint

# NVIDIA's licence does not let us ship ptxas, so pip installs it when a run needs it.
FROM debian:bookworm-slim AS runtime
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends ca-certificates python3-pip \
    && apt-get clean \
    && rm -rf /var/lib/apt/lists/* /var/cache/debconf/*-old /var/log/* \
    && find /usr/lib -name __pycache__ -prune -exec rm -r {} +
COPY --from=build /source/target/release/ptxlint /usr/local/bin/ptxlint
COPY LICENSE /usr/share/doc/ptxlint/copyright

# GitHub's runner needs root to write the step's files; ptxas, which reads strangers' code, does not.
ENV PTXLINT_PTXAS_USER=65534
# No shell in between: dash drops variables with a hyphen in their name, such as the action's inputs.
ENTRYPOINT ["ptxlint"]
