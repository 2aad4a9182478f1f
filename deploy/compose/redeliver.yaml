name: shop
broker:
  url: tcp://broker:61616
redis:
  url: redis://redis:6379/0
listen: 0.0.0.0:9750
console_token: ${CONSOLE_TOKEN:-}  # with none, the console is off
queues:
  orders: {max_delay: 10s, max_retries: 5}  # short, so that a dead letter appears within a minute
