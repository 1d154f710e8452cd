# frozen_string_literal: true

# Measures what sampling one object in 1,000 costs, beside an empty hook and the peers that can do it.
require_relative "support/cost_table"

$stdout.sync = true
puts Bench::Harness.machine
peers = Bench::Harness.profilers([]) & %w[stackprof vernier]
puts "Slowdown in percent: the median of paired rounds [95% confidence interval]"
table = Bench::CostTable.new("rdoc")
["empty-hook", "pf2c-allocations", *peers.map { "#{_1}-objects" }].each { table.row(_1) }
table.row("pf2c-allocations", over: "empty-hook")
table.row("pf2c-retained", over: "pf2c-allocations")
abort "A run of pf2c failed." if Bench::CostTable.failed.any?
