# frozen_string_literal: true

# The contended lock: one line to the warehouse serves every thread.
module Warehouse
  LINE = Mutex.new
  ROUND_TRIP_S = 0.005

  def self.stock_of(id)
    Stopwatch.measure(:lock) { wait_for_line }
    begin
      sleep ROUND_TRIP_S
      id % 17
    ensure
      LINE.unlock
    end
  end

  def self.wait_for_line = LINE.lock
end
