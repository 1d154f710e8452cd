# frozen_string_literal: true

# Measures how much each profiler slows a program down.
#
# It times pairs of short rounds, with and without the profiler, in random order in one process. Under YJIT each round
# runs in a fork, so that a profiler that spoils compiled code cannot slow its own control. `control` has no profiler on
# either side, and should cover zero. `empty-handler` is the same timer with a handler that does nothing: the floor.
# Starting and stopping are timed apart. Work that is put off for longer than a round falls there too, so check a steady
# state with ROUND_MS=5000.
#
# Variables: WORKLOADS (parts of names), INTERVALS (1,9), MODE (cpu or wall), ROUND_MS (50), RUBY_YJIT_ENABLE,
# PROFILERS (empty-handler, pf2c, pf2c-no-native, pf2c-to-file, stackprof, vernier, pf2, rperf), and ROW_S (12; 2 for a
# peer). A row ends sooner once its interval is 0.4 points wide; ROUNDS gives a fixed number of pairs instead.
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
