# Publishes chiusa at https://$CHIUSA_DOMAIN, with a certificate that Caddy obtains and renews.
services:
  chiusa:
    environment:
      CHIUSA_PUBLIC_URL: https://${CHIUSA_DOMAIN:?set it to a name that points at this machine}

  proxy:
    image: caddy:2
    restart: unless-stopped
    command: caddy reverse-proxy --from ${CHIUSA_DOMAIN} --to chiusa:8025
    ports: ["80:80", "443:443"]
    volumes:
      - certificates:/data
    cap_drop: [ALL]
    cap_add: [NET_BIND_SERVICE]
    security_opt: ["no-new-privileges:true"]
    depends_on: [chiusa]

volumes:
  certificates:
