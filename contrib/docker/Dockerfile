# All nine programs. From the top of the repository:
#   docker build -f contrib/docker/Dockerfile -t nsq:0.1.0 .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN make install DESTDIR=/out && install -d -m 1777 /out/tmp && install -d -o 65532 -g 65532 /out/data

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/ /
ENV PATH=/usr/local/bin
USER 65532:65532
VOLUME /data
WORKDIR /data
EXPOSE 4150 4151 4160 4161 4171
CMD ["nsqd", "--data-path=/data"]
