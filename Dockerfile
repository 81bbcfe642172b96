FROM rust:1.95-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --bin ptxlint

# NVIDIA's licence does not let us ship ptxas, so pip installs it when a run needs it.
# Running pip once keeps just the bytecode that it needs. GitLab's runner needs a shell.
FROM debian:bookworm-slim AS runtime
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends ca-certificates python3-pip \
    && rm -rf /usr/bin/perl* /usr/lib/*/gconv /usr/lib/*/*perl* /usr/share/info /usr/share/locale /usr/share/man \
        /usr/share/perl* /usr/share/zoneinfo /var/cache/* /var/lib/apt/lists/* /var/lib/dpkg/info /var/log/* \
    && find /usr/share/doc -type f ! -name copyright -delete \
    && find /usr/lib -name __pycache__ -prune -exec rm -r {} + \
    && python3 -m pip download --help >/dev/null

# Every job pulls this image. Only a copy sheds what was deleted from Debian's own layer.
FROM scratch
COPY --from=runtime / /
COPY --from=build /source/target/release/ptxlint /usr/local/bin/ptxlint
COPY LICENSE /usr/share/doc/ptxlint/copyright
ENV PATH=/usr/local/bin:/usr/bin:/bin
# GitHub's runner needs root to write the step's files; ptxas, which reads strangers' code, does not.
ENV PTXLINT_PTXAS_USER=65534
# No shell in between: dash drops variables with a hyphen in their name, such as the action's inputs.
ENTRYPOINT ["ptxlint"]
