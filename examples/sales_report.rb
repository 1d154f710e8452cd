# frozen_string_literal: true

# A monthly sales report that is slower than it should be. Can the profile tell you why?
#
#   pf2c record -- ruby examples/sales_report.rb
#   pf2c report profile.msgpack

require "time"

Customer = Struct.new(:id, :country)
Order = Struct.new(:customer_id, :placed_at, :cents)

class Shop
  COUNTRIES = %w[Brazil Germany India Japan Kenya].freeze

  def initialize(random)
    @random = random
    @customers = Array.new(1_500) { |id| Customer.new(id, COUNTRIES.sample(random:)) }
  end

  def customer(id)
    @customers.find { |customer| customer.id == id }
  end

  def export_orders(count)
    Array.new(count) do
      placed_at = Time.utc(2025) + @random.rand(90 * 86_400)
      "#{@random.rand(@customers.size)},#{placed_at.iso8601},#{@random.rand(500..20_000)}"
    end
  end
end

class SalesReport
  def initialize(shop, lines)
    @shop = shop
    @orders = lines.map { |line| parse_order(line) }
  end

  def to_s
    best_months.map { |(country, month), cents| "#{month}  #{country.ljust(8)} $#{cents / 100}" }.join("\n")
  end

  private

  def parse_order(line)
    customer_id, placed_at, cents = line.split(",")
    Order.new(Integer(customer_id), Time.parse(placed_at), Integer(cents))
  end

  def best_months
    totals = Hash.new(0)
    @orders.each do |order|
      country = @shop.customer(order.customer_id).country
      totals[[country, order.placed_at.strftime("%Y-%m")]] += order.cents
    end
    totals.max_by(3) { |_key, cents| cents }
  end
end

shop = Shop.new(Random.new(1))
puts SalesReport.new(shop, shop.export_orders(30_000))
