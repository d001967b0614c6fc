# One of each daemon: docker compose -f contrib/docker/compose.yaml up
#
# lookupd gives consumers the name "nsqd", which only other containers can resolve.
# A client on the host connects straight to 127.0.0.1:4150.
name: nsq

x-nsq: &nsq
  build:
    context: ../..
    dockerfile: contrib/docker/Dockerfile
  restart: on-failure # a node that has drained exits 0 and must stay down
  read_only: true
  cap_drop: [ALL]

services:
  nsqlookupd:
    <<: *nsq
    command:
      - nsqlookupd
      - --broadcast-address=nsqlookupd
    ports: ["127.0.0.1:4161:4161"]

  nsqd:
    <<: *nsq
    command:
      - nsqd
      - --data-path=/data
      - --broadcast-address=nsqd
      - --lookupd-tcp-address=nsqlookupd:4160
    ports: ["127.0.0.1:4150:4150", "127.0.0.1:4151:4151"]
    volumes: ["data:/data"]
    stop_grace_period: 1m
    depends_on: [nsqlookupd]

  nsqadmin:
    <<: *nsq
    command:
      - nsqadmin
      - --lookupd-http-address=dns+nsqlookupd:4161
    ports: ["127.0.0.1:4171:4171"]
    depends_on: [nsqlookupd]

volumes:
  data:
