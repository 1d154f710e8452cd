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

  connection.create_table(:customers) { _1.string :name }
  connection.create_table(:orders) do |table|
    table.references :customer
    table.integer :cents
  end
  Customer.insert_all(Array.new(100) { { id: _1, name: "Customer #{_1}" } })
  Order.insert_all(Array.new(100) { { id: _1, customer_id: _1, cents: _1 * 37 } })
end

# Connections must not cross a fork.
ActiveRecord::Base.connection_pool.disconnect!
