production:
  adapter: sqlite3
  database: <%= File.join(Shop::STORAGE, "shop.sqlite3").to_json %>
  max_connections: 5
