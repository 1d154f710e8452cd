# frozen_string_literal: true

# Profiles examples/rails_app under wrk, and measures what labels cost. PARTS chooses among:
#
# calls        One label, mark, request and notification, with the profiler off and on. Variable: CALLS.
# attribution  The wall time of each slow part under its route, against the application's own figure. Variables:
#              INTERVALS (3,9), LOAD_S (20).
# cost         What each profiler, left on, adds to the CPU time of a Rails request of 1 ms. A small application is
#              served on one core, under wrk on another. The profiler is switched on and off in that process, and each
#              round with it is held against the rounds before and after. A round runs from one collection to another.
#              The first WARM_S (0.4) seconds of a recording, when every frame is new, are left out. `control` has no
#              profiler, and should cover zero. Variables: PROFILERS, PAIRS (60), ROUND_S (0.4).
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
