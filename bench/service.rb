# frozen_string_literal: true

# Profiles examples/rails_app under wrk, and measures what labels cost. PARTS chooses among:
#
# calls        One label, mark, request and notification, with the profiler off and on. Variable: CALLS.
# attribution  The wall time of each slow part under its route, against the application's own figure. Variables:
#              INTERVALS (3,9), LOAD_S (20).
# cost         What each profiler, left on, adds to the CPU time of a Rails request of 1 ms. A small application is
#              served under wrk by two processes at once, which trade cores every 10 ms; one has the profiler on, and
#              the other has never loaded it. The first WARM_S (2.5) seconds, when YJIT compiles and every frame is new,
#              are left out. `control` has no profiler, and should cover zero; `empty-hooks` and the `bare` rows record
#              nothing, and are the floors. Variables: PROFILERS, PAIRS (12), ROUND_S (4).
require_relative "service/attribution"
require_relative "service/calls"
require_relative "service/cost"

$stdout.sync = true
puts Bench::Harness.machine
parts = { "calls" => Bench::Service::Calls, "attribution" => Bench::Service::Attribution, "cost" => Bench::Service::Cost }
Bench::Harness.list("PARTS", parts.keys).each do |name|
  puts
  parts.fetch(name) { abort "Unknown part: #{name}; there are #{parts.keys.join(", ")}" }.new.run
rescue Bench::Harness::Failure => e
  abort "#{name} failed: #{e.message}"
end
