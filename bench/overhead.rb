# frozen_string_literal: true

# Measures how much each profiler slows a program down. docs/development.md lists the variables.
require_relative "support/cost_table"

$stdout.sync = true
workloads = Bench::Harness.workloads(Bench::Workloads::ALL.keys)
exit if workloads.empty?

puts Bench::Harness.machine
profilers = Bench::Harness.profilers(%w[empty-handler pf2c pf2c-no-native pf2c-to-file])
puts "Slowdown in percent: the median of paired rounds [95% confidence interval]"
workloads.each do |workload|
  table = Bench::CostTable.new(workload)
  table.row("control")
  left_out = { "rdoc" => %w[pf2c-to-file], "yjit_loop" => %w[pf2c-no-native] }
             .fetch(workload, %w[empty-handler pf2c-no-native pf2c-to-file])
  chosen = profilers - left_out
  Bench::Harness.intervals.each do |interval|
    chosen.each { table.row(_1, interval:) }
    table.row("pf2c", interval:, over: "empty-handler") if chosen.include?("empty-handler")
  end
end
abort "A run of pf2c failed." if Bench::CostTable.failed.any?
