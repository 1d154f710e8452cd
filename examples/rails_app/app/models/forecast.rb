# frozen_string_literal: true

# Plain arithmetic, which holds the GVL and which a JIT makes much faster.
module Forecast
  def self.sales(seed, days)
    days.times.reduce(seed) { |sales, day| ((sales * 31) + day) % 1_000_003 } # fault: gvl_hog
  end

  def self.delivery_days(weight)
    days = steps = 0
    days = ((days * 7) + weight + steps) % 13 while (steps += 1) < 100_000 # fault: jit_off
    days
  end
end
