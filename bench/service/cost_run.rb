# frozen_string_literal: true

# Runs two twin servers at once, of which first one and then the other has a profiler on. They trade cores many times in
# a round, so whatever slows a core slows both. It prints, as JSON, for each round: the CPU time of a request with the
# profiler and without, and what pf2c took its cost to be.
require_relative "left_on"
require_relative "twin"

TURN_S = 0.01

profiler = Bench::Service::LeftOn::ALL.fetch(ARGV[0])
pairs = Integer(ARGV[1])
round_s = Float(ARGV[2])
warm_s = Float(ARGV[3])
cores = File.read("/proc/self/status")[/^Cpus_allowed_list:\s*(.*)/, 1].scan(/\d+/).values_at(0, -1).map(&:to_i)
twins = Array.new(2) { Bench::Service::Twin.new(profiler) }
at_exit { twins.each(&:finish) }

run_for = lambda do |seconds|
  (2 * (seconds / TURN_S / 2).round).times do
    twins.each { _1.move(*cores.reverse!) }
    cores.reverse!
    sleep TURN_S
  end
end

twins.each(&:begin_load)
run_for.call(4) # for YJIT
rounds = Array.new(2 * pairs) do |round|
  roles = twins.rotate(round)
  roles.first.ask(:start)
  run_for.call(warm_s)
  twins.each { _1.ask(:begin_round) }
  run_for.call(round_s)
  [*roles.map { _1.ask(:end_round) }, roles.first.ask(:stop)]
end
puts JSON.generate(rounds)
