# frozen_string_literal: true

# The contended lock: one line to the warehouse serves every thread.
module Warehouse
  LINE = Mutex.new
  ROUND_TRIP_S = Float(ENV.fetch("SHOP_WAREHOUSE_S", 0.005))

  def self.stock_of(id)
    return ask(id) unless Shop.fault?(:lock_convoy)

    Stopwatch.measure(:lock_convoy) { wait_for_line }
    begin
      ask(id)
    ensure
      LINE.unlock
    end
  end

  def self.ask(id)
    sleep ROUND_TRIP_S # fault: lock_convoy
    id % 17
  end

  def self.wait_for_line = LINE.lock
end
