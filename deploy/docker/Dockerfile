# From the top of the checkout: docker build -f deploy/docker/Dockerfile -t seqd .

FROM debian:12-slim AS build
WORKDIR /source
COPY deploy/install deploy/
RUN deploy/install build image
COPY . .
RUN deploy/build release && deploy/docker/make-root build/release/src/cli/seqd /image

FROM scratch
COPY --from=build /image /
COPY --from=build --chown=65532:65532 /image/var/lib/seqd /var/lib/seqd
USER 65532:65532
WORKDIR /var/lib/seqd
VOLUME /var/lib/seqd
EXPOSE 8470 8471 8472
ENTRYPOINT ["/usr/bin/seqd"]
CMD ["serve", "-c", "/etc/seqd/seqd.yaml"]
