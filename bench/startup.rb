# frozen_string_literal: true

# What `require "pf2c"`, a start and a stop cost a new process. ROUNDS is the number of processes.

require_relative "support/harness"
require_relative "support/statistics"

rounds = Array.new(Integer(ENV.fetch("ROUNDS", 41))) { JSON.parse(Bench::Harness.run("startup_run.rb", seconds: 1)) }

puts Bench::Harness.machine, "Medians of #{rounds.size} processes", ""
puts "step      wall ms   CPU ms  resident MB"
rounds.first.each_key do |step|
  medians = rounds.map { _1.fetch(step) }.transpose.map { Bench::Statistics.estimate(_1).median }
  puts format("%-8s %8.2f %8.2f %12.2f", step, *medians)
end
