# ZooKeeper, two masters and three tablet servers on this machine's loopback, sharing one volume.
#
#   docker compose -f deploy/container/compose.yaml up --build
#   stele --server 127.0.0.1:8086 servers
#
# libstele talks to each tablet server directly, so the containers use the host's network.
name: stele

x-stele: &stele
  build:
    context: ../..
    dockerfile: deploy/container/Dockerfile
  network_mode: host
  restart: unless-stopped
  stop_grace_period: 90s
  volumes: ["store:/var/lib/stele"]
  environment:
    STELE_ZOOKEEPER: 127.0.0.1:2181/stele
    STELE_MEMORY: 1GiB

services:
  zookeeper:
    image: zookeeper:3.9
    network_mode: host
    restart: unless-stopped
    environment:
      ZOO_SERVERS: server.1=127.0.0.1:2888:3888;127.0.0.1:2181
      ZOO_TICK_TIME: "500"
      ZOO_ADMINSERVER_ENABLED: "false"
  master-1:
    <<: *stele
    command: stele-master --listen 127.0.0.1:8084 --http 127.0.0.1:9084
    depends_on: [zookeeper]
  master-2:
    <<: *stele
    command: stele-master --listen 127.0.0.1:8085 --http 127.0.0.1:9085
    depends_on: [zookeeper]
  tabletserver-1:
    <<: *stele
    command: stele-tabletserver --listen 127.0.0.1:8086 --http 127.0.0.1:9086
    depends_on: [master-1, master-2]
  tabletserver-2:
    <<: *stele
    command: stele-tabletserver --listen 127.0.0.1:8087 --http 127.0.0.1:9087
    depends_on: [master-1, master-2]
  tabletserver-3:
    <<: *stele
    command: stele-tabletserver --listen 127.0.0.1:8088 --http 127.0.0.1:9088
    depends_on: [master-1, master-2]

volumes:
  store:
