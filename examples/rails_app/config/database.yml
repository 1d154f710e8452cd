# DATABASE_URL, if it is set, takes the place of SQLite.
production:
  adapter: sqlite3
  database: <%= File.join(Shop::STORAGE, "shop.sqlite3").to_json %>
  max_connections: <%= Shop.fault?(:small_pool) ? 1 : 5 %>
