FROM rust:1.95-trixie AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path bridge-api --root /usr/local

FROM debian:trixie-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --uid 10001 bridge \
    && install --directory --owner bridge --mode 700 /data
COPY --from=build /usr/local/bin/cms-bridge /usr/local/bin/
USER 10001
# On this address, serve starts only once a caller is set.
ENV CMS_BRIDGE_DATA_DIR=/data CMS_BRIDGE_SERVER__HOST=0.0.0.0
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["cms-bridge"]
CMD ["serve"]
