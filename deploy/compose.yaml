# The agent and its broker. docs/commissioning.md says how to fill ./site first.
# Both use the host's network, so that the console and port 1883 stay on the host's loopback.
name: dgawatch

services:
  broker:
    image: docker.io/library/eclipse-mosquitto:2.0.20
    user: "1883:1883"
    network_mode: host
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    logging: &bounded
      options: { max-size: 10m }
    volumes:
      - ./mosquitto/container.conf:/mosquitto/config/mosquitto.conf:ro
      - ./site/etc/mosquitto:/etc/mosquitto:ro
      - queue:/mosquitto/data

  agent:
    build:
      context: ..
      dockerfile: deploy/Containerfile
    image: dgawatch
    depends_on: [broker]
    network_mode: host
    restart: unless-stopped
    init: true
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    logging: *bounded
    stop_grace_period: 60s
    volumes:
      - ./site/etc/dgawatch:/etc/dgawatch:ro
      - history:/var/lib/dgawatch

volumes:
  queue:
  history:
