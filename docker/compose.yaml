# A feeder that POSTs orders, a job that sums them, and a viewer that follows the results.
#
#   docker compose -f docker/compose.yaml up --build      the status page is at http://127.0.0.1:9464
#   docker kill wmstream-job && docker start wmstream-job  the viewer still shows each row once
services:
  job:
    image: wmstream
    build:
      context: ..
      dockerfile: docker/Dockerfile
    container_name: wmstream-job
    read_only: true
    environment: &token
      ORDERS_TOKEN: demo
    ports:
      - 127.0.0.1:9464:9464
    volumes:
      - ./demo/job.json:/etc/wmstream/job.json:ro
      - data:/data

  feeder:
    <<: &beside_the_job
      image: wmstream
      depends_on: [job]
      init: true
      healthcheck:
        disable: true
    entrypoint: [/feed, "http://job:8080"]
    environment: *token
    volumes:
      - ./demo/feed:/feed:ro

  viewer:
    <<: *beside_the_job
    entrypoint: [tail, -F, -n, "+1", /data/totals.jsonl]
    volumes:
      - data:/data:ro

volumes:
  data:
