# frozen_string_literal: true

# One process of bench/startup.rb. It loads nothing before it measures, so that pf2c pays for all that it needs.

def reading
  [Process.clock_gettime(Process::CLOCK_MONOTONIC, :float_millisecond),
   Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID, :float_millisecond),
   Integer(File.read("/proc/self/status")[/^VmRSS:\s*(\d+)/, 1]) / 1024.0]
end

$LOAD_PATH.unshift(File.expand_path("../../lib", __dir__))
steps = { require: -> { require "pf2c" }, start: -> { Pf2c.start }, stop: -> { Pf2c.stop } }
readings = [reading]
steps.each_value do |step|
  step.call
  readings << reading
end
spans = steps.keys.zip(readings.each_cons(2)).to_h.merge(all: readings.values_at(0, -1))

require "json"
puts JSON.generate(spans.transform_values { |before, after| after.zip(before).map { |late, early| late - early } })
