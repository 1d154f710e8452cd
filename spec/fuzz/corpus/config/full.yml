time_mode: wall
interval_ms: 2.5
out: a.json
format: firefox
children: false
flush_s: 10
labels:
  app: shop
  release: "1.20"
