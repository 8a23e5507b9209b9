# A controller for other machines, on port 7807 with TLS. Put cert.pem and key.pem in ./tls, readable by UID 1000, then:
#
#   export DOCKER_GID=$(stat -c %g /var/run/docker.sock)
#   docker compose up --detach
#   docker compose exec controller cat token
name: fumehood

services:
  controller:
    build:
      context: .
      args: [PARENT, PIP_INDEX_URL]
    command: [serve, --host, 0.0.0.0, --tls-cert, /tls/cert.pem, --tls-key, /tls/key.pem, --log-json]
    ports: ["7807:7807"]
    volumes:
      - data:/data
      - ./tls:/tls:ro
      # Whoever holds this socket is root on the engine's machine. No sandbox gets it.
      - /var/run/docker.sock:/var/run/docker.sock
    group_add: ["${DOCKER_GID:?set it to the number of the group that owns /var/run/docker.sock}"]
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: [no-new-privileges]
    init: true
    restart: unless-stopped
    # Time for running jobs to end. Those that take longer start again in the next controller.
    stop_grace_period: 40s

volumes:
  data:
