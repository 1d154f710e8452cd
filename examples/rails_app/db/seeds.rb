# frozen_string_literal: true

ActiveRecord::Base.with_connection do |connection|
  next if connection.table_exists?(:products)

  connection.create_table(:products) do |table|
    table.string :name
    table.integer :cents
  end
  connection.execute(<<~SQL)
    WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 50000)
    INSERT INTO products SELECT n, 'Product ' || n, n * 37 % 10000 FROM numbers
  SQL
end

# SQLite's connections must not cross a fork.
ActiveRecord::Base.connection_pool.disconnect!
