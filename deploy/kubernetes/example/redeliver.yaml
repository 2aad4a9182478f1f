# The files named here are the keys of the Secret `redeliver`, which is mounted beside this file.
name: shop
broker:
  url: tcp://activemq:61616
  username: redeliver
  password_file: broker-password
redis:
  url: redis://redeliver-redis:6379/0
  password_file: redis-password
listen: 0.0.0.0:9750
console_token_file: console-token
queues:
  orders: {}
