# frozen_string_literal: true

# Runs two twin servers at once: one with a profiler left on, and one that has never loaded it. They trade cores all the
# time, so whatever slows a core slows both. It prints, as JSON, for each such pair: the CPU time of a request with the
# profiler and without, and what pf2c took its cost to be.
require_relative "left_on"
require_relative "twin"

TURN_S = 0.01

profilers = Bench::Service::LeftOn::ALL.values_at(ARGV[0], "control")
pairs = Integer(ARGV[1])
round_s = Float(ARGV[2])
warm_s = Float(ARGV[3])
cores = File.read("/proc/self/status")[/^Cpus_allowed_list:\s*(.*)/, 1].scan(/\d+/).values_at(0, -1).map(&:to_i)

run_for = lambda do |twins, seconds|
  (seconds / TURN_S).round.times do |turn|
    twins.each_with_index { |twin, at| twin.move(*cores.rotate(turn + at)) }
    sleep TURN_S
  end
end

rounds = Array.new(pairs) do |pair|
  # The one that is forked first is a little faster.
  twins = profilers.rotate(pair).map { Bench::Service::Twin.new(_1) }.rotate(pair)
  twins.each(&:begin_load)
  run_for.call(twins, warm_s)
  twins.first.ask(:claimed_share)
  twins.each { _1.ask(:request_seconds) }
  run_for.call(twins, round_s)
  [*twins.map { _1.ask(:request_seconds) }, twins.first.ask(:claimed_share)]
ensure
  twins&.each(&:finish)
end
puts JSON.generate(rounds)
